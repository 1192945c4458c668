import fc from 'fast-check';
import { openMemoryStore, StoreError, type EventStore } from '#libs/event-store';
import { digest, type Streams } from '#libs/runtime';
import { start } from '../../engine/test/rig.js';
import { FlowLimits } from '../src/coordination/flow-limits.js';
import { FoldCache } from '../src/coordination/fold-cache.js';
import { Gate } from '../src/coordination/gate.js';
import { leaveCommand } from '../src/coordination/inbox.js';
import { Ledger } from '../src/coordination/ledger.js';
import { Mailbox } from '../src/coordination/mailbox.js';
import { SharedVars } from '../src/coordination/shared-vars.js';
import { World, type Process } from './world.js';

const DAY = 86_400_000;
const MAILBOX = `event-${digest('["job","q"]')}`;
const range = (length: number) => Array.from({ length }, (_, index) => index);
const nobody = async () => {};
const waiter = {
  nodes: [start, { id: 'w', type: 'wait_event', event: 'job', correlation: 'q' }],
  edges: ['start -> w'],
  outputs: { data: 'w.data' },
};

let world: World;
beforeEach(() => {
  world = new World();
  world.checkpointEvents = 8;
});

async function stored(stream: string) {
  const events = [];
  for await (const batch of world.store.read(stream)) events.push(...batch.events);
  return events;
}
const bytesOf = async (stream: string) => JSON.stringify(await stored(stream)).length;
const emit = (by: Process, data: string, id?: string) =>
  by.runtime.mailboxes.emit({ event: 'job', correlation: 'q', data, id });
const receive = async (by: Process, id: string) => (await by.settle(by.start(id, waiter))).outputs?.data;
const compactMailbox = () => world.boot().runtime.mailboxes.mailbox(MAILBOX).compact();

function streamsOf(store: EventStore, more: Partial<Streams> = {}): Streams {
  return {
    append: (append) => store.append(append),
    read: (stream, after) => store.read(stream, after),
    trim: (stream, upto) => store.trim(stream, upto),
    watch: () => () => {},
    ...more,
  };
}

/** Holds back a process's next append to a stream until the function that it gives is called. */
function delay(process: Process, prefix: string) {
  let land!: () => void;
  const landing = new Promise<void>((resolve) => (land = resolve));
  process.meddle = ({ stream }, store) => (stream.startsWith(prefix) ? landing.then(store) : store());
  return land;
}

describe('a fold that comes from checkpoints', () => {
  const of = fc.constantFrom;
  const event = (type: string, fields = {}) => fc.record({ type: of(type), ...fields });
  const [run, small] = [of('a', 'b', 'c', 'd', 'e'), fc.nat(5)];
  const value = fc.oneof(
    small,
    fc.nat(3000).map((length) => 'x'.repeat(length)),
  );
  const follows = fc.record({ limit: fc.nat(2), revision: small });
  const at = fc.nat(20).map((days) => days * DAY);
  const kinds: [string, (store: Streams) => any, fc.Arbitrary<object>[]][] = [
    [
      'ledger',
      (store) => new Ledger(store),
      [
        event('balance_set', { balance: fc.option(fc.nat(20)) }),
        ...['added', 'reserved', 'reserved', 'settled'].map((what) =>
          event(`credits_${what}`, { run, credits: small }),
        ),
        event('credits_drawn', { run, by: run, allowance: small }),
      ],
    ],
    [
      'gate',
      (store) => new Gate(store, 'gate', nobody),
      [
        ...range(2).map(() => event('gate_entered', { run, follows, queues: fc.boolean() })),
        event('gate_left', { run }),
        event('limit_set', { limit: fc.option(small) }),
        event('waiters_told', { upto: fc.nat(40) }),
      ],
    ],
    [
      'mailbox',
      (store) => new Mailbox(store, MAILBOX, nobody),
      [
        event('event_emitted', { id: fc.nat(20).map(String), data: value, at }),
        event('waiter_added', { waiter: run, run, key: run, deadline: fc.option(at, { nil: undefined }), at }),
        event('waiter_withdrawn', { waiter: run, gives_back: fc.boolean(), at }),
        event('clock_went_back', { at }),
      ],
    ],
    [
      'vars',
      (store) => new SharedVars(store),
      [event('var_set', { name: run, value }), event('var_deleted', { name: run })],
    ],
    [
      'limits',
      (store) => new FlowLimits(store),
      [
        event('limit_committed', { flow: run, version: small, limit: fc.option(small) }),
        event('limit_applied', { flow: run, version: small }),
        event('limit_declared', { flow: run, key: run, limit: small }),
      ],
    ],
  ];

  it.each(kinds)('equals the plain fold of a %s, under races and failures', async (_, make, events) => {
    let jumps = 0;
    const turns = fc.array(fc.array(fc.tuple(fc.nat(2), fc.oneof(...events)), { maxLength: 3 }), {
      minLength: 12,
      maxLength: 25,
    });
    const property = fc.asyncProperty(
      turns,
      fc.integer({ min: 1, max: 6 }),
      fc.infiniteStream(fc.nat(7)),
      async (turns, interval, dice) => {
        const [store, whole] = [openMemoryStore(), openMemoryStore()];
        const mayFail = () => {
          if (dice.next().value === 0) throw new StoreError('The process died.', false);
        };
        const streams = streamsOf(store, {
          checkpointEvents: interval,
          async append(append) {
            if (append.events.every(({ type }) => type === 'checkpoint')) mayFail();
            await store.append(append);
            await whole.append(append);
          },
          trim: async (stream, upto) => (mayFail(), store.trim(stream, upto)),
        });
        const writers = range(3).map(() => make(streams));
        for (const turn of turns) await Promise.all(turn.map(([writer, event]) => writers[writer].append(event)));
        const folds = [make(streamsOf(whole)), make(streams), ...writers];
        await Promise.all(folds.map((fold) => fold.sync()));
        const [plain, ...others] = folds.map((fold) => JSON.parse(JSON.stringify([fold.revision, fold.save()])));
        for (const other of others) expect(other).toEqual(plain);
        jumps += folds.filter((fold) => fold.skipped > 0).length;
        await Promise.all([store.close(), whole.close()]);
      },
    );
    const { EDDY_PROPERTY_SEED = 1, EDDY_PROPERTY_RUNS = 25 } = process.env;
    await fc.assert(property, { seed: Number(EDDY_PROPERTY_SEED), numRuns: Number(EDDY_PROPERTY_RUNS) });
    expect(jumps).toBeGreaterThan(25);
  });

  it('is refused with a clear error if the checkpoint is missing', async () => {
    const vars = new SharedVars(streamsOf(world.store));
    for (const name of 'ab') await vars.set(name, 1);
    await world.store.trim('vars', 1);
    await expect(new SharedVars(world.store).all()).rejects.toThrow('The stream vars has lost its first 1 events.');
  });
});

describe('a ledger and a gate', () => {
  const flow = { name: 'f', concurrency: { limit: 1 }, max_credits: 1, nodes: [start] };
  const GATE = `gate-${digest('["f",""]')}`;
  beforeEach(() => world.boot().runtime.admission.ledger.append({ type: 'balance_set', balance: 10 }));

  it('hold no more after many runs than after a few', async () => {
    const process = world.boot();
    for (const index of range(100)) await process.settle(process.start(`r${index}`, flow));
    expect(Math.max(await bytesOf('ledger'), await bytesOf(GATE))).toBeLessThan(1500);
    const { ledger } = world.boot().runtime.admission;
    await ledger.sync();
    expect([ledger.balance, ledger.reserved]).toEqual([10, 0]);
  });

  it('let no ousted owner bring back a run that they have forgotten', async () => {
    const [owner, ousted] = [world.boot(), world.boot()];
    await owner.settle(owner.start('r', flow));
    const ticket = { run: 'r', seed: (await owner.runtime.reader.startOf('r'))!.seed };
    const [ledger, gate] = [ousted.runtime.admission.ledger, ousted.runtime.admission.gate(GATE)];
    const land = delay(ousted, '');
    const late = Promise.all([ledger.reserve(ticket, 1), gate.enter(ticket, true)]);
    await world.quiet();
    await Promise.all([owner.runtime.admission.ledger.compact(), owner.runtime.admission.gate(GATE).compact()]);
    expect(JSON.stringify([await stored('ledger'), await stored(GATE)])).not.toContain(ticket.seed);
    land();
    expect([await late, ledger.reserved, gate.inside.size]).toEqual([[false, 'refused'], 0, 0]);
  });

  it('do not add credits twice when the reply was lost and the append has been trimmed since', async () => {
    const [first, second] = [world.boot(), world.boot()];
    first.meddle = async (_, store) => {
      await store();
      first.meddle = (_, store) => store();
      await second.runtime.admission.ledger.compact();
      throw new StoreError('The reply was lost.', true);
    };
    const { ledger } = first.runtime.admission;
    await expect(ledger.append({ type: 'credits_added', credits: 5 })).rejects.toMatchObject({ transient: true });
    expect(ledger.balance).toBe(15);
  });
});

describe('a mailbox', () => {
  it('keeps no consumed event, and still knows every id', async () => {
    const process = world.boot();
    for (const index of range(40)) {
      await emit(process, `${index}`.padEnd(5000, '.'), `id${index}`);
      expect(await receive(process, `r${index}`)).toMatch(new RegExp(`^${index}\\.`));
    }
    expect(await bytesOf(MAILBOX)).toBeLessThan(6 * 5000);
    expect(process.runtime.mailboxes.mailbox(MAILBOX).bytes).toBeLessThan(6 * 5000);
    await compactMailbox();
    expect(await bytesOf(MAILBOX)).toBeLessThan(300);
    const repeats = await Promise.all(range(41).map((index) => emit(world.boot(), 'again', `id${index}`)));
    expect(repeats.map(({ repeated }) => repeated)).toEqual(range(41).map((index) => index < 40));
    expect([await receive(process, 'a'), await receive(process, 'b')]).toEqual(['again', undefined]);
  });

  it('knows an id that came and was forgotten while its repeat was on the way', async () => {
    const slow = world.boot();
    const land = delay(slow, 'event-');
    const repeat = emit(slow, 'second', 'id');
    await emit(world.boot(), 'first', 'id');
    await compactMailbox();
    land();
    expect((await repeat).repeated).toBe(true);
    expect([await receive(slow, 'a'), await receive(slow, 'b')]).toEqual(['first', undefined]);
  });

  it('keeps an event that a run was given and has not stored', async () => {
    const first = world.boot();
    await receive(first, 'r');
    await first.runtime.close();
    await emit(world.boot(), 'x');
    await compactMailbox();
    const second = world.boot();
    expect((await second.settle(second.runtime.resume('r'))).outputs).toEqual({ data: 'x' });
  });

  it('gives no event to an ousted owner whose wait it has forgotten', async () => {
    const process = world.boot();
    const visit = jest.spyOn(process.runtime.mailboxes, 'visit');
    for (const data of 'xy') await emit(process, data);
    expect(await receive(process, 'r')).toBe('x');
    await compactMailbox();
    await world.boot().runtime.mailboxes.visit(...visit.mock.calls[0]!);
    expect(await receive(process, 'next')).toBe('y');
  });

  it('writes checkpoints of a backlog in small appends, and in all no more than a few times its size', async () => {
    const process = world.boot();
    const sizes: number[] = [];
    process.meddle = ({ events }, store) => {
      if (events[0]!.type === 'checkpoint') sizes.push(JSON.stringify(events).length);
      return store();
    };
    for (const wave of range(150))
      await Promise.all(range(20).map((index) => emit(process, `${wave} ${index}`.padEnd(200))));
    expect(Math.max(...sizes)).toBeLessThan(300_000);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(4 * 3000 * 300);
    expect(sizes.filter((size) => size > 200_000).length).toBeGreaterThan(1);
    expect(await world.store.sweep()).toBe(0);
    expect(await receive(world.boot(), 'r')).toMatch(/^0 0 /);
  });

  it('drops the events that expire as the days pass, and none for a clock that jumps', async () => {
    const process = world.boot();
    await emit(process, 'oldest');
    world.now += 365 * DAY;
    await emit(process, 'ahead');
    await compactMailbox();
    expect(JSON.stringify(await stored(MAILBOX))).toContain('oldest');
    for (const day of range(10)) {
      world.now += DAY;
      await emit(process, `day ${day}`);
    }
    await compactMailbox();
    expect(JSON.stringify(await stored(MAILBOX))).not.toMatch(/oldest|ahead/);
    expect(await receive(process, 'r')).toBe('day 2');
  });
});

it('keeps folds in memory by their size as well as their number', () => {
  const cache = new FoldCache(() => ({ bytes: 0, onResize: undefined as (() => void) | undefined }));
  for (const index of range(100)) Object.assign(cache.get(`s${index}`), { bytes: 1_000_000 }).onResize!();
  expect(cache.all().length).toBeLessThan(35);
  expect(cache.get('s99').bytes).toBe(1_000_000);
});

it('leaves a command in an inbox without reading the earlier ones', async () => {
  const read = jest.spyOn(world.store, 'read');
  const revisions = [];
  for (const effect of 'abc') revisions.push(await leaveCommand(world.store, 'r', { type: 'run_poked', effect }));
  expect([revisions, read.mock.calls.length, (await stored('inbox-r')).length]).toEqual([[1, 2, 3], 0, 3]);
});
