import fc from 'fast-check';
import { Variables } from '../src/state/variables.js';
import { loop, Rig, set, start, step } from './rig.js';

const writing = (reducer: string, values: string[], initial?: unknown) => {
  const ids = values.map((_, index) => `s${index}`);
  return new Rig({
    state: { x: { reducer, initial } },
    nodes: [start, ...values.map((value, index) => set(ids[index]!, { x: value }))],
    edges: ids.map((id, index) => `${ids[index - 1] ?? 'start'} -> ${id}`),
  }).run();
};

describe('reducers', () => {
  it.each([
    ['replace', ['1', "'two'"], 'two'],
    ['last', ['1', '2'], 2],
    ['add', ['1', '2.5'], 3.5],
    ['max', ['-3', '-1', '-2'], -1],
    ['min', ['3', '1', '2'], 1],
    ['max', ["'2027-01-02'", "'2026-12-31'"], '2027-01-02'],
    ['append', ['[1]', '2'], [[1], 2]],
    ['union', ["[1, {'a': 1, 'b': 2}, 1]", "[{'b': 2, 'a': 1}, '1']"], [1, { a: 1, b: 2 }, '1']],
    ['union', ['[1e20, [1e20]]', '[10 ** 20, [10 ** 20]]'], [1e20, [1e20]]],
    ['merge', ["{'a': 1, 'b': 1}", "{'b': 2}"], { a: 1, b: 2 }],
  ])('%s starts from its identity and takes %j', (reducer, values, expected) => {
    expect(writing(reducer, values).vars).toEqual({ x: expected });
  });

  it.each([
    ['add', "'1'"],
    ['max', '[1]'],
    ['union', '1'],
    ['merge', '[]'],
  ])('%s takes error for %s', (reducer, value) => {
    expect(writing(reducer, [value]).by.s0).toMatchObject({ outcome: 'error', error: { code: 'expression_error' } });
  });

  it('shows before and after as they were, however the list grew later', () => {
    const { by } = writing('append', ['1', '2', '3'], [0]);
    expect([by.s1!.output, by.s0!.output]).toEqual([
      { before: { x: [0, 1] }, after: { x: [0, 1, 2] } },
      { before: { x: [0] }, after: { x: [0, 1] } },
    ]);
  });

  it('never changes a list that has been handed out', () => {
    const rig = new Rig({
      state: { log: { reducer: 'append' } },
      nodes: [
        start,
        ...loop('l', { loop_mode: 'count', count: 3, collect: "{'was': run.vars.log}" }),
        set('a', { log: 'run.vars.log' }),
      ],
      edges: ['start -> l', 'l.iterate -> a', 'a -> l_end'],
      outputs: { lengths: "l.results | map(attribute='was') | map('length') | list" },
    });
    expect(rig.run()).toMatchObject({ outputs: { lengths: [1, 2, 3] }, vars: { log: [[], [[]], [[], [[]]]] } });
  });

  it('knows how many keys a growing mapping has in each view of it', () => {
    const rig = new Rig({
      state: { seen: { reducer: 'merge' } },
      nodes: [
        start,
        ...loop('l', { loop_mode: 'count', count: 80, collect: '[f.results, run.vars.seen | length]' }),
        { id: 'f', type: 'foreach', items: ['a', 'b'], max_parallel_iterations: 2, collect: 'run.vars.seen | length' },
        set('put', { seen: '{loop.item ~ loops.l.index: 1}' }),
      ],
      edges: ['start -> l', 'l.iterate -> f', 'f.loop -> put', 'put -> f', 'f.done -> l_end'],
      outputs: { last: 'l.results[-1]' },
    });
    expect(rig.run().outputs).toEqual({ last: [[159, 159], 160] });
  });

  it('stores only what each write adds', () => {
    const rig = new Rig({
      max_total_node_executions: 5000,
      state: { log: { reducer: 'append' } },
      nodes: [start, ...loop('l', { loop_mode: 'count', count: 2000 }), set('a', { log: 'loop.index' })],
      edges: ['start -> l', 'l.iterate -> a', 'a -> l_end'],
    });
    while (rig.proceed());
    expect(JSON.stringify(rig.events).length / 2000).toBeLessThan(400);
  });
});

describe('the cap of 1 MiB', () => {
  const fits = 1024 * 1024 - '{"x":""}'.length;

  it('counts bytes of JSON exactly', () => {
    expect(writing('replace', [`'é' * ${fits / 2}`]).status).toBe('completed');
    expect(writing('replace', [`'é' * ${fits / 2} ~ 'x'`]).error).toMatchObject({ code: 'vars_too_large' });
  });

  it('fails the head when parallel writes pass it only together', () => {
    const rig = new Rig({
      state: { x: { reducer: 'append' } },
      nodes: [
        start,
        { id: 'f', type: 'foreach', items: [1, 2], max_parallel_iterations: 2 },
        set('a', { x: "'x' * 600000" }),
      ],
      edges: ['start -> f', 'f.loop -> a', 'a -> f'],
    });
    expect(rig.run()).toMatchObject({ error: { code: 'vars_too_large', node: 'f' }, vars: { x: [] } });
  });
});

describe('the barrier', () => {
  it('raises a write conflict past a loop that tolerates failures', () => {
    const rig = new Rig({
      nodes: [
        start,
        ...loop('o', { loop_mode: 'count', count: 2, on_body_failure: 'continue' }),
        { id: 'f', type: 'foreach', items: [1, 2], max_parallel_iterations: 2 },
        set('a', { x: 'loop.item' }),
      ],
      edges: ['start -> o', 'o.iterate -> f', 'f.loop -> a', 'a -> f', 'f.done -> o_end'],
    });
    expect(rig.run()).toMatchObject({ error: { code: 'write_conflict', node: 'f', key: 'f' }, vars: {} });
  });

  it('hides from an iteration what another branch writes after the loop began', () => {
    const rig = new Rig({
      state: { x: { reducer: 'append' } },
      nodes: [
        start,
        { id: 'split', type: 'fork' },
        { id: 'f', type: 'foreach', items: [1, 2], max_parallel_iterations: 2, collect: 'run.vars.x' },
        step('w'),
        set('mine', { x: 'loop.item' }),
        step('other'),
        set('theirs', { x: "'theirs'" }),
      ],
      edges: [
        'start -> split',
        'split -> f',
        'split -> other',
        'other -> theirs',
        'f.loop -> w',
        'w -> mine',
        'mine -> f',
      ],
      outputs: { saw: 'f.results' },
    });
    rig.finish('other');
    expect(rig.run()).toMatchObject({ outputs: { saw: [[1], [2]] }, vars: { x: ['theirs', 1, 2] } });
  });
});

it('keeps every branched view right, and its size exact, in any order of writes and reads', () => {
  const small = fc.oneof(fc.integer({ min: 0, max: 4 }), fc.constantFrom('é', null));
  const write = fc.oneof(
    fc.tuple(fc.constant('list'), small),
    fc.tuple(fc.constant('set'), fc.array(small, { maxLength: 3 })),
    fc.tuple(
      fc.constant('map'),
      fc.array(fc.tuple(fc.constantFrom('a', 'b', '__proto__'), small)).map(Object.fromEntries),
    ),
  );
  const moves = fc.array(fc.tuple(fc.nat(), write, fc.boolean()), { maxLength: 40 });
  const declared = { list: { reducer: 'append' }, set: { reducer: 'union' }, map: { reducer: 'merge' } } as const;
  fc.assert(
    fc.property(moves, (list) => {
      const views = [{ vars: Variables.initial(declared), model: { list: [], set: [], map: {} } as any }];
      const kept: [unknown, string][] = [];
      for (const [pick, [name, value], keep] of list as any) {
        const from = views[pick % views.length]!;
        const old = from.model[name];
        const next =
          name === 'list' ? [...old, value] : name === 'set' ? [...new Set([...old, ...value])] : { ...old, ...value };
        const view = { vars: from.vars.branch(), model: { ...from.model, [name]: next } };
        view.vars.write([name, value]);
        views.push(view);
        if (keep) kept.push([view.vars.toJson(), JSON.stringify(view.model)]);
      }
      for (const { vars, model } of views) {
        expect([JSON.stringify(vars.toJson()), vars.size]).toEqual([
          JSON.stringify(model),
          Buffer.byteLength(JSON.stringify(model)),
        ]);
      }
      for (const [value, text] of kept) expect(JSON.stringify(value)).toBe(text);
    }),
    { seed: 7, numRuns: 300 },
  );
});
