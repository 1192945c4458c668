import { BigInteger } from '#libs/json';
import { isFatalOutcome, outcomesOf, toMermaid, type FlowDocument } from '#libs/flow';
import { compile, found, nodesOf, planOf, sketch } from './support.js';

const retry = { attempts: 1, delay_seconds: 1, backoff: 2, max_delay_seconds: 300, jitter: 0.2 };

describe('a plan', () => {
  it('has every default filled in', () => {
    const flow: FlowDocument = {
      nodes: [
        { id: 'start', type: 'start', label: 'Go', position: { x: 1 } },
        { id: 'l', type: 'loop', loop_mode: 'while', condition: true },
        { id: 'a', type: 'step', handler: 'work', compensate: { handler: 'echo', retry: { attempts: 2 } } },
        { id: 'l_end', type: 'loop_end', loop_ref: 'l' },
      ],
      edges: ['start -> l', { from: 'l', outcome: 'iterate', to: 'a' }, { from: 'a', to: 'l_end' }, 'l.done -> END'],
    };
    const root = { owner: null, trigger_limit: 1 };
    const call = { params: {}, timeout_seconds: 120, retry };
    // prettier-ignore
    expect(planOf(flow, { name: 'demo' })).toStrictEqual({
      name: 'demo', entry: 'start', inputs: null, parameter_inputs: {}, state: {}, outputs: {}, budget: 750,
      max_parallelism: 20, missing_values: 'error', reads_previous: false,
      handlers: { work: { outcomes: [], required: [] }, echo: { outcomes: [], required: [] } },
      nodes: [
        { ...root, id: 'start', type: 'start', trigger: 'manual', edges: { success: ['l'] } },
        { ...root, id: 'l', type: 'loop', mode: 'while', condition: 'true', body: ['a'], edges: { done: ['END'] },
          max_iterations: 100, delay_seconds: 0, width: 1, on_failure: 'fail', failure_policy: 'drain',
          keeps_errors: true, can_break: false, shortest_path: 2 },
        { ...root, ...call, id: 'a', type: 'step', owner: 'l', handler: 'work', edges: { success: ['l_end'] },
          continue_on_error: false, on_interrupt: 'retry', open_params: [], data_edges: [],
          compensate: { ...call, handler: 'echo', retry: { ...retry, attempts: 2 } } },
        { ...root, id: 'l_end', type: 'loop_end', owner: 'l', edges: {} },
      ],
    });
  });

  it('shares nothing with the source', () => {
    const params = { list: [1] };
    const plan = planOf(sketch('start -> a', { a: { params } }));
    params.list.push(2);
    expect(plan.nodes[1]).toMatchObject({ params: { list: [1] } });
  });

  it('keeps __proto__ and constructor as ordinary names', () => {
    const plan = planOf(`
      inputs: {__proto__: {default: 1}}
      state: {__proto__: {initial: 2}}
      outputs: {__proto__: constructor}
      nodes: [{id: __proto__, type: start}, {id: constructor, type: step, handler: echo, params: {__proto__: 3}}]
      edges: [__proto__ -> constructor]`);
    const own = (value: any) => Object.getOwnPropertyDescriptor(value, '__proto__')?.value;
    expect([own(plan.inputs).default, own(plan.state).initial, own(plan.outputs)]).toEqual([1, 2, 'constructor']);
    expect(own((plan.nodes[1] as any).params)).toBe(3);
  });

  it('maps a foreach onto a head', () => {
    const edges = 'start -> f, f.loop -> a -> b -> f, a.no -> f, f.completed_with_errors -> END';
    const { f, a } = nodesOf(sketch(edges, { f: { items: '[1, 12345678901234567890]', on_item_error: 'skip' } }));
    expect(f).toMatchObject({
      items: [1, BigInteger.of(12345678901234567890n)],
      on_failure: 'continue',
      keeps_errors: false,
    });
    expect([f.shortest_path, a.edges]).toEqual([1, { success: ['b'], no: ['f'] }]);
  });

  it('marks each loop that a break leaves', () => {
    const nested = 'start -> l1, l1.iterate -> l2, l2.iterate -> a -> l2_end, l2.done -> b -> l1_end';
    const breaks = (edge: string) => {
      const { l1, l2 } = nodesOf(sketch(`${nested}, ${edge}`));
      return [l1.can_break, l2.can_break, l1.shortest_path];
    };
    expect(breaks('a.no -> END')).toEqual([true, true, 3]);
    expect(breaks('a.no -> l1_end')).toEqual([false, true, 2]);
    expect(breaks('b.no -> END')).toEqual([true, false, 3]);
  });

  it('opens required parameters that are left empty', () => {
    const greet = (params: object) => ({ handler: 'greet', params });
    const flow: any = sketch('start -> a -> b -> c', { a: greet({ user: '' }), b: greet({}), c: greet({ user: 0 }) });
    flow.edges.push({ from: 'a', output: 'users[0].name', to: 'b', input: 'user' });
    expect(planOf(flow).parameter_inputs).toEqual({ a_user: { required: true }, b_user: { required: false } });
    expect(nodesOf(flow).b.data_edges).toEqual([{ from: 'a', output: ['users', '0', 'name'], input: 'user' }]);
  });

  it.each([
    ['run.previous.x', true],
    ['run[inputs.key]', true],
    ["run.get('previous')", true],
    ['run.vars.previous', false],
  ])('knows whether %s may read the previous run', (x, reads) => {
    expect(planOf(sketch('start -> END', {}, { state: { previous: {} }, outputs: { x } })).reads_previous).toBe(reads);
  });
});

describe('the default trigger_limit is lifted', () => {
  // prettier-ignore
  it.each([
    ['on a cycle but not past its exit', 'start -> a -> b, b.again -> a, b.yes -> c -> d', 'a b'],
    ['on a side path of each lap', 'start -> a -> b, a -> c -> d, b.again -> a, b.yes -> e', 'a b c d'],
    ['after a lane that laps', 'start -> pick, pick.else -> pick, pick.after -> a, pick.error -> b', 'pick a'],
    ['on a lane before an after that laps', 'start -> pick, pick.else -> a, pick.after -> pick', 'pick a'],
    ['round a loop but not in it', 'start -> l, l.iterate -> a -> l_end, l.done -> b, b.again -> l', 'l b'],
    ['on a loop_end that each lap reaches', 'start -> l, l.iterate -> a -> l_end, a -> b, b.again -> a', 'a l_end b'],
    ['where a forked branch leaves a cycle', 'start -> split -> a -> meet, split -> meet, a.no -> b, meet -> c, c.again -> split, c -> d', 'split a meet b c'],
  ])('%s', (_, edges, unlimited) => {
    const { nodes } = planOf(sketch(edges));
    expect(nodes.filter((node) => node.trigger_limit === 0).map(({ id }) => id)).toEqual(unlimited.split(' '));
  });

  it('never against a written one', () => {
    expect(nodesOf(sketch('start -> a -> a', { a: { trigger_limit: 3 } })).a.trigger_limit).toBe(3);
  });
});

describe('the estimate', () => {
  const loop = (fields: object, settings?: object) =>
    sketch('start -> l, l.iterate -> a -> l_end', { l: { type: 'loop', ...fields } }, settings);

  it.each([
    [{ loop_mode: 'until', condition: 'inputs.x' }, 202],
    [{ loop_mode: 'count', count: 7, max_iterations: 5 }, 12],
    [{ loop_mode: 'count', count: 0 }, 2],
    [{ loop_mode: 'count', count: 'inputs.n' }, 4],
    [{ loop_mode: 'for_each', items: '[1, 2, 3]', max_iterations: 5 }, 8],
    [{ loop_mode: 'for_each', items_expr: 'inputs.x', max_iterations: 5 }, 12],
  ])('of %j is %d', (fields, estimate) => expect(compile(loop(fields)).estimate).toBe(estimate));

  it.each([
    [10, []],
    [9, ['budget_near']],
    [8, ['budget_near']],
    [7, ['budget_exceeded']],
  ])('of 8 against a budget of %d gives %j', (budget, codes) => {
    expect(found(loop({ loop_mode: 'count', count: 3 }, { max_total_node_executions: budget }))).toEqual(codes);
  });
});

describe('outcomes', () => {
  it('include cases and what a handler adds', () => {
    expect(outcomesOf({ type: 'branch', cases: [{ id: 'a' }] })).toEqual(['case:a', 'else', 'error', 'after']);
    expect(outcomesOf({ type: 'step' }, ['again'])).toEqual(['success', 'failure', 'again']);
  });

  it('are fatal by node type', () => {
    expect([isFatalOutcome('set_vars', 'error'), isFatalOutcome('step', 'error')]).toEqual([true, false]);
  });
});

describe('Mermaid', () => {
  it('boxes bodies and marks breaks', () => {
    expect(toMermaid(planOf(sketch('start -> l, l.iterate -> end -> l_end, end.no -> END'))).split('\n')).toEqual([
      'flowchart TD',
      '  n0(["start"])',
      '  n1{{"l: count"}}',
      '  subgraph n1_body["l"]',
      '    n2["end: route"]',
      '    n3("l_end: loop_end")',
      '  end',
      '  n0 --> n1',
      '  n1 -->|"iterate"| n2',
      '  n2 --> n3',
      '  n2 ==>|"no (break)"| finish',
      '  n3 -.-> n1',
      '  finish(("END"))',
      '',
    ]);
  });

  it("keeps a pipeline's text as text", () => {
    const next = [{ when: { verdict: '"]\n<b>' }, goto: 'end' }];
    const chart = toMermaid(planOf({ pipeline: [{ id: '<i>"|', service: 'tox', next }] }));
    expect(chart).toContain('n0["#60;i#62;#34;#124;: tox"]');
    expect(chart).not.toMatch(/<|\\/);
  });
});
