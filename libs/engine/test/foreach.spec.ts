import { compile, Rig, set, start, step, thrown, when } from './rig.js';

const each = (id: string, more: object = {}) => ({ id, type: 'foreach', items: ['a', 'b'], ...more });
const simple = (more: object = {}, work = step('w', { v: '{{ loop.item }}' })) => ({
  nodes: [start, each('f', { collect: 'w.v', ...more }), work],
  edges: [
    'start -> f',
    'f.loop -> w',
    'w -> f',
    ...('on_item_error' in more ? ['f.completed_with_errors -> END'] : []),
  ],
  outputs: { f: 'f' },
});
const nested = {
  nodes: [
    start,
    each('outer', { as: 'row' }),
    each('inner', { items: [1, 2], as: 'cell' }),
    step('w', { seen: '{{ [loop.item, cell, loops.outer.item] }}' }),
    step('tail', { seen: '{{ [loop.item, row, loop.index] }}' }),
  ],
  edges: [
    'start -> outer',
    'outer.loop -> inner',
    'inner.loop -> w',
    'w -> inner',
    'inner.done -> tail',
    'tail -> outer',
  ],
};

describe('cycles', () => {
  it('keeps a closed root cycle running', () => {
    const rig = new Rig({ nodes: [start, step('a'), step('b')], edges: ['start -> a', 'a -> b', 'b -> a'] });
    for (let lap = 0; lap < 10; lap++) rig.proceed();
    expect(rig.view().status).toBe('running');
    expect(rig.calling).toEqual(['a#6']);
  });

  it('leaves a root cycle by its exit', () => {
    const rig = new Rig({ nodes: [start, step('a')], edges: ['start -> a', 'a.again -> a', 'a -> END'] });
    rig.finish('a', { outcome: 'again' });
    rig.finish('a#2');
    expect(rig.view()).toMatchObject({ status: 'completed', order: ['start', 'a', 'a#2'] });
  });

  it('repeats a cycle in a body, and then returns the item', () => {
    const rig = new Rig({
      nodes: [start, each('f'), step('a')],
      edges: ['start -> f', 'f.loop -> a', 'a.again -> a', 'a -> f'],
    });
    rig.finish('a', { outcome: 'again' });
    expect(rig.run().steps.map((entry) => entry.iteration_path)).toEqual([[], [], [0], [0], [1]]);
  });
});

describe('returning an item', () => {
  it('admits the next item, and does not run the head again', () => {
    const rig = new Rig(simple());
    expect(rig.calling).toEqual(['w']);
    expect(rig.finish('w')).toEqual([
      'attempt_ended',
      'node_ended',
      'token_ended',
      'iteration_ended',
      'iteration_started',
      'step_started',
      'attempt_started',
    ]);
    expect(rig.run()).toMatchObject({ order: ['start', 'f', 'w', 'w#2'], usage: { node_executions: 4 } });
  });

  it('records where the item returned to', () => {
    const rig = new Rig(simple());
    rig.finish('w');
    expect(rig.events).toContainEqual({ type: 'token_ended', lane: 1, target: 'f', how: 'returned' });
    expect(rig.events).toContainEqual({ type: 'iteration_ended', key: 'f', index: 0, status: 'returned', value: 'a' });
  });

  it('keeps the items apart and in order when they return out of order', () => {
    const rig = new Rig(simple({ max_parallel_iterations: 2 }));
    rig.finish('w#2');
    rig.finish('w');
    expect(rig.view().outputs).toMatchObject({ f: { results: ['a', 'b'] } });
  });

  it('takes either of two conditional returns', () => {
    const rig = new Rig({
      nodes: [start, each('f'), when('c', 'loop.is_first'), step('w')],
      edges: ['start -> f', 'f.loop -> c', 'c.case:y -> w', 'w -> f', 'c.else -> f'],
    });
    expect(rig.run()).toMatchObject({ status: 'completed', order: ['start', 'f', 'c', 'w', 'c#2'] });
  });

  it('gives an inner body its own item, and the outer item back afterwards', () => {
    const { steps } = new Rig(nested).run();
    expect(steps.filter(({ type }) => type === 'step').map(({ output }: any) => output.seen)).toEqual([
      [1, 1, 'a'],
      [2, 2, 'a'],
      ['a', 'a', 0],
      [1, 1, 'b'],
      [2, 2, 'b'],
      ['b', 'b', 1],
    ]);
  });

  it('fails closed if a plan that was never validated returns past its owner', () => {
    const bundle = compile(nested);
    bundle.plans[bundle.entry]!.nodes.find(({ id }) => id === 'w')!.edges.success = ['outer'];
    const run = new Rig({}, { bundle }).run();
    expect(run).toMatchObject({ status: 'failed', error: { code: 'region_conflict', node: 'outer' } });
    expect(run.order).toEqual(['start', 'outer', 'inner', 'w']);
  });
});

describe('activations', () => {
  const twice = {
    state: { passes: { reducer: 'add' } },
    nodes: [
      start,
      each('f', { collect: 'w' }),
      step('w', { before: "{{ w | default('nothing') }}" }),
      set('count', { passes: '1' }),
      when('again', 'run.vars.passes < 2'),
    ],
    edges: [
      'start -> f',
      'f.loop -> w',
      'w -> f',
      'f.done -> count',
      'count -> again',
      'again.case:y -> f',
      'again.else -> END',
    ],
  };

  it('are fresh on each entry, and show no item the steps of an earlier one', () => {
    const { by } = new Rig(twice).run();
    const output = { iterations: 2, results: [{ before: 'nothing' }, { before: 'nothing' }] };
    expect([by.f!.output, by['f#2']!.output]).toMatchObject([output, output]);
    expect(by['w#3']).toMatchObject({ within: 'f#2', iteration_path: [0] });
  });

  it('take no result that was meant for a closed one', () => {
    const rig = new Rig(twice);
    rig.finish('w');
    rig.finish('w#2');
    expect(rig.feed({ type: 'attempt_ended', key: 'w', attempt: 1, output: 'late' })).toEqual([]);
    expect(rig.calling).toEqual(['w#3']);
  });

  it('keep their identity and their item across a restart in the middle of an approval', () => {
    const rig = new Rig({
      nodes: [
        start,
        each('f'),
        { id: 'ask', type: 'approval', prompt: '{{ loop.item }}?' },
        step('w', { v: '{{ loop.item }}' }),
      ],
      edges: ['start -> f', 'f.loop -> ask', 'ask.approved -> w', 'w -> f'],
    });
    rig.answer('ask');
    rig.finish('w');
    rig.crash().answer('ask#2');
    expect(rig.run().by['w#2']).toMatchObject({ within: 'f', iteration_path: [1], output: { v: 'b' } });
  });

  it('are child machines that are spawned on entry and stopped on closing', () => {
    let run: any;
    const rig = new Rig(nested, { inspect: ({ actorRef }) => (run ??= actorRef) });
    const machines = (actor: any): string[] =>
      Object.entries<any>(actor.getSnapshot().children).flatMap(([id, child]) => [
        ...(id.startsWith('activation') ? [`${id}: ${child.getSnapshot().value}`] : []),
        ...machines(child),
      ]);
    expect(machines(run)).toEqual(['activation outer: admitting', 'activation inner: admitting']);
    rig.finish('w');
    rig.finish('w#2');
    expect(machines(run)).toEqual(['activation outer: admitting']);
  });

  it('can be open in their thousands', () => {
    const rig = new Rig({
      max_total_node_executions: 10_000,
      max_parallelism: 1000,
      nodes: [
        start,
        {
          id: 'outer',
          type: 'foreach',
          items_expr: 'range(600) | list',
          max_parallel_iterations: 600,
          collect: 'inner.results[0]',
        },
        each('inner', { items: [1], collect: 'w.v' }),
        step('w', { v: '{{ loops.outer.index }}' }),
      ],
      edges: ['start -> outer', 'outer.loop -> inner', 'inner.loop -> w', 'w -> inner', 'inner.done -> outer'],
      outputs: { all: 'outer.results == range(600) | list' },
    });
    expect(rig.run().outputs).toEqual({ all: true });
  });
});

describe('on_item_error', () => {
  const failFirst = (more: object) => {
    const rig = new Rig(simple(more));
    rig.finish('w', thrown());
    return rig.run();
  };

  it('fails the frame by default', () => {
    expect(failFirst({}).error).toEqual({
      code: 'step_error',
      message: 'boom',
      node: 'w',
      key: 'w',
      failed_iterations: [0],
    });
  });

  it('skips', () => {
    expect(failFirst({ on_item_error: 'skip' }).by.f).toMatchObject({
      outcome: 'completed_with_errors',
      output: { results: ['b'], errors: [] },
    });
  });

  it('collects', () => {
    const errors = [{ index: 0, item: 'a', node: 'w', code: 'step_error', message: 'boom' }];
    expect(failFirst({ on_item_error: 'collect' }).by.f!.output).toMatchObject({ results: ['b'], errors });
  });
});
