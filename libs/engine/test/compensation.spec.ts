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
  expect([undone(caught), undone(poor), poor.view().status]).toEqual([[], [], 'halted']);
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
  expect(rig.calls).toMatchObject([{ key: 'a:undo', params: { was: 'old 7' }, idempotencyKey: 'seed:a:undo' }]);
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
