import fc from 'fast-check';
import { RunMemory, type RuntimeOptions } from '#libs/runtime';
import { World } from './world.js';

const START = { id: 'start', type: 'start' };
const one = (step: object, rest = {}) => ({
  name: 'one',
  nodes: [START, { id: 'a', type: 'step', handler: 'call', ...step }],
  edges: ['start -> a'],
  ...rest,
});
const many = (count: number, step: object, width = count) => ({
  name: 'many',
  max_parallelism: width,
  nodes: [
    START,
    { id: 'l', type: 'loop', loop_mode: 'count', count: String(count), max_parallel_iterations: width },
    { id: 'a', type: 'step', handler: 'call', ...step },
    { id: 'e', type: 'loop_end', loop_ref: 'l' },
  ],
  edges: ['start -> l', 'l.iterate -> a -> e'],
});

const closers: (() => void)[] = [];
afterEach(() => closers.splice(0).forEach((close) => close()));

/** A partner whose calls take `ms` of the world's time. */
class Partner {
  readonly world = new World();
  readonly starts: { run: string; key: string; attempt: number; at: number }[] = [];
  readonly #began = this.world.now;
  open = 0;
  peak = 0;

  boot(options: Partial<Omit<RuntimeOptions, 'handlers'>> = {}) {
    const { world } = this;
    const call = async ({ ms = 0, busy, fails }: any, ctx: any) => {
      this.starts.push({ run: ctx.runId, key: ctx.key, attempt: ctx.attempt, at: world.now - this.#began });
      this.peak = Math.max(this.peak, ++this.open);
      if (ms > 0) await new Promise<void>((ring) => world.clock.setAlarm(world.now + ms, true, ring));
      this.open -= 1;
      if (busy && ctx.attempt === 1) return ctx.fail('Too many.', null, { retryAfterSeconds: busy });
      return fails ? ctx.fail('No.') : null;
    };
    const process = world.boot({ ...options, handlers: { call } });
    // A call that hangs has a real timer for its timeout.
    closers.push(() => void process.runtime.close());
    return process;
  }

  /** Lets time pass, alarm by alarm, until so many calls have started and ended. */
  async until(count: number) {
    const isOver = () => this.starts.length >= count && this.open === 0;
    await this.world.quiet();
    for (let alarms = 0; !isOver() && alarms < 2000 && (await this.world.pass()); alarms++);
    expect(this.starts).toHaveLength(count);
  }

  get times() {
    return this.starts.map(({ at }) => at);
  }

  get gaps() {
    return this.times.slice(1).map((at, index) => at - this.times[index]!);
  }
}

let partner: Partner;
beforeEach(() => (partner = new Partner()));

describe('a rate', () => {
  it('spreads the starts of several runs evenly, in turns, and records their waits', async () => {
    const limit = { key: 'p', rate: 2 };
    const process = partner.boot();
    await process.start('long', many(5, { limit, timeout_seconds: 0.1 }));
    await partner.world.quiet();
    await process.start('short', one({ limit }));
    await partner.until(6);
    expect(partner.times).toEqual([0, 515, 1030, 1545, 2060, 2575]);
    expect(partner.starts.findIndex(({ run }) => run === 'short')).toBeLessThan(3);
    const long = await process.show('long');
    expect([long.status, long.by['a#5']]).toMatchObject(['completed', { attempts: 1, queued_ms: 2575 }]);
    const { started_at, work_started_at } = long.by['a#5']!;
    expect(Date.parse(work_started_at!) - Date.parse(started_at)).toBe(2575);
  });

  it('keeps keys apart, and counts each attempt', async () => {
    const process = partner.boot();
    const limit = { key: 'shop-{{ inputs.shop }}', rate: 1, per_seconds: 100 };
    const flow = one({ limit, params: { fails: true }, retry: { attempts: 2, delay_seconds: 0 } });
    for (const shop of [1, 2]) await process.start(`r${shop}`, flow, {}, { shop });
    await partner.until(4);
    expect(partner.times).toEqual([0, 0, 101_000, 101_000]);
  });

  it.each(['killed', 'closed'])('holds after its process is %s, and interrupts no waiting step', async (how) => {
    const first = partner.boot({ snapshotEvents: 1 });
    await first.start('r', many(3, { limit: { key: 'p', rate: 1, per_seconds: 60 }, on_interrupt: 'fail' }));
    await partner.world.pass(10_000);
    if (how === 'killed') first.kill();
    else await first.runtime.close();
    const second = partner.boot();
    await second.runtime.resume('r');
    await partner.until(3);
    for (const gap of partner.gaps) expect(Math.floor(gap / 1000)).toBe(61);
    expect((await second.show('r')).status).toBe('completed');
  });

  it('lets an attempt go by its own numbers', async () => {
    const process = partner.boot();
    await process.start('slow', many(2, { limit: { key: 'p', rate: 1, per_seconds: 100 } }));
    await partner.world.quiet();
    await process.start('fast', one({ limit: { key: 'p', rate: 1 } }));
    await partner.until(3);
    expect(partner.times).toEqual([0, 1030, 102_030]);
  });

  it('stores nothing for each step while it is not reached', async () => {
    const appendsOf = async (step: object) => {
      const own = new Partner();
      await own.boot().start('r', many(100, step, 1));
      await own.until(100);
      return own.world.appends;
    };
    expect((await appendsOf({ limit: { key: 'p', rate: 1e6, concurrency: 5 } })) - (await appendsOf({}))).toBe(1);
  });
});

describe('a concurrency', () => {
  const limit = { key: 'p', concurrency: 1 };

  it('passes between two processes in turns', async () => {
    await partner.boot().start('a', many(4, { limit, params: { ms: 100 } }));
    await partner.world.quiet();
    await partner.boot().start('b', many(2, { limit, params: { ms: 100 } }));
    await partner.until(6);
    expect([partner.peak, partner.starts.map(({ run }) => run).join('')]).toEqual([1, 'ababaa']);
    expect(partner.times.at(-1)).toBe(500);
  });

  it("frees a dead process's slot", async () => {
    const first = partner.boot();
    await first.start('a', one({ limit, handler: 'work', params: { hangs: true } }));
    await partner.world.quiet();
    await partner.boot().start('b', one({ limit }));
    await partner.world.pass(5000);
    expect(partner.starts).toEqual([]);
    first.kill();
    await partner.until(1);
  });

  it('shows what waits, and cancels a waiting step with nothing charged or undone', async () => {
    const [first, second] = [partner.boot(), partner.boot()];
    await first.start('holds', one({ limit, params: { ms: 9000 } }));
    await partner.world.quiet();
    await second.start('waits', one({ limit, compensate: { handler: 'call', if_unsure: true } }));
    await partner.world.pass(1000);
    expect((await second.show('waits')).by.a).toMatchObject({ queued_for: 'limit:p', attempts: 0 });
    expect(await first.runtime.limiter.list()).toEqual([
      {
        ...{ key: 'p', concurrency: 1, rate: null, per_seconds: 1, held_until: null },
        ...{ running: 1, waiting: 1, runs: [{ run_id: 'waits', waiting: 1 }] },
      },
    ]);
    await second.runtime.cancel('waits');
    expect(await second.show('waits')).toMatchObject({ status: 'cancelled', uncompensated: [] });
    await partner.until(1);
  });

  it('starts nothing in a paused run, and lets the others pass', async () => {
    const process = partner.boot();
    for (const id of ['a', 'paused', 'b']) await process.start(id, one({ limit, params: { ms: 100 } }));
    await partner.world.quiet();
    await process.runtime.steer('paused', 'pause');
    await partner.until(2);
    await process.runtime.steer('paused', 'resume');
    await partner.until(3);
    expect(partner.starts.map(({ run }) => run)).toEqual(['a', 'b', 'paused']);
  });
});

it('holds back the whole key after a Retry-After, in every process', async () => {
  const limit = { key: 'p', concurrency: 5 };
  await partner.boot().start('refused', one({ limit, params: { busy: 30 }, retry: { attempts: 2 } }));
  await partner.world.quiet();
  const other = partner.boot();
  await other.start('same', one({ limit }));
  await other.start('other', one({ limit: { ...limit, key: 'q' } }));
  await partner.until(4);
  expect(partner.times).toEqual([0, 0, 30_000, 30_000]);
});

it("limits the compensations of a child's steps", async () => {
  const process = partner.boot();
  const compensate = { handler: 'call', limit: { key: 'undo-{{ inputs.shop }}', rate: 1 } };
  const sub = { type: 'subflow', flow: 'child', params: { shop: 7 } };
  const nodes = [START, { id: 'x', ...sub }, { id: 'y', ...sub }, one({ params: { fails: true } }).nodes[1]!];
  await process.start('r', { name: 'p', nodes, edges: ['start -> x -> y -> a'] }, { child: one({ compensate }) });
  await partner.world.quiet();
  expect(await process.runtime.limiter.list()).toMatchObject([{ key: 'undo-7', waiting: 1 }]);
  await partner.until(5);
  expect(partner.times.slice(3)).toEqual([0, 1030]);
});

it('fails a step whose key is too long, and refuses a limit with no numbers', async () => {
  const process = partner.boot();
  await process.start('r', one({ limit: { key: '{{ "x" * 300 }}', rate: 1 } }));
  expect((await process.show('r')).error).toMatchObject({ code: 'expression_error', message: /256/ });
  expect(() => process.compile(one({ limit: { key: 'p' } }))).toThrow(/"concurrency" or "rate"/);
  expect(() => process.compile(one({ limit: { key: '{{ secret("A") }}', rate: 1 } }))).toThrow(/secret/);
});

it("shares a process's ceiling between organisations", async () => {
  const memory = new RunMemory({ idleMs: Infinity, environment: { EDDY_MAX_HANDLERS: '10' } });
  const [large, small] = [partner.boot({ memory }), partner.boot({ memory })];
  await large.start('large', many(40, { params: { ms: 100 }, timeout_seconds: 1 }));
  await partner.world.quiet();
  await small.start('small', many(5, { params: { ms: 100 } }));
  await partner.until(45);
  expect(partner.peak).toBe(10);
  expect(partner.starts.flatMap(({ run, at }) => (run === 'small' ? [at] : []))).toEqual([0, 100, 100, 100, 100]);
  expect([memory.ceilings.handlers.taken, (await large.show('large')).status]).toEqual([0, 'completed']);
});

it('keeps any limit among several processes, and lets every run end', async () => {
  const runs = fc.array(fc.record({ process: fc.nat(2), steps: fc.integer({ min: 1, max: 6 }), ms: fc.nat(300) }), {
    minLength: 2,
    maxLength: 4,
  });
  const numbers = fc.record({
    concurrency: fc.integer({ min: 1, max: 4 }),
    rate: fc.constantFrom(undefined, 1, 5, 40),
  });
  await fc.assert(
    fc.asyncProperty(runs, numbers, async (wanted, { concurrency, rate }) => {
      const own = new Partner();
      own.world.checkpointEvents = 10;
      const processes = [own.boot(), own.boot(), own.boot()];
      const limit = { key: 'p', concurrency, ...(rate && { rate }) };
      for (const [index, { process, steps, ms }] of wanted.entries())
        await processes[process]!.start(`r${index}`, many(steps, { limit, params: { ms } }));
      await own.until(wanted.reduce((sum, { steps }) => sum + steps, 0));
      expect(own.peak).toBeLessThanOrEqual(concurrency);
      if (rate) for (const [n, at] of own.times.slice(rate).entries()) expect(at - own.times[n]!).toBeGreaterThan(1000);
      if (rate) expect(Math.min(...own.gaps)).toBeGreaterThanOrEqual(1000 / rate - 13);
    }),
    { seed: Number(process.env.EDDY_PROPERTY_SEED ?? 1), numRuns: Number(process.env.EDDY_PROPERTY_RUNS ?? 15) },
  );
});
