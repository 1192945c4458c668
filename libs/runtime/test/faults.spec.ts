import { ADMISSION } from '#libs/engine';
import { StoreError } from '#libs/event-store';
import { start, step } from '../../engine/test/rig.js';
import { assigned, World, type Process } from './world.js';

const ask = (id = 'ask') => ({ id, type: 'approval', prompt: '?' });
const sub = { id: 'sub', type: 'subflow', flow: 'child' };
const event = { id: 'hear', type: 'wait_event', event: 'ping', correlation: 'c' };
const OUTCOMES: Record<string, string> = { approval: 'approved', wait_event: 'received' };
const line = (nodes: any[], more = {}) => ({
  nodes: [start, ...nodes],
  edges: nodes.map(({ id }, index) => {
    const { id: from, type } = nodes[index - 1] ?? start;
    return `${from}.${OUTCOMES[type] ?? 'success'} -> ${id}`;
  }),
  ...more,
});

let world: World;
beforeEach(() => {
  jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick', 'queueMicrotask', 'performance'] });
  world = new World();
});
afterEach(() => jest.useRealTimers());

// The back-off then waits for `later`, as the follower's pause does.
jest.mock('node:timers/promises', () => ({
  ...jest.requireActual('node:timers/promises'),
  setTimeout: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)),
}));

/** Long enough for the runtime to have lost patience with a store that fails. */
async function later() {
  for (let pauses = 0; pauses < 30; pauses++) {
    await world.quiet();
    jest.runOnlyPendingTimers();
  }
}

const down = () => Promise.reject(new StoreError('down', true));
const status = async (id: string) => (await world.boot().show(id)).status;

/** Fails the appends to some streams for a long while. */
async function outage(process: Process, streams: string, during: () => Promise<unknown>) {
  const { meddle } = process;
  process.meddle = (append, store) => (append.stream.startsWith(streams) ? down() : store());
  const done = during().catch(() => {});
  await later();
  process.meddle = meddle;
  await later();
  await done;
}

/** Holds the appends that `which` picks until the function that it gives is called. */
function hold(process: Process, which: (types: string[], stream: string) => boolean) {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  process.meddle = (append, store) => {
    const types = append.events.map(({ type }) => type);
    return which(types, append.stream) ? released.then(store) : store();
  };
  return async () => {
    release();
    await world.quiet();
  };
}

describe('a store that fails for a while', () => {
  it('does not strand a run that is entering its gate', async () => {
    const process = world.boot();
    await outage(process, 'gate-', () =>
      process.start('r', line([step('a')], { concurrency: { key: 'k', limit: 1 } })),
    );
    expect(await status('r')).toBe('completed');
  });

  it('does not lose the result of a child’s step, or the parent', async () => {
    let finish!: (value: unknown) => void;
    const slow = jest.fn(() => new Promise((resolve) => (finish = resolve)));
    const owner = world.boot({ handlers: { slow } });
    await owner.start('r', line([sub]), { child: line([step('a', {}, { handler: 'slow' })]) });
    await world.quiet();
    await outage(owner, 'run-r~', async () => finish(1));
    expect([await status('r'), slow.mock.calls.length]).toEqual(['completed', 1]);
  });

  it('does not keep a child from starting, or from being cancelled', async () => {
    const process = world.boot();
    await outage(process, 'run-r~', () => process.start('r', line([sub]), { child: line([ask()]) }));
    expect(await status('r~sub')).toBe('waiting');
    await outage(process, 'inbox-r~', () => process.runtime.cancel('r'));
    expect([await status('r'), await status('r~sub')]).toEqual(['cancelled', 'cancelled']);
  });

  it('does not let a parent fall asleep before its paused child has been told to go on', async () => {
    const process = world.boot({ sleepy: true });
    await process.start('r', line([sub]), { child: line([ask(), step('a')]) });
    await process.runtime.steer('r', 'pause');
    await world.quiet();
    await process.approve('r', 'sub/ask');
    await outage(process, 'inbox-r~', () => process.runtime.steer('r', 'resume'));
    expect(await status('r')).toBe('completed');
  });

  it('does not strand a sleeping run that cannot be read when its timer is due', async () => {
    await world.boot({ sleepy: true }).start('r', line([{ id: 'nap', type: 'wait', duration: 5 }]));
    await world.quiet();
    const read = jest.spyOn(world.store, 'read').mockImplementation(() => {
      throw new StoreError('down', true);
    });
    await world.pass();
    await later();
    read.mockRestore();
    await later();
    expect(await status('r')).toBe('completed');
  });

  it('does not strand a run whose first append was given up and stored all the same', async () => {
    const process = world.boot();
    // This stores the flow.
    await process.start('first', line([step('a')]));
    process.meddle = ({ expected }, store) => (expected === 0 ? store().then(down) : store());
    await Promise.all([expect(process.start('r', line([step('a')]))).rejects.toThrow('down'), later()]);
    await world.pass();
    expect(await status('r')).toBe('completed');
  });

  it('does not lose the alarm of a run that could not be released', async () => {
    const process = world.boot({ sleepy: true });
    process.meddle = ({ events }, store) => (events[0]!.type === 'run_released' ? down() : store());
    await process.start('r', line([{ id: 'nap', type: 'wait', duration: 5 }]));
    await later();
    await world.pass();
    expect(await status('r')).toBe('completed');
  });
});

describe('letting a run go', () => {
  it('keeps its alarm when its timer falls due just then', async () => {
    const process = world.boot({ sleepy: true });
    await process.start('r', line([{ id: 'nap', type: 'wait', duration: 5 }]));
    world.now += 5000;
    await world.pass();
    expect(await status('r')).toBe('completed');
  });

  it('does not acknowledge a start that its gates have not answered', async () => {
    const process = world.boot();
    hold(process, (_, stream) => stream.startsWith('gate-'));
    const started = process.start('r', line([ask()], { concurrency: { key: 'k', limit: 1, on_limit: 'skip' } }));
    await world.quiet();
    await Promise.all([expect(started).rejects.toMatchObject({ transient: true }), process.runtime.close()]);
  });

  it('takes on no run once it has closed, not even one that it was asked for before', async () => {
    const process = world.boot({ sleepy: true });
    const release = hold(process, (types) => types.includes('run_released'));
    await process.start('r', line([ask()]));
    await world.quiet();
    const resumed = process.runtime.resume('r');
    await Promise.all([expect(resumed).rejects.toThrow('closed'), process.runtime.close(), release()]);
  });

  it('does not put a parent to sleep while another process has its child', async () => {
    const first = world.boot();
    await first.start('r', line([sub]), { child: line([{ id: 'nap', type: 'wait', duration: 5 }]) });
    await world.quiet();
    await first.runtime.close();
    await world.boot().runtime.host.open('r~sub');
    await world.quiet();
    await world.boot({ sleepy: true }).runtime.resume('r');
    await world.quiet();
    await world.pass();
    expect(await status('r')).toBe('completed');
  });

  it('wakes a sleeping parent when its child is taken on without it', async () => {
    const process = world.boot({ sleepy: true });
    await process.start('r', line([sub]), { child: line([event]) });
    await world.quiet();
    await world.boot().runtime.host.open('r~sub');
    await world.quiet();
    expect(process.runtime.hosted('r')?.isOwned).toBe(true);
  });
});

describe('a server that has been ousted', () => {
  let ousted: Process;
  let owner: Process;

  /** With `deaf`, it is not told of the other's appends. */
  async function oust(flow: object, deaf = true) {
    let isAssigned = true;
    const watch = jest.spyOn(world, 'watch');
    if (deaf) watch.mockReturnValueOnce(() => {});
    ousted = world.boot({ serves: true, assignment: assigned(() => isAssigned) });
    await ousted.start('r', flow);
    await world.quiet();
    isAssigned = !deaf;
    owner = world.boot({ serves: true, assignment: assigned(() => true) });
    await owner.runtime.resume('r');
    await world.quiet();
  }

  it('passes on an event, though it still takes the waiting run for its own', async () => {
    await oust(line([event]));
    await ousted.runtime.mailboxes.emit({ event: 'ping', correlation: 'c' });
    expect(await status('r')).toBe('completed');
  });

  it('refuses no command on the strength of what it remembers', async () => {
    await oust(line([ask('one'), ask('two')]));
    await owner.approve('r', 'one');
    await Promise.all([ousted.approve('r', 'two'), later()]);
    expect(await status('r')).toBe('completed');
  });

  it('aborts its steps as soon as it hears, and does not take the run straight back', async () => {
    await oust(line([step('a', { hangs: true })]), false);
    await later();
    expect([ousted.runtime.hosted('r')?.isOwned, world.calls.length]).toEqual([undefined, 2]);
    await Promise.all([ousted.runtime.resume('r'), later()]);
    expect(world.calls).toHaveLength(2);
  });
});

describe('credits that are asked for', () => {
  const handlers = { paid: { price: { per_call: 2 }, run: () => null } };
  const paid = (id: string) => step(id, {}, { handler: 'paid' });
  let process: Process;

  /** A child draws its credits as it goes. */
  async function begin(balance: number, child: object) {
    await process.runtime.admission.ledger.append({ type: 'balance_set', balance });
    await process.start('r', line([sub], { max_credits: 1 }), { child });
    await world.quiet();
  }

  beforeEach(() => void (process = world.boot({ handlers })));

  it('are not denied by a second answer to an earlier request', async () => {
    const fork = {
      nodes: [start, { id: 'f', type: 'fork' }, paid('a'), ask(), paid('b')],
      edges: ['start -> f', 'f -> a', 'f -> ask', 'ask.approved -> b'],
    };
    const drawn = hold(process, (types) => types.includes('credits_drawn'));
    await begin(100, fork);
    // While one append is held, the grant and then the answer queue up, to be decided on together.
    const child = process.runtime.hosted('r~sub')!;
    const told = hold(process, (types) => types.includes('timer_fired'));
    child.tellTime();
    await drawn();
    void child.send({ type: 'approval_answered', key: 'ask', decision: 'approved', payload: null, by: 'tester' });
    await world.quiet();
    child.notify(ADMISSION);
    await world.quiet();
    await told();
    expect(await status('r~sub')).toBe('completed');
  });

  it('are answered again when a run that was given too few asks for the same again', async () => {
    const drawn = hold(process, (types) => types.includes('credits_drawn'));
    await begin(1, line([paid('a')]));
    const child = process.runtime.hosted('r~sub')!;
    const paused = hold(process, (types) => types.includes('run_paused'));
    void child.send({ type: 'pause_requested' });
    await world.quiet();
    await drawn();
    void child.send({ type: 'resume_requested' });
    await world.quiet();
    await paused();
    expect(await status('r~sub')).toBe('halted');
  });
});

it('fails the subflow, and not the parent’s host, when the child’s concurrency key cannot be worked out', async () => {
  const process = world.boot();
  const child = line([step('a')], { concurrency: { key: '{{ inputs.missing }}', limit: 1 } });
  const { error } = await process.settle(process.start('r', line([sub]), { child }));
  expect(error).toMatchObject({ code: 'subflow_failed', message: expect.stringContaining('concurrency key') });
});

it('lets a run through its gates under the id of one that has been pruned', async () => {
  const process = world.boot();
  await process.runtime.admission.ledger.append({ type: 'balance_set', balance: 10 });
  const flow = line([step('a')], { concurrency: { key: 'k', limit: 1 } });
  await process.settle(process.start('nightly', flow));
  await world.store.delete(['run-nightly']);
  expect((await process.settle(process.start('nightly', flow))).status).toBe('completed');
});

it('lets the queue in first when a new version of a flow raises its limit', async () => {
  const process = world.boot();
  for (const [id, limit] of [1, 1, 2].entries())
    await process.start(`r${id}`, line([ask()], { concurrency: { key: 'k', limit } }));
  expect([await status('r0'), await status('r1'), await status('r2')]).toEqual(['waiting', 'waiting', 'queued']);
});

it('notifies a run through its inbox while its claim on it may still be lost', async () => {
  const first = world.boot();
  await first.settle(first.start('r', line([event])));
  first.kill();
  const [loser, winner] = [world.boot(), world.boot()];
  loser.meddle = (append, store) => (append.stream === 'run-r' ? new Promise(() => {}) : store());
  void loser.runtime.resume('r');
  await world.quiet();
  await winner.settle(winner.runtime.resume('r'));
  await loser.runtime.mailboxes.emit({ event: 'ping', correlation: 'c' });
  expect(await status('r')).toBe('completed');
});
