import { Rig, set, start, step, thrown } from './rig.js';

const undoable = (id: string, params: object = {}) => step(id, {}, { compensate: { handler: 'work', params } });
const undone = (rig: Rig) => rig.run().order.filter((key) => key.endsWith(':undo'));
const chain = (more: object = {}, edges: string[] = []) =>
  new Rig({
    nodes: [start, undoable('a'), undoable('b'), step('c')],
    edges: ['start -> a', 'a -> b', 'b -> c', ...edges],
    ...more,
  });
const atC = (rig: Rig) => (rig.finish('a'), rig.finish('b'), rig);

it('compensates one at a time, and the run is running until that is over', () => {
  const rig = atC(chain());
  rig.finish('c', thrown());
  expect([rig.view().status, rig.calling]).toEqual(['running', ['b:undo']]);
  expect(rig.run()).toMatchObject({ status: 'failed', usage: { node_executions: 4 } });
});

it('compensates on cancel, on max_ms and on an output that fails', () => {
  const cancelled = atC(chain());
  cancelled.feed({ type: 'cancel_requested' });
  const late = atC(chain({ max_ms: 100 }));
  late.tick(100);
  const rigs = [cancelled, late, chain({ outputs: { x: 'c.missing' } })];
  expect(rigs.map(undone)).toEqual(Array(3).fill(['b:undo', 'a:undo']));
  expect(rigs.map((rig) => rig.view().status)).toEqual(['cancelled', 'halted', 'failed']);
});

it('compensates nothing when an edge takes the failure, or the run halts for credits', () => {
  const caught = atC(chain({}, ['c.failure -> END']));
  caught.finish('c', thrown());
  const poor = chain({ max_credits: 1 });
  poor.feed({ type: 'credits_charged', key: 'a', credits: 1 });
  expect([undone(caught), undone(poor)]).toEqual([[], []]);
  expect(poor.view()).toMatchObject({ status: 'halted', uncompensated: ['a'] });
});

it('takes the steps of parallel iterations in the reverse of the order in which they succeeded', () => {
  const rig = new Rig({
    nodes: [
      start,
      { id: 'f', type: 'foreach', items: [1, 2], max_parallel_iterations: 2 },
      undoable('a'),
      undoable('b'),
      step('c', { throws: true }),
    ],
    edges: ['start -> f', 'f.loop -> a', 'a -> b', 'b -> f', 'f.done -> c'],
  });
  for (const key of ['a', 'a#2', 'b#2', 'b']) rig.finish(key);
  expect(undone(rig)).toEqual(['b:undo', 'b#2:undo', 'a#2:undo', 'a:undo']);
  expect(rig.view().by['a#2:undo']).toMatchObject({ node: 'a', iteration_path: [1] });
});

it('lets an iteration finish compensating when the run is cancelled meanwhile', () => {
  const rig = new Rig({
    nodes: [start, undoable('first'), { id: 'f', type: 'foreach', items: [1] }, undoable('a'), step('b')],
    edges: ['start -> first', 'first -> f', 'f.loop -> a', 'a -> b', 'b -> f'],
  });
  rig.finish('first');
  rig.finish('a');
  rig.finish('b', thrown());
  rig.feed({ type: 'cancel_requested' });
  expect(rig.calling).toEqual(['a:undo']);
  expect(undone(rig)).toEqual(['a:undo', 'first:undo']);
});

it('sees what the step saw and its output, whatever another branch wrote since', () => {
  const rig = new Rig({
    state: { region: { initial: 'old' } },
    nodes: [
      start,
      { id: 'split', type: 'fork' },
      undoable('a', { was: '{{ run.vars.region }} {{ a.id }}' }),
      step('b'),
      set('move', { region: "'new'" }),
    ],
    edges: ['start -> split', 'split -> a', 'split -> b', 'b -> move'],
    outputs: { x: 'b.missing' },
  });
  rig.finish('b');
  rig.crash().finish('a', { output: { id: 7 } });
  expect(rig.calls).toMatchObject([
    { key: 'a:undo', params: { was: 'old 7' }, idempotencyKey: 'seed.a:undo', undoes: 'seed.a' },
  ]);
});

it('lists a step whose compensation cannot be evaluated, and goes on', () => {
  const rig = new Rig({
    nodes: [start, undoable('a'), undoable('b', { v: '{{ b.missing }}' }), step('c', { throws: true })],
    edges: ['start -> a', 'a -> b', 'b -> c'],
  });
  expect(rig.run()).toMatchObject({
    uncompensated: ['b'],
    by: { 'b:undo': { status: 'failed' }, 'a:undo': { status: 'succeeded' } },
  });
});

describe('a step with compensate', () => {
  const timeout = { error: { code: 'step_timeout', message: 'late' } };
  const beside = (charge: object = {}, join: object = { on_failure: 'fail_fast' }, more: object = {}) =>
    new Rig({
      nodes: [
        start,
        { id: 'split', type: 'fork' },
        { ...undoable('charge', { id: '{{ charge.id | default(none) }}' }), ...charge },
        step('other'),
        { id: 'meet', type: 'join', fork_ref: 'split', ...join },
        step('after'),
      ],
      edges: ['start -> split', 'split -> charge -> meet', 'split -> other -> meet', 'meet -> after'],
      ...more,
    });
  const race = (charge?: object) => beside(charge, { mode: 'any' });
  const ifUnsure = {
    compensate: { handler: 'work', params: { id: '{{ charge.id | default(none) }}' }, if_unsure: true },
  };

  it('finishes when a failure elsewhere cancels its branch, and is undone with its frame', () => {
    const rig = beside();
    rig.finish('other', thrown());
    expect(rig.calls).toMatchObject([{ key: 'charge', stage: 'finishing' }]);
    rig.finish('charge', { output: { id: 7 } });
    expect(rig.calls).toMatchObject([{ key: 'charge:undo', params: { id: 7 } }]);
    expect(rig.run()).toMatchObject({ status: 'failed', uncompensated: [], by: { charge: { status: 'succeeded' } } });
  });

  it('gets no further attempt there', () => {
    const rig = beside({ retry: { attempts: 3 } });
    rig.finish('other', thrown());
    rig.finish('charge', thrown());
    expect(rig.view()).toMatchObject({ error: { key: 'other' }, uncompensated: [], by: { charge: { attempts: 1 } } });
  });

  it('is signalled and awaited on a cancel and on max_ms, also when the run was failing already', () => {
    const [cancelled, late, failing] = [beside(), beside({}, {}, { max_ms: 50 }), beside()];
    failing.finish('other', thrown());
    for (const rig of [cancelled, failing]) rig.feed({ type: 'cancel_requested' });
    late.tick(50);
    for (const rig of [cancelled, late, failing]) {
      expect(rig.calls).toMatchObject([{ key: 'charge', stage: 'aborting' }]);
      expect(undone(rig)).toEqual(['charge:undo']);
    }
  });

  it.each([
    ['times out', (rig: Rig) => rig.finish('charge', timeout)],
    ['says so', (rig: Rig) => rig.finish('charge', { ...thrown(), unsure: true })],
    ['is interrupted', (rig: Rig) => rig.crash().finish('charge', thrown())],
  ])('is unsure once an attempt %s, although a later one fails for certain', (_, spoil) => {
    const ends = [{}, ifUnsure].map((more) => {
      const rig = beside({ retry: { attempts: 2 }, ...more });
      spoil(rig);
      rig.tick(2000);
      rig.finish('charge', thrown());
      const calls = rig.calls.map(({ params, undoes }) => ({ params, undoes }));
      return [calls, rig.run().uncompensated];
    });
    expect(ends).toEqual([
      [[], ['charge']],
      [[{ params: { id: null }, undoes: 'seed.charge' }], []],
    ]);
  });

  it('is not unsure if it was dropped before it was called, and is if a crash came in between', () => {
    const listed = [beside(), beside().crash()].map((rig) => {
      rig.feed({ type: 'cancel_requested' });
      rig.feed({ type: 'attempt_dropped', key: 'charge', attempt: 1 });
      return rig.view().uncompensated;
    });
    expect(listed).toEqual([[], ['charge']]);
  });

  it.each([{}, ifUnsure])('is listed, and not undone, if it is unsure and the run completes', (more) => {
    const rig = beside(more, { on_failure: 'ignore_failures' });
    rig.finish('charge', timeout);
    expect(rig.view().uncompensated).toEqual([]);
    expect(undone(rig.crash({ snapshot: true }))).toEqual([]);
    expect(rig.view()).toMatchObject({ status: 'completed', uncompensated: ['charge'] });
  });

  it('holds up the end of the run and not the join when it loses a race, and is undone at once', () => {
    const rig = race();
    rig.finish('other');
    expect(rig.calling).toEqual(['charge', 'after']);
    rig.finish('after');
    expect(rig.crash({ snapshot: true }).view().status).toBe('running');
    rig.finish('charge');
    expect(rig.calling).toEqual(['charge:undo']);
    expect(rig.run()).toMatchObject({ status: 'completed', uncompensated: [] });
  });

  it('is undone if it succeeds together with the winner, and stands if it wins', () => {
    const [lost, won] = [race(), race()];
    lost.feed({ type: 'attempt_ended', key: 'other', attempt: 1, more: true });
    lost.finish('charge');
    won.finish('charge');
    expect([undone(lost), undone(won)]).toEqual([['charge:undo'], []]);
  });

  it('is listed, or undone if it asks, when it ends unsure after losing a race', () => {
    const ends = [race(), race(ifUnsure)].map((rig) => {
      rig.finish('other');
      rig.finish('charge', timeout);
      return [undone(rig), rig.view().uncompensated];
    });
    expect(ends).toEqual([
      [[], ['charge']],
      [['charge:undo'], []],
    ]);
  });
});

describe('a branch that loses a race', () => {
  const race = (rest: object[], edges: string[]) =>
    new Rig({
      nodes: [
        start,
        undoable('before'),
        { id: 'split', type: 'fork' },
        undoable('hold'),
        undoable('wins'),
        { id: 'meet', type: 'join', fork_ref: 'split', mode: 'any' },
        step('after'),
        ...rest,
      ],
      edges: ['start -> before -> split', 'split -> hold', 'split -> wins -> meet -> after', ...edges],
    });
  const held = (rig: Rig) => (rig.finish('before'), rig.finish('hold'), rig);

  it('has its earlier steps undone, beside what follows the join', () => {
    const rig = held(race([step('slow')], ['hold -> slow -> meet']));
    rig.crash({ snapshot: true }).finish('wins');
    expect(rig.calling.sort()).toEqual(['after', 'hold:undo']);
    expect(undone(rig)).toEqual(['hold:undo']);
    expect(rig.view()).toMatchObject({ status: 'completed', uncompensated: [] });
  });

  it('has them undone if it had failed', () => {
    const rig = held(race([step('slow')], ['hold -> slow -> meet']));
    rig.finish('slow', thrown());
    expect(undone(rig)).toEqual(['hold:undo']);
  });

  it('has them undone after the steps that it had in flight, in its loops too', () => {
    const loop = { id: 'f', type: 'foreach', items: [1, 2] };
    const rig = held(race([loop, undoable('add')], ['hold -> f', 'f.loop -> add -> f', 'f.done -> meet']));
    rig.finish('add');
    rig.finish('wins');
    expect(rig.calling.sort()).toEqual(['add#2', 'after']);
    expect(undone(rig.crash({ snapshot: true }))).toEqual(['add#2:undo', 'add:undo', 'hold:undo']);
  });
});
