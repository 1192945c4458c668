import Ajv from 'ajv';
import fc from 'fast-check';
import { flowJsonSchema, parseData, toGraph, writeYaml } from '#libs/flow';
import { createEngine, testFlow, WorkflowBuilder, type NestedDocument } from '#libs/sdk';

const { EDDY_PROPERTY_SEED = '17', EDDY_PROPERTY_RUNS = '30' } = process.env;

const handlers = {
  work: ({ throws, ...params }: any) => {
    if (throws) throw new Error('no');
    return params;
  },
  route: { outcomes: ['left', 'right'], run: ({ to }: any, ctx: any) => ctx.outcome(to, {}) },
};

const one = fc.constantFrom;
const condition = one('true', 'false', 'run.vars.n is even', 'run.vars.n > 1', 'true', 'false', 'run.vars.n.absent');

/** Entries that may stand at a place. Only the last of a list may end every path. */
function entries(depth: number, place: 'root' | 'loop' | 'fork', minLength = 0): fc.Arbitrary<object[]> {
  const ending = [fc.record({ fail: one('at {{ run.vars.n }}') }) as fc.Arbitrary<object>];
  if (place === 'root') ending.push(fc.record({ end: one('ok', 'early') }));
  const kinds: fc.Arbitrary<object>[] = [
    fc.record({ step: one('work'), params: fc.record({ v: one('{{ run.vars.n }}') }) }),
    fc.record({ step: one('work'), compensate: fc.record({ handler: one('work') }) }),
    fc.record({ set: fc.record({ n: one(1, 2) }) }),
    fc.record({ wait: one(1, 60) }),
    fc.record({ wait_until: one('2000-01-01T00:00:30Z') }),
  ];
  if (place === 'loop') kinds.push(fc.record({ break_if: condition }));
  if (depth > 0) {
    const lane = entries(depth - 1, place);
    const lanes = (...outcomes: string[]) => fc.dictionary(one(...outcomes), lane, { noNullPrototype: true });
    const loop = { do: entries(depth - 1, 'loop', 1), on_body_failure: one('fail', 'continue', 'break') };
    const wide = { ...loop, max_parallel_iterations: one(1, 3), collect: one('loop.index') };
    const open = { ...loop, max_iterations: one(1, 3), on: lanes('done', 'max_iterations') };
    const branches = fc.array(entries(depth - 1, 'fork', 1), { minLength: 1, maxLength: 3 });
    const onFailure = one('wait', 'fail_fast', 'ignore_failures');
    kinds.push(
      fc.record({ step: one('work'), params: fc.record({ throws: fc.boolean() }), on: lanes('success', 'failure') }),
      fc.record({ step: one('route'), params: fc.record({ to: one('left', 'right') }), on: lanes('left', '*') }),
      fc.record({ approval: one('Go?'), timeout_seconds: one(5), on: lanes('expired', 'approved') }),
      fc.record({ wait_event: one('paid'), timeout_seconds: one(5), on: lanes('expired') }),
      fc.record({ subflow: one('child'), on: lanes('odd', 'failure') }),
      fc.record({ for_each: one<unknown>([], [1, 2], 'range(2)'), as: one('item'), ...wide }),
      fc.record({ repeat: one(0, 2), ...wide }),
      fc.record({ while: one('loop.index < 2'), ...open }),
      fc.record({ until: one('loop.index >= 2'), ...open }),
      fc.record({ fork: branches, mode: one('all', 'any'), on_failure: onFailure, on: lanes('failure') }),
      fc.record({ branch: fc.array(fc.record({ when: condition, then: lane }), { minLength: 1, maxLength: 2 }) }),
    );
  }
  const guarded = (entry: fc.Arbitrary<object>) =>
    fc.tuple(entry, condition).map(([own, when]) => ({ ...own, if: when }));
  const plain = fc.oneof(...kinds);
  const choices = [plain, plain, plain, guarded(fc.oneof(plain, plain, plain, ...ending))];
  const last = [...ending];
  if (depth > 0) {
    const lane = entries(depth - 1, place);
    last.push(fc.record({ if: condition, then: lane, else: lane }), fc.record({ if: condition, then: lane }));
  }
  return fc
    .tuple(fc.array(fc.oneof(...choices), { minLength, maxLength: 3 }), fc.option(fc.oneof(...last), { freq: 2 }))
    .map(([list, end]) => (end ? [...list, end] : list));
}

/** Puts a guard on each entry that has lanes, so that a path always leads past it. */
function passable(value: any): any {
  if (Array.isArray(value)) return value.map(passable);
  if (typeof value !== 'object') return value;
  const copy = Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, passable(inner)]));
  return Object.keys(value.on ?? {}).length > 0 || 'branch' in value ? { if: 'true', ...copy } : copy;
}

it('validates any nested flow, and runs it as the graph that it converts to', async () => {
  const flows = { child: { do: [{ end: 'odd' }] } };
  const engine = createEngine({ memory: true, handlers, flows });
  const fits = new Ajv({ strictTypes: false }).compile(flowJsonSchema());
  const statuses = new Set<string>();
  const run = async (flow: any, status: any) => {
    const { run: ended, calls } = await testFlow(flow, { real: realIn(flow), expect: { status } }, { handlers, flows });
    const { outcome, error, vars, ended_at, usage, steps } = ended;
    return { seen: { status, outcome, failed: error?.key, vars, ended_at, usage, calls }, steps };
  };
  const planOf = (flow: any) => engine.validate(flow).bundle!.plans.flow!;
  const realIn = (flow: any) =>
    planOf(flow).nodes.flatMap((node) =>
      node.type !== 'step' ? [] : node.compensate ? [node.id, `${node.id}:undo`] : node.id,
    );

  const property = fc.asyncProperty(entries(3, 'root', 2), async (list) => {
    const flow = { state: { n: { reducer: 'add' } }, do: passable(list) } as any;
    expect(engine.validate(flow).diagnostics.filter(({ severity }) => severity === 'error')).toEqual([]);
    expect(fits(flow)).toBe(true);
    const { value: graph } = parseData(writeYaml(toGraph(flow))) as { value: any };
    const nested = await run(flow, 'completed').catch(() => run(flow, 'failed'));
    const converted = await run(graph, nested.seen.status);
    expect(nested.seen).toEqual(converted.seen);

    const added = new Set(planOf(flow).nodes.flatMap(({ id, added_for }) => (added_for ? id : [])));
    // The error of a guard names its entry in one form, and its own node in the other.
    const brief = ({ key, status, outcome, output }: any) =>
      JSON.stringify([key, status, outcome, output], (name, value) => (/^(node|message)$/.test(name) ? 0 : value));
    const shown = converted.steps.filter(({ node, status }) => !added.has(node) || status === 'failed');
    expect(nested.steps.map(brief)).toEqual(shown.map(brief));
    statuses.add(nested.seen.status);
  });
  await fc.assert(property, { seed: Number(EDDY_PROPERTY_SEED), numRuns: Number(EDDY_PROPERTY_RUNS) });
  expect(statuses).toEqual(new Set(['completed', 'failed']));
});

it('compiles to the nodes that the builder gives', () => {
  const nested: NestedDocument = {
    do: [
      {
        for_each: 'inputs.rows',
        as: 'row',
        do: [{ step: 'route', on: { left: [{ fail: 'left' }] } }, { break_if: 'row' }, { wait: 1, if: 'row' }],
      },
      { fork: [[{ step: 'work' }], [{ step: 'work' }]], mode: 'any' },
      { if: 'true', then: [{ set: { n: 1 } }], else: [{ end: 'no' }] },
    ],
  };
  const builder = new WorkflowBuilder({ handlers })
    .forEach(
      'inputs.rows',
      (body) =>
        body
          .step('route', { on: { left: (lane: any) => lane.fail('left') } as any })
          .breakIf('row')
          .wait(1, { if: 'row' }),
      { as: 'row' },
    )
    .fork([(branch) => branch.step('work'), (branch) => branch.step('work')], { mode: 'any' })
    .if('true', (then) => then.set({ n: 1 }), { otherwise: (lane) => lane.end({ outcome: 'no' }) });
  const engine = createEngine({ memory: true, handlers });
  const nodesOf = (flow: any) => engine.validate(flow).bundle!.plans.flow!.nodes.map(({ added_for, ...node }) => node);
  expect(nodesOf(nested)).toEqual(nodesOf(builder));
});
