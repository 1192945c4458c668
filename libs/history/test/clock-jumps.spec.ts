import { openSqliteHistory } from '#libs/history';
import { Dispatcher } from '#libs/runtime';
import { start, step } from '../../engine/test/rig.js';
import { World, type Process } from '../../runtime/test/world.js';

const DAY = 86_400_000;
const one = (node: object, more = {}) => ({ nodes: [start, { id: 'n', ...node }], edges: ['start -> n'], ...more });
const wait = (duration: number) => one({ type: 'wait', duration });

let world: World;
let process: Process;
let tick: () => Promise<void>;
/** How far the clock is from the world's true time. */
let off: number;

beforeEach(() => {
  world = new World();
  off = 0;
  const { setAlarm } = world.clock;
  world.clock.now = () => world.now + off;
  world.clock.setAlarm = (at, holds, ring) => setAlarm(Math.min(at - off, world.now + 30_000), holds, ring);
});

function serve(options = {}) {
  process = world.boot({ serves: true, ...options });
  const onError = (error: Error) => process.errors.push(error);
  const history = openSqliteHistory(undefined, world.store);
  const dispatcher = new Dispatcher(history.workIndex(), {
    runtimeOf: () => process.runtime,
    clock: world.clock,
    onError,
  });
  tick = () => dispatcher.tick().then(() => world.quiet());
}

async function pass(seconds: number, each = 10) {
  for (let left = seconds; left > 0; left -= each) {
    await tick();
    await world.pass(each * 1000);
  }
  await tick();
}

async function begin(flow: object) {
  await process.start('r', flow, { child: wait(100) });
  await world.quiet();
}

const hasEnded = async () => (await process.show('r')).ended_at !== null;

const TIMERS = {
  'a wait': wait(100),
  'a wait in a child': one({ type: 'subflow', flow: 'child' }),
  'a retry pause': one(step('n', { flaky: true }, { retry: { attempts: 2, delay_seconds: 100, jitter: 0 } })),
  'an approval': one({ type: 'approval', prompt: '?', timeout_seconds: 100 }),
  'an event wait': one({ type: 'wait_event', event: 'e', correlation: 'c', timeout_seconds: 100 }),
  max_ms: one({ type: 'approval', prompt: '?' }, { max_ms: 100_000 }),
  'a loop delay': {
    nodes: [
      start,
      { id: 'l', type: 'loop', loop_mode: 'count', count: 2, delay_seconds: 100 },
      step('a'),
      { id: 'e', type: 'loop_end', loop_ref: 'l' },
    ],
    edges: ['start -> l', 'l.iterate -> a -> e'],
  },
};

describe.each(['in memory', 'asleep', 'after a crash'])('begun while the clock was a day ahead, %s', (how) => {
  it.each(Object.entries(TIMERS))('%s takes its time and no more', async (_, flow) => {
    off = DAY;
    serve(how === 'asleep' ? { sleepy: true } : {});
    await begin(flow);
    off = 0;
    if (how === 'after a crash') {
      process.kill();
      serve();
    }
    await pass(90, 30);
    expect(await hasEnded()).toBe(false);
    await pass(60, 30);
    expect([await hasEnded(), process.errors]).toEqual([true, []]);
  });
});

it('finds a run that was released just as the clock came back', async () => {
  off = DAY;
  serve();
  await begin(wait(100));
  off = 0;
  await process.runtime.close();
  serve();
  await pass(100);
  expect((await process.show('r')).by.n!.output).toMatchObject({ wait_ms: 100_000 });
});

it('leaves alone a timer from before the jump', async () => {
  serve();
  await begin(wait(3 * 86_400));
  off = DAY;
  process.runtime.hosted('r')!.tellTime();
  await world.quiet();
  off = 0;
  await pass(3 * 86_400 - 21_600, 21_600);
  expect(await hasEnded()).toBe(false);
  await pass(21_600, 21_600);
  expect(await hasEnded()).toBe(true);
});

it('ends a timer that is longer than the jump on time', async () => {
  off = DAY;
  serve({ sleepy: true });
  await begin(wait(3 * 86_400));
  off = 0;
  await pass(3 * 86_400, 21_600);
  expect(await hasEnded()).toBe(true);
});

it.each([
  ['a small step back', -20_000],
  ['a clock that is a day behind for a while', -DAY],
])('shortens no wait for %s', async (_, step) => {
  serve();
  await begin(one({ type: 'wait', duration: 100 }, { max_ms: 150_000 }));
  off = step;
  process.runtime.hosted('r')!.tellTime();
  await pass(40);
  off = 0;
  await pass(50);
  expect(await hasEnded()).toBe(false);
  await pass(40);
  expect((await process.show('r')).status).toBe('completed');
});

it('tries a run again that it could not read while the clock was ahead', async () => {
  serve();
  await begin(wait(1));
  process.kill();
  off = DAY;
  serve();
  jest.spyOn(process.runtime.host, 'resume').mockRejectedValueOnce(new Error('unreadable'));
  await tick();
  off = 0;
  await pass(10);
  expect([process.errors.length, await hasEnded()]).toEqual([1, true]);
});
