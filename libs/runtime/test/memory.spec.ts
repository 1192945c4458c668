import { setImmediate as turn } from 'node:timers/promises';
import { RunMemory } from '#libs/runtime';
import { start, step } from '../../engine/test/rig.js';
import { World, type Process } from './world.js';

const MB = 1_000_000;
const ask = { id: 'ask', type: 'approval', prompt: '?' };
const waits = { nodes: [start, step('a', {}, { handler: 'page' }), ask], edges: ['start -> a -> ask'] };
const works = {
  nodes: [start, step('a', {}, { handler: 'page' }), step('b', {}, { handler: 'held' })],
  edges: ['start -> a -> b'],
};
const ids = (count: number) => Array.from({ length: count }, (_, index) => `r${index}`);

let world: World;
let held: (() => void)[];
function boot(memory: RunMemory, size = MB, serves = true): Process {
  const handlers = { page: () => 'x'.repeat(size), held: () => new Promise<void>((resolve) => held.push(resolve)) };
  return world.boot({ serves, memory, handlers });
}
const inMemory = ({ runtime }: Process) => runtime.host.runs.all().map(({ id }) => id);

beforeEach(() => void ([world, held] = [new World(), []]));
afterEach(() => {
  jest.useRealTimers();
  for (const finish of held) finish();
});

it('keeps idle runs by their size and not their number, and lets the oldest go first', async () => {
  const [large, small] = [boot(new RunMemory({ bytes: 40 * MB })), boot(new RunMemory({ bytes: 40 * MB }), 10)];
  for (const id of ids(10)) await large.settle(large.start(id, waits));
  for (const id of ids(100)) await small.settle(small.start(`small-${id}`, waits));
  await world.quiet();
  expect([inMemory(large), inMemory(small).length]).toEqual([['r6', 'r7', 'r8', 'r9'], 100]);
  expect((await large.settle(large.approve('r0', 'ask'))).status).toBe('completed');
});

it('counts nothing once every run has left', async () => {
  const memory = new RunMemory();
  const process = boot(memory);
  await process.settle(
    process.start(
      'r',
      { nodes: [start, { id: 's', type: 'subflow', flow: 'c' }], edges: ['start -> s'] },
      { c: waits },
    ),
  );
  expect(memory.bytesHeld).toBeGreaterThan(MB);
  await process.runtime.close();
  expect(memory.bytesHeld).toBe(0);
});

it('puts a run to sleep once it has been idle for half a minute', async () => {
  jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick', 'queueMicrotask', 'performance'] });
  const process = boot(new RunMemory());
  await process.settle(process.start('r', waits));
  const after = async (ms: number) => {
    jest.advanceTimersByTime(ms);
    await world.quiet();
    return inMemory(process);
  };
  expect([await after(24_000), await after(7000)]).toEqual([['r'], []]);
});

it('recovers no more runs at once than fit, and the rest as those end', async () => {
  const first = boot(new RunMemory());
  for (const id of ids(20)) await first.start(id, works);
  await world.quiet();
  await first.runtime.close();
  held = [];

  const process = boot(new RunMemory({ bytes: 20 * MB }));
  for (const id of ids(20)) process.runtime.host.waker.wake(id);
  const waves = [];
  for (await world.quiet(); held.length > 0; await world.quiet()) {
    waves.push(held.length);
    expect(await process.runtime.watchRun('r19', { read: ({ start }) => start.id })).toBe('r19');
    for (const finish of held.splice(0)) finish();
  }
  expect(Math.max(...waves)).toBeLessThanOrEqual(6);
  expect(waves.reduce((sum, count) => sum + count)).toBe(20);
});

it('begins only a few calls with large results in each turn, and holds none back for long', async () => {
  const page = () => new Promise<void>((resolve) => held.push(resolve));
  const process = world.boot({ memory: new RunMemory({ bytes: 70 * MB }), handlers: { page } });
  await Promise.all(ids(20).map((id) => process.start(id, waits)));
  const counts = [held.length];
  for (; held.length < 20; counts.push(held.length)) await turn();
  expect(Math.max(...counts.map((count, index) => count - (counts[index - 1] ?? 0)))).toBe(2);
});

it('wakes other runs while one that is larger than the budget is at work', async () => {
  const process = boot(new RunMemory({ bytes: MB, idleRuns: 0 }));
  await process.start('asks', waits);
  await process.start('vast', works);
  await world.quiet();
  expect(inMemory(process)).toEqual(['vast']);
  expect((await process.settle(process.approve('asks', 'ask'))).status).toBe('completed');
});

it('wakes a run although watched runs that only wait have used up the budget', async () => {
  const process = boot(new RunMemory({ bytes: 10 * MB }), MB, false);
  await process.start('asleep', waits);
  for (const id of ids(6))
    void process.runtime.watchRun(await process.start(id, waits), { until: 'end', read: () => {} });
  await world.quiet();
  expect(inMemory(process)).toEqual(ids(6));
  expect((await process.settle(process.approve('asleep', 'ask'))).status).toBe('completed');
});

it.each([
  ['a server lets a watched run sleep', true, []],
  ['a library keeps a watched run', false, ['r']],
])('%s, and the watcher sees its end', async (_, serves, kept) => {
  const process = boot(new RunMemory({ idleRuns: 0 }), 10, serves);
  const ended = process.runtime.watchRun(await process.start('r', waits), {
    until: 'end',
    read: ({ ending }) => ending,
  });
  await world.quiet();
  expect(inMemory(process)).toEqual(kept);
  await boot(new RunMemory(), 10, false).approve('r', 'ask');
  expect(await ended).toMatchObject({ status: 'completed' });
});

it('drops the alarm of a sleeping run that another process has ended', async () => {
  const process = world.boot({ sleepy: true });
  await process.start('r', { nodes: [start, { id: 'nap', type: 'wait', duration: 3600 }], edges: ['start -> nap'] });
  await world.quiet();
  const other = world.boot();
  await other.settle(other.runtime.cancel('r'));
  await new Promise((resolve) => setTimeout(resolve, 250));
  expect(await world.pass()).toBe(false);
});

it('takes no run on to watch it by its id, and gives the run as it stands when the time is up', async () => {
  const first = boot(new RunMemory({ idleRuns: 0 }));
  await first.start('r', waits);
  await world.quiet();
  const { appends } = world;
  const { runtime } = world.boot({ serves: true });
  const isWaiting = await runtime.watchRun('r', { until: 'end', timeoutMs: 20, read: (state) => state.isWaiting });
  expect([isWaiting, world.appends]).toEqual([true, appends]);
  await expect(runtime.watchRun('none', { read: Boolean })).rejects.toMatchObject({ code: 'unknown_run' });
});
