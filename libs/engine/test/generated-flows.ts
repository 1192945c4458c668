import fc from 'fast-check';

/** A condition on where a statement runs: true when the indexes round it, plus `salt`, divide by `every`. */
export type Rule = { every: number; salt: number };

export type Statement =
  | { kind: 'step'; fails?: Rule; flaky: boolean; undoable: boolean }
  | { kind: 'write' | 'wait' | 'approval' }
  | { kind: 'branch'; rule: Rule; then: Block; otherwise: Block }
  | { kind: 'break'; rule: Rule; levels: number }
  | { kind: 'loop'; form: Form; count: number; width: number; policy: Policy; body: Block }
  | { kind: 'fork'; join: 'wait' | 'ignore_failures' | 'fail_fast' | 'any'; branches: Block[] }
  | { kind: 'subflow'; body: Block };

export type Block = (Statement & { id?: string })[];
type Form = 'count' | 'for_each' | 'while' | 'until' | 'foreach';
type Policy = 'tolerate' | 'run_all' | 'drain' | 'cancel';

/** Without `races`, the result does not depend on the order in which parallel steps finish. */
export function blocks({ races, subflows }: { races: boolean; subflows: boolean }): fc.Arbitrary<Block> {
  const rule = fc.record({ every: fc.integer({ min: 2, max: 4 }), salt: fc.nat(3) });
  const step = fc.record({
    kind: fc.constant('step' as const),
    fails: fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: rule }),
    flaky: fc.nat(5).map((n) => n === 0),
    undoable: fc.boolean(),
  });
  const leaves = [
    { weight: 5, arbitrary: step },
    { weight: 4, arbitrary: fc.record({ kind: fc.constantFrom('write', 'write', 'wait', 'approval') }) },
    { weight: 1, arbitrary: fc.record({ kind: fc.constant('break'), rule, levels: fc.integer({ min: 1, max: 2 }) }) },
  ];
  const block = (depth: number): fc.Arbitrary<Block> => {
    if (depth === 0) return fc.array(fc.oneof(...leaves), { minLength: 1, maxLength: 2 }) as fc.Arbitrary<Block>;
    const body = block(depth - 1);
    const loop = fc.record({
      kind: fc.constant('loop'),
      form: fc.constantFrom('count', 'for_each', 'while', 'until', 'foreach', 'foreach'),
      count: fc.constantFrom(2, 2, 3, 1, 0),
      width: fc.integer({ min: 1, max: 3 }),
      policy: fc.constantFrom('tolerate', 'tolerate', 'run_all', 'drain', 'cancel'),
      body,
    });
    const fork = fc.record({
      kind: fc.constant('fork'),
      join: races ? fc.constantFrom('wait', 'fail_fast', 'any') : fc.constantFrom('wait', 'ignore_failures'),
      branches: fc.array(body, { minLength: 2, maxLength: 2 }),
    });
    const statement = fc.oneof(
      ...leaves,
      { weight: 9, arbitrary: loop },
      { weight: 3, arbitrary: fork },
      { weight: 2, arbitrary: fc.record({ kind: fc.constant('branch'), rule, then: body, otherwise: body }) },
      { weight: subflows ? 2 : 0, arbitrary: fc.record({ kind: fc.constant('subflow'), body }) },
    );
    return fc.array(statement, { minLength: 1, maxLength: depth === 3 ? 3 : 2 }) as fc.Arbitrary<Block>;
  };
  return block(3).map((tree) => settle(structuredClone(tree), races, { breakable: 0, forked: false }, { next: 0 }));
}

/** Gives ids, and takes out what would be illegal or, without `races`, a race. */
function settle(
  block: Block,
  races: boolean,
  at: { breakable: number; forked: boolean },
  ids: { next: number },
): Block {
  return block.map((given) => {
    const illegal =
      (given.kind === 'break' && given.levels > at.breakable) || (given.kind === 'write' && at.forked && !races);
    const it: any = { ...(illegal ? { kind: 'step', flaky: false, undoable: true } : given), id: `n${ids.next++}` };
    const inner = (body: Block, change: object) => settle(body, races, { ...at, ...change }, ids);
    if (it.kind === 'branch') Object.assign(it, { then: inner(it.then, {}), otherwise: inner(it.otherwise, {}) });
    if (it.kind === 'fork') it.branches = it.branches.map((body: Block) => inner(body, { breakable: 0, forked: true }));
    if (it.kind === 'subflow') it.body = inner(it.body, { breakable: 0, forked: false });
    if (it.kind === 'loop') {
      if (it.form === 'until') it.count ||= 1;
      if (it.form === 'foreach' && it.policy !== 'tolerate') it.policy = 'drain';
      if (it.form === 'while' || it.form === 'until')
        Object.assign(it, { width: 1, policy: it.policy === 'tolerate' ? it.policy : 'drain' });
      if (!races && (it.policy === 'drain' || it.policy === 'cancel')) it.width = 1;
      it.body = inner(it.body, {
        breakable: it.form !== 'foreach' && (races || it.width === 1) ? at.breakable + 1 : 0,
      });
    }
    return it;
  });
}

/** The flow that a block stands for, and its subflows by name. Every step's `tag` says where it ran. */
export function flowOf(block: Block, subflows: Record<string, object> = {}) {
  const nodes: object[] = [{ id: 'start', type: 'start' }];
  const edges: string[] = [];

  /** `heads` are the loops round it, each with the node that follows it. Gives the block's first node. */
  function draw(statements: Block, next: string, heads: { id: string; after: string }[]): string {
    return statements.reduceRight((after, it: any) => {
      const { id } = it;
      const indexes = heads.map((head) => `loops.${head.id}.index`);
      const tag = [`inputs.at ~ '${id}'`, ...indexes].join(" ~ '.' ~ ");
      const test = ({ every, salt }: Rule) => `(${[salt, ...indexes].join(' + ')}) % ${every} == 0`;
      const add = (node: object, ...outcomes: string[]) => {
        nodes.push({ id, ...node });
        edges.push(...outcomes.map((outcome) => `${id}.${outcome}`));
      };
      const onward = `success -> ${after}`;
      if (it.kind === 'step') {
        const params = { tag: `{{ ${tag} }}`, flaky: it.flaky, throws: it.fails ? `{{ ${test(it.fails)} }}` : false };
        const compensate = it.undoable ? { handler: 'work', params: { undoes: `{{ ${id}.tag }}` } } : undefined;
        add({ type: 'step', handler: 'work', params, retry: { attempts: it.flaky ? 2 : 1 }, compensate }, onward);
      }
      if (it.kind === 'write') add({ type: 'set_vars', assignments: [{ name: 'log', expr: tag }] }, onward);
      if (it.kind === 'wait') add({ type: 'wait', duration: 5 }, onward);
      if (it.kind === 'approval') add({ type: 'approval', prompt: `{{ ${tag} }}` }, `approved -> ${after}`);
      if (it.kind === 'branch' || it.kind === 'break') {
        const yes = it.kind === 'break' ? heads.at(-it.levels)!.after : draw(it.then, after, heads);
        const no = it.kind === 'break' ? after : draw(it.otherwise, after, heads);
        add({ type: 'branch', cases: [{ id: 'y', when: test(it.rule) }] }, `case:y -> ${yes}`, `else -> ${no}`);
      }
      if (it.kind === 'subflow') {
        subflows[id] = flowOf(it.body, subflows).flow;
        add({ type: 'subflow', flow: id, params: { at: `{{ ${tag} }}/` } }, onward);
      }
      if (it.kind === 'fork') {
        const join = it.join === 'any' ? { mode: 'any' } : { on_failure: it.join };
        nodes.push({ id: `${id}_join`, type: 'join', fork_ref: id, ...join });
        edges.push(`${id}_join -> ${after}`);
        add({ type: 'fork' }, ...it.branches.map((body: Block) => `success -> ${draw(body, `${id}_join`, heads)}`));
      }
      if (it.kind === 'loop') {
        const inside = [...heads, { id, after: `${id}_after` }];
        const common = { max_parallel_iterations: it.width, collect: 'loop.index' };
        const items = Array.from({ length: it.count }, (_, index) => index);
        const summary = `{(${tag}): [${id}.iterations, ${id}.results]}`;
        nodes.push({ id: `${id}_after`, type: 'set_vars', assignments: [{ name: 'loops', expr: summary }] });
        edges.push(`${id}_after -> ${after}`);
        const done = `done -> ${id}_after`;
        if (it.form === 'foreach') {
          const tolerant = it.policy === 'tolerate' ? [`completed_with_errors -> ${id}_after`] : [];
          const on_item_error = tolerant.length > 0 ? 'collect' : 'fail';
          add(
            { type: 'foreach', items, on_item_error, ...common },
            `loop -> ${draw(it.body, id, inside)}`,
            done,
            ...tolerant,
          );
        } else {
          const extent = {
            count: { count: it.count, ...common },
            for_each: { items, ...common },
            while: { condition: `loop.index < ${it.count}`, max_iterations: 3, collect: 'loop.index' },
            until: { condition: `loop.index >= ${it.count}`, max_iterations: 3, collect: 'loop.index' },
          }[it.form as 'count'];
          const policy = {
            tolerate: { on_body_failure: 'continue' },
            run_all: { parallel_failure_policy: 'continue' },
            cancel: { parallel_failure_policy: 'cancel' },
            drain: {},
          }[it.policy as Policy];
          nodes.push({ id: `${id}_end`, type: 'loop_end', loop_ref: id });
          add(
            { type: 'loop', loop_mode: it.form, ...extent, ...policy },
            `iterate -> ${draw(it.body, `${id}_end`, inside)}`,
            done,
          );
        }
      }
      return id;
    }, next);
  }

  edges.push(`start -> ${draw(block, 'END', [])}`);
  const state = { log: { reducer: 'append' }, loops: { reducer: 'merge' } };
  const flow = {
    inputs: { at: { default: '' } },
    max_total_node_executions: 100_000,
    max_parallelism: 4,
    state,
    nodes,
    edges,
  };
  return { flow, subflows };
}
