import { start, step } from '../../engine/test/rig.js';
import { assigned, World, type Process } from './world.js';

const slow = (id: string) => step(id, {}, { handler: 'slow', on_interrupt: 'fail' });
const twoSteps = { nodes: [start, slow('a'), slow('b')], edges: ['start -> a -> b'] };
const parent = { nodes: [start, { id: 'sub', type: 'subflow', flow: 'child' }], edges: ['start -> sub'] };

let world: World;
let calls: { by: string; key: string; signal: AbortSignal; finish: () => void }[];
let holder: string;
const members: string[] = [];

function boot(name: string, isClustered = true): Process {
  const slow = (_: unknown, { key, signal }: any) =>
    new Promise((resolve) => calls.push({ by: name, key, signal, finish: () => resolve(name) }));
  const assignment = isClustered ? assigned(() => holder === name, members) : undefined;
  const process = world.boot({ serves: true, handlers: { slow }, assignment });
  members.push(process.presence.enter());
  return process;
}

const called = () => calls.map(({ by, key }) => `${by} ${key}`);
async function finish(index: number) {
  calls[index]!.finish();
  await world.quiet();
}

beforeEach(() => {
  [world, calls, holder] = [new World(), [], 'old'];
  members.length = 0;
});

describe.each([
  ['a run', twoSteps],
  ['a child', parent],
])('the steps of %s', (_, flow) => {
  let old: Process;
  async function begin(isClustered: boolean) {
    old = boot('old', isClustered);
    await old.start('r', flow, { child: twoSteps });
    await world.quiet();
  }

  it('finish on the server that has lost the run, and the next begins on the new one', async () => {
    await begin(true);
    const heir = boot('new');
    holder = 'new';
    old.runtime.host.reassign();
    const ended = heir.runtime.watchRun(await heir.runtime.resume('r'), { until: 'end', read: ({ ending }) => ending });
    await world.quiet();
    expect([called(), calls[0]!.signal.aborted]).toEqual([['old a'], false]);
    await finish(0);
    expect([called(), old.runtime.host.runs.size]).toEqual([['old a', 'new b'], 0]);
    await finish(1);
    expect(await ended).toMatchObject({ status: 'completed' });
  });

  it('finish within the grace of a stop, and the next begins after the restart', async () => {
    await begin(false);
    const closed = old.runtime.close(60_000);
    await finish(0);
    expect([await closed, called()]).toEqual([0, ['old a']]);
    await boot('new', false).runtime.resume('r');
    await world.quiet();
    await finish(1);
    expect([called(), (await world.boot().show('r')).status]).toEqual([['old a', 'new b'], 'completed']);
  });

  it('are aborted when the grace is over', async () => {
    await begin(false);
    expect([await old.runtime.close(10), calls[0]!.signal.aborted]).toEqual([1, true]);
  });

  it('can be cancelled while they are being handed over', async () => {
    await begin(true);
    const heir = boot('new');
    holder = 'new';
    old.runtime.host.reassign();
    const run = await heir.runtime.cancel('r');
    expect(await heir.runtime.watchRun(run, { until: 'end', read: ({ ending }) => ending })).toEqual({
      status: 'cancelled',
    });
    expect([called(), calls[0]!.signal.aborted]).toEqual([['old a'], true]);
  });
});

it('begins the steps that it held back when a run comes back before it has been handed over', async () => {
  const old = boot('old');
  const fork = { id: 'f', type: 'fork' };
  await old.start('r', { nodes: [...twoSteps.nodes, fork, slow('c')], edges: ['start -> f -> a -> b', 'f -> c'] });
  await world.quiet();
  holder = 'new';
  old.runtime.host.reassign();
  await finish(0);
  expect(called()).toEqual(['old a', 'old c']);
  holder = 'old';
  old.runtime.host.reassign();
  await finish(1);
  await finish(2);
  expect([called(), (await old.show('r')).status]).toEqual([['old a', 'old c', 'old b'], 'completed']);
});

it("answers a library's watchers of the runs that it releases while it waits for another's step", async () => {
  const slow = () => new Promise((resolve) => calls.push({ finish: resolve } as never));
  const { runtime } = world.boot({ handlers: { slow } });
  const flow = () => world.boot({ handlers: { slow } }).compile(twoSteps);
  const [, own] = [await runtime.start(flow, { id: 'awaited' }), await runtime.start(flow, { id: 'own' })];
  const watched = runtime.watchRun(own, { until: 'end', read: ({ owner }) => owner });
  const closed = runtime.close(60_000, (id) => id === 'awaited');
  await watched;
  await finish(0);
  expect(await closed).toBe(0);
});

it('interrupts no child for a parent that was released while it was still opening the child', async () => {
  const first = boot('first', false);
  await first.start('r', parent, { child: twoSteps });
  await world.quiet();
  const closed = first.runtime.close(60_000);
  await finish(0);
  await closed;

  const { runtime } = boot('second', false);
  let goOn!: () => void;
  const held = new Promise<void>((resolve) => (goOn = resolve));
  const startOf = runtime.reader.startOf.bind(runtime.reader);
  let isFirst = true;
  jest.spyOn(runtime.reader, 'startOf').mockImplementation(async (id) => {
    if (id === 'r~sub' && isFirst) {
      isFirst = false;
      await held;
    }
    return startOf(id);
  });
  await (await runtime.resume('r')).release();
  await runtime.resume('r');
  await world.quiet();
  goOn();
  await world.quiet();
  expect([called(), calls[1]!.signal.aborted]).toEqual([['first a', 'second b'], false]);
  await finish(1);
});

it('hands over a waiting run as asleep, so that its new server need not load it', async () => {
  const old = boot('old');
  await old.start('r', { nodes: [start, { id: 'ask', type: 'approval', prompt: '?' }], edges: ['start -> ask'] });
  holder = 'new';
  old.runtime.host.reassign();
  await world.quiet();
  const events = [];
  for await (const event of old.runtime.reader.events('r')) events.push(event);
  expect(events.at(-1)).toMatchObject({ type: 'run_released', sleep: {} });
});
