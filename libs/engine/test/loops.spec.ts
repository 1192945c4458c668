import { loop, Rig, set, start, step, thrown, when } from './rig.js';

const over = (fields: object, body = step('a', { v: '{{ loop.index }}' }), more: object = {}) => ({
  nodes: [start, ...loop('l', { loop_mode: 'count', count: 3, ...fields }), body],
  edges: ['start -> l', 'l.iterate -> a', 'a -> l_end'],
  outputs: { l: 'l' },
  ...more,
});
const open = (mode: string, condition: string, fields = {}) =>
  over({ loop_mode: mode, count: undefined, condition, ...fields });

describe('a loop', () => {
  it('pauses between iterations and not after the last, also across a restart', () => {
    const rig = new Rig(over({ count: 2, delay_seconds: 60 }));
    rig.finish('a');
    rig.crash().tick(59_999);
    expect(rig.calling).toEqual([]);
    rig.tick(1);
    rig.finish('a#2');
    expect(rig.view().status).toBe('completed');
  });

  it('gives count and is_last regardless of the cap', () => {
    const flow = over({ max_iterations: 2, collect: '[loop.count, loop.is_last]' });
    const { by } = new Rig({ ...flow, edges: [...flow.edges, 'l.max_iterations -> END'] }).run();
    expect(by.l).toMatchObject({
      status: 'succeeded',
      outcome: 'max_iterations',
      output: {
        results: [
          [3, false],
          [3, false],
        ],
      },
    });
  });

  it.each(['-1', '1.5', 'true', "'3'"])('refuses a count of %s', (count) => {
    expect(new Rig(over({ count: `[${count}][0]` })).run().error).toMatchObject({
      code: 'expression_error',
      node: 'l',
    });
  });

  it('fails an iteration at the head when collect fails', () => {
    const { outputs } = new Rig(over({ collect: '6 // (loop.index - 1)', on_body_failure: 'continue' })).run();
    expect(outputs).toMatchObject({
      l: { results: [-6, 6], errors: [{ index: 1, node: 'l', code: 'expression_error' }] },
    });
  });

  it('fails its frame when its condition fails', () => {
    expect(new Rig(open('until', 'a.missing')).run().error).toMatchObject({
      code: 'expression_error',
      node: 'l',
      key: 'l',
    });
  });

  it('lets until see an iteration that failed', () => {
    const rig = new Rig(open('until', 'steps.a.error is not defined', { on_body_failure: 'continue' }));
    rig.finish('a', thrown());
    expect(rig.run().outputs).toMatchObject({ l: { iterations: 2, exit_reason: 'condition' } });
  });

  it('takes done at the first failure under on_body_failure: break', () => {
    const rig = new Rig(over({ on_body_failure: 'break' }));
    rig.finish('a');
    rig.finish('a#2', thrown());
    expect(rig.view().by.l).toMatchObject({
      outcome: 'done',
      output: { iterations: 2, exit_reason: 'break', errors: [{ index: 1 }] },
    });
  });

  it('replaces failed_iterations on the way out, and keeps the innermost node', () => {
    const rig = new Rig({
      nodes: [
        start,
        ...loop('o', { loop_mode: 'count', count: 3 }),
        ...loop('i', { loop_mode: 'count', count: 3 }),
        step('a', { throws: '{{ loops.o.index == 1 and loop.index == 2 }}' }),
      ],
      edges: ['start -> o', 'o.iterate -> i', 'i.iterate -> a', 'a -> i_end', 'i.done -> o_end'],
    });
    expect(rig.run().error).toMatchObject({ node: 'a', key: 'a#6', failed_iterations: [1] });
  });

  it('cancels those in flight at a failure that comes after the last admission', () => {
    const rig = new Rig(over({ max_parallel_iterations: 5, parallel_failure_policy: 'cancel' }));
    rig.finish('a');
    rig.crash().finish('a#3', thrown());
    expect(rig.view()).toMatchObject({ error: { failed_iterations: [2] }, by: { 'a#2': { status: 'cancelled' } } });
  });
});

it('moves on once for results that come together, and still does if the last of them never comes', () => {
  const rig = new Rig(over({ count: 6, max_parallel_iterations: 3 }));
  const finish = (key: string) => rig.feed({ type: 'attempt_ended', key, attempt: 1, output: 1, more: true });
  expect([finish('a'), finish('a#2')]).toEqual(Array(2).fill(['attempt_ended', 'node_ended']));
  rig.proceed();
  expect(rig.calling).toEqual(['a#3', 'a#4', 'a#5']);
  expect(rig.run().status).toBe('completed');
});

describe('a break', () => {
  const breaking = (fields: object = {}) => ({
    state: { seen: { reducer: 'append' } },
    nodes: [
      start,
      ...loop('l', { loop_mode: 'count', count: 9, max_parallel_iterations: 3, collect: 'a.v', ...fields }),
      step('a', { v: '{{ loop.index }}' }),
      set('note', { seen: 'loop.index' }),
      when('hit', 'loop.index == 1'),
      step('x', { v: '{{ a.v }}' }),
      step('y'),
    ],
    edges: [
      'start -> l',
      'l.iterate -> a',
      'a -> note',
      'note -> hit',
      'hit.case:y -> x',
      'hit.case:y -> y',
      'hit.else -> l_end',
    ],
  });

  it('keeps the results and writes of those in flight, and runs every target of its outcome', () => {
    const rig = new Rig(breaking());
    rig.finish('a#2');
    const { by, vars, order } = rig.run();
    expect(by.l).toMatchObject({ status: 'succeeded', outcome: null, output: { iterations: 3, results: [0, 2] } });
    expect([vars, by.x!.output, order.slice(-2)]).toEqual([{ seen: [0, 1, 2] }, { v: 1 }, ['x', 'y']]);
  });

  it.each([
    ['fail', 'failed'],
    ['continue', 'completed'],
  ])('meets a later failure with on_body_failure: %s', (on_body_failure, status) => {
    const rig = new Rig(breaking({ on_body_failure }));
    rig.finish('a#2');
    rig.finish('a#3', thrown());
    const run = rig.run();
    expect([run.status, run.order.includes('x')]).toEqual([status, status === 'completed']);
  });

  it('to END leaves every loop', () => {
    const rig = new Rig({
      nodes: [
        start,
        ...loop('o', { loop_mode: 'count', count: 3 }),
        ...loop('i', { loop_mode: 'count', count: 3 }),
        when('c', 'true'),
        step('z'),
      ],
      edges: [
        'start -> o',
        'o.iterate -> i',
        'i.iterate -> c',
        'c.case:y -> END',
        'c.else -> i_end',
        'i.done -> o_end',
        'o.done -> z',
      ],
    });
    expect(rig.run()).toMatchObject({ status: 'completed', order: ['start', 'o', 'i', 'c'] });
  });
});

describe('limits', () => {
  it('lets steps in flight finish when the budget is spent, and no policy catches it', () => {
    const flow = over({ count: 'inputs.n', max_parallel_iterations: 2, on_body_failure: 'break' }, step('a'), {
      max_total_node_executions: 4,
    });
    const rig = new Rig(flow, { inputs: { n: 9 } });
    rig.finish('a');
    expect([rig.view().status, rig.calling]).toEqual(['running', ['a#2']]);
    rig.crash().finish('a#2');
    expect(rig.view()).toMatchObject({ error: { code: 'budget_exceeded' }, by: { 'a#2': { status: 'succeeded' } } });
  });

  it('fits a loop that needs exactly what is left', () => {
    const flow = over({ count: 'inputs.n' }, step('a'), { max_total_node_executions: 10 });
    expect(new Rig(flow, { inputs: { n: 4 } }).run()).toMatchObject({
      status: 'completed',
      usage: { node_executions: 10 },
    });
  });

  it('yields at the count of events, and goes on with a fact', () => {
    const rig = new Rig(over({ count: 50 }, set('a', { n: 'loop.index' }) as any), { limits: { turn_events: 20 } });
    expect(rig.run().vars).toEqual({ n: 49 });
    expect(Math.max(...rig.appends.map(({ length }) => length))).toBeLessThan(25);
    expect(rig.appends[1]![0]!.type).toBe('run_continued');
  });

  it.each([
    ['open iterations', { open_iterations: 2 }],
    ['bytes held', { bytes_held: 250 }],
  ])('fails a run past the ceiling on %s', (_, limits) => {
    const flow = over({ max_parallel_iterations: 3, collect: "'x' * 100", on_body_failure: 'continue' });
    expect(new Rig(flow, { limits }).run().error).toMatchObject({ code: 'run_too_large' });
  });

  it('holds nothing of iterations that have ended', () => {
    const rig = new Rig(over({ count: 100 }, step('a', { v: "{{ 'x' * 100 }}" })), { limits: { bytes_held: 500 } });
    expect(rig.run().status).toBe('completed');
  });

  it('refuses a value that nests without end', () => {
    const flow = over({ count: 300 }, set('a', { x: '[run.vars.x | default(0)]' }) as any);
    expect(new Rig(flow).run().error).toMatchObject({ code: 'expression_error', node: 'a' });
  });

  it('halts at max_ms, even in a wait', () => {
    const rig = new Rig({
      max_ms: 500,
      nodes: [start, step('a'), { id: 'nap', type: 'wait', duration: 9 }],
      edges: ['start -> a', 'a -> nap'],
    });
    expect(rig.run()).toMatchObject({ status: 'halted', halted_reason: 'max_ms', halted_at: 'a', outputs: null });
    expect(rig.now).toBe(1500);
  });
});
