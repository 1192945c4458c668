import { start, step } from '../../engine/test/rig.js';
import { World } from './world.js';

const IDS = ['a', 'b', 'c'];
const flow = { nodes: [start, step('slow', { hangs: true }, { timeout_seconds: 3600 })], edges: ['start -> slow'] };

beforeEach(() => void jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick', 'queueMicrotask', 'performance'] }));
afterEach(() => jest.useRealTimers());

it('calls the slow suspects of two crashes together after a while, and those of three one at a time', async () => {
  const world = new World();
  let process = world.boot();
  for (const id of IDS) await process.start(id, flow);
  const callsAfterCrash = async () => {
    await world.quiet();
    process.kill();
    jest.clearAllTimers();
    world.calls.length = 0;
    process = world.boot();
    for (const id of IDS) await process.runtime.resume(id);
    await world.quiet();
    const atOnce = world.calls.length;
    jest.advanceTimersByTime(60_000);
    await world.quiet();
    return [atOnce, world.calls.length];
  };
  expect([await callsAfterCrash(), await callsAfterCrash(), await callsAfterCrash()]).toEqual([
    [3, 3],
    [1, 3],
    [1, 1],
  ]);
});
