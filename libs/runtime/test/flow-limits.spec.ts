import { digest } from '#libs/runtime';
import { start } from '../../engine/test/rig.js';
import { World, type Process } from './world.js';

const asks = (limit: number, more = {}) => ({
  name: 'asks',
  nodes: [start, { id: 'ask', type: 'approval', prompt: '?' }],
  edges: ['start -> ask'],
  concurrency: { limit, ...more },
});

let world: World;
let process: Process;
beforeEach(() => {
  world = new World();
  process = world.boot();
});

const statuses = async (ids: string) =>
  (await Promise.all([...ids].map(async (id) => (await process.show(id)).status))).join(' ');

it.each([
  [5, 'waiting waiting waiting waiting'],
  [3, 'waiting waiting waiting queued'],
  [2, 'waiting waiting queued queued'],
])('admits the queue before the run that raises the limit to %d', async (limit, expected) => {
  for (const id of 'abc') await process.start(id, asks(1));
  await process.start('d', asks(limit));
  expect(await statuses('abcd')).toBe(expected);
});

it('admits the queue even if the run that raises the limit is skipped', async () => {
  for (const id of 'ab') await process.start(id, asks(1));
  await expect(process.start('c', asks(2, { on_limit: 'skip' }))).rejects.toMatchObject({
    message: expect.stringContaining('limit of 2'),
  });
  expect(await statuses('ab')).toBe('waiting waiting');
});

it.each([
  [1, 2, 'waiting waiting'],
  [2, 1, 'waiting queued'],
])('keeps the new limit for a retry of a run that had %d, when it is now %d', async (old, now, expected) => {
  await process.start('a', asks(old));
  await process.settle(process.runtime.cancel('a'));
  await process.start('b', asks(now));
  await world.boot().runtime.retry('a', { id: 'c' });
  expect(await statuses('bc')).toBe(expected);
});

it('takes the limit of a retry on a changed flow', async () => {
  for (const id of 'abc') await process.start(id, asks(1));
  await process.settle(process.runtime.cancel('c'));
  await process.runtime.retry('c', { id: 'd', flow: () => ({ bundle: process.compile(asks(3)) }) });
  expect(await statuses('abd')).toBe('waiting waiting waiting');
});

it("raises a subflow's limit when a parent is started with the new one", async () => {
  const parent = { nodes: [start, { id: 'sub', type: 'subflow', flow: 'asks' }], edges: ['start -> sub'] };
  for (const id of 'ab') await process.start(id, parent, { asks: asks(1) });
  await world.quiet();
  await process.start('c', parent, { asks: asks(3) });
  await world.quiet();
  const waiting = await Promise.all([...'abc'].map(async (id) => (await process.show(id)).waiting.length));
  expect(waiting).toEqual([1, 1, 1]);
});

it('folds a gate of format 1 to what its runs were told, and then admits the run that it left behind', async () => {
  const stream = `gate-${digest('["asks",""]')}`;
  const entered = (run: string, limit: number) => ({ type: 'gate_entered', run, limit, queues: true });
  const events = [entered('a', 1), entered('b', 1), entered('c', 5), { type: 'waiters_stirred' }];
  await world.store.append({ stream, expected: 0, id: 'old', version: 1, events });
  const notified: string[] = [];
  world.watch(world.boot(), (name) => name.startsWith('inbox-') && notified.push(name));
  const gate = process.runtime.admission.gate(stream);
  await gate.recover();
  expect([[...gate.inside], [...gate.queue], notified]).toEqual([['a', 'c'], ['b'], []]);
  expect(await gate.enter({ run: 'd' }, true, { limit: 1, revision: 0 })).toBe('inside');
  expect([[...gate.inside], notified]).toEqual([['a', 'c', 'b', 'd'], ['inbox-b']]);
});
