import { setTimeout as sleep } from 'node:timers/promises';
import type { ScheduleClock } from '../src/triggers/clock-watch.js';
import { chain, serveHere, temporaryFolder, until, type TestServer } from './support.js';

/** Each scheduler sets one alarm when it has done all that is due. */
class VirtualClock implements ScheduleClock {
  readonly #alarms = new Set<{ at: number; ring: () => void }>();
  time = 0;
  /** How far ahead of the true time it is. */
  error = 0;
  servers = 0;

  now = () => this.time + this.error;
  elapsed = () => this.time;

  setAlarm(at: number, _holds: boolean, ring: () => void) {
    const alarm = { at: at - this.error, ring };
    this.#alarms.add(alarm);
    return () => void this.#alarms.delete(alarm);
  }

  async pass(ms: number) {
    await this.#rest();
    this.time += ms;
    for (let due; (due = [...this.#alarms].filter(({ at }) => at <= this.time)).length > 0; await this.#rest()) {
      for (const alarm of due) if (this.#alarms.delete(alarm)) alarm.ring();
    }
  }

  async set(error: number) {
    await this.#rest();
    this.error = error;
    await this.pass(1000);
  }

  async #rest() {
    while (this.#alarms.size < this.servers) await sleep(1);
  }
}

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
let clock: VirtualClock;
let data: string;
let server: TestServer;

const handlers = { key: (_: unknown, ctx: any) => ctx.idempotencyKey };

async function boot(time?: string, env = {}) {
  if (time) clock.time = Date.parse(`2027-${time}Z`);
  server = await serveHere({ clock, handlers, flags: { data }, env: { EDDY_GRPC_PORT: 'off', ...env } });
  clock.servers += 1;
  await clock.pass(0);
}
async function stop() {
  await server.server.close();
  clock.servers -= 1;
}
/** A flow that never skips, unless `rest` says otherwise. */
async function commit(start: object, nodes = {}, rest: object = { concurrency: { limit: 1000 } }) {
  await clock.pass(0);
  const flow = chain(nodes, rest);
  Object.assign(flow.nodes[0]!, { trigger: 'schedule', ...start });
  await server.client.flows.commit('job', flow);
  await clock.pass(1000);
}
async function passMinutes(minutes: number, step = 1) {
  for (let left = minutes; left > 0; left -= step) await clock.pass(step * MINUTE);
}
async function runs() {
  const { items } = await server.client.runs.list({ limit: 1000 });
  const all = await Promise.all(items.map(({ id }) => server.client.runs.get(id)));
  return all.sort((a, b) => a.scheduled_at!.localeCompare(b.scheduled_at!));
}
const ticks = async () => (await runs()).map(({ scheduled_at }) => scheduled_at!.slice(5, 16)).join(' ');

beforeEach(() => {
  clock = new VirtualClock();
  data = temporaryFolder();
});

it.each([
  ['a skipped time fires at the change', '30 2 * * *', '03-27T00:00', 72, '03-27T01:30 03-28T01:00 03-29T00:30'],
  ['skipped times fire once in all', '*/30 * * * *', '03-28T00:00', 1.5, '03-28T00:30 03-28T01:00 03-28T01:30'],
  ['a repeated time fires once', '30 2 * * *', '10-30T00:00', 72, '10-30T00:30 10-31T00:30 11-01T01:30'],
  ['an interval goes on', '0 * * * *', '10-30T23:30', 2.5, '10-31T00:00 10-31T01:00 10-31T02:00'],
])('in Zurich, %s, on two servers', async (_, cron, from, hours, expected) => {
  await boot(from);
  await boot();
  await commit({ cron, timezone: 'Europe/Zurich', catch_up: 'none' });
  await passMinutes(hours * 60, 30);
  expect(await ticks()).toBe(expected);
});

it.each([
  ['none', '01-01T01:00 01-01T05:00'],
  ['last', '01-01T01:00 01-01T04:00 01-01T05:00'],
  ['all', '01-01T01:00 01-01T02:00 01-01T03:00 01-01T04:00 01-01T05:00'],
])('with catch_up %s, a stop leaves %s', async (catch_up, expected) => {
  await boot('01-01T00:00');
  await commit({ cron: '0 * * * *', catch_up });
  await passMinutes(60, 60);
  await stop();
  await boot('01-01T04:00:10');
  await stop();
  await boot();
  await passMinutes(60, 60);
  expect(await ticks()).toBe(expected);
});

it('finds the last of millions of missed ticks', async () => {
  await boot('01-01T00:00');
  await commit({ cron: '* * * * * *' });
  await stop();
  await boot('12-01T00:00:00.500');
  expect((await runs()).map(({ scheduled_at }) => scheduled_at)).toEqual(['2027-12-01T00:00:00.000Z']);
});

const ASK = { ask: { type: 'approval', prompt: '?' } };
const skips = async () => (await server.client.flows.skips('job')).items;

it('with catch_up all, queues missed ticks in order, and one on time behind them', async () => {
  await boot('01-01T00:00');
  await commit({ cron: '0 * * * *', catch_up: 'all' }, ASK, {});
  await stop();
  await boot('01-01T03:30');
  await passMinutes(30, 30);
  const [first, ...rest] = await runs();
  expect([rest.map(({ status }) => status), await skips()]).toEqual([['queued', 'queued', 'queued'], []]);
  await server.client.runs.cancel(first!.id);
  await until(async () => (await runs())[1]!.status === 'waiting');
  expect((await runs())[2]!.status).toBe('queued');
});

it('otherwise skips a tick on time while the last run goes on', async () => {
  await boot('01-01T00:00');
  await commit({ cron: '0 * * * *' }, ASK, {});
  await passMinutes(120, 60);
  expect(await skips()).toMatchObject([{ scheduled_at: '2027-01-01T02:00:00.000Z', reason: 'skipped' }]);
});

it('lists a refused tick once, on two servers', async () => {
  await boot('01-01T00:00');
  await boot();
  await server.client.organisations.update('default', { balance: 0 });
  await commit({ cron: '0 * * * *' }, {}, { max_credits: 5 });
  await passMinutes(60, 60);
  const message = expect.stringContaining('credits');
  expect(await skips()).toMatchObject([{ scheduled_at: '2027-01-01T01:00:00.000Z', reason: 'no_credits', message }]);
});

describe('several schedules', () => {
  const hourly = (region: string, minute = 0) => ({ cron: `${minute} * * * *`, inputs: { region } });
  const regions = async () =>
    (await runs())
      .map(({ scheduled_at, outputs }) => `${scheduled_at!.slice(11, 16)} ${outputs!.region as string}`)
      .sort();

  it('each start their runs once on two servers, and outlast a change to the others', async () => {
    const rest = { outputs: { region: 'inputs.region' }, concurrency: { limit: 1000 } };
    await boot('01-01T00:00');
    await boot();
    await commit({ schedules: [hourly('eu'), hourly('us'), { ...hourly('us'), timezone: 'Asia/Tokyo' }] }, {}, rest);
    await passMinutes(60, 60);
    await commit({ schedules: [hourly('asia', 30), hourly('us')] }, {}, rest);
    await passMinutes(60, 30);
    await until(async () => (await runs()).every(({ ended_at }) => ended_at));
    expect(await regions()).toEqual(['01:00 eu', '01:00 us', '01:30 asia', '02:00 us']);
  });

  it('queue behind each other, and skip only for a run of their own, after a restart too', async () => {
    await boot('01-01T00:00');
    await commit({ schedules: [hourly('eu'), hourly('us')] }, ASK, {});
    await passMinutes(60, 60);
    expect([await ticks(), await skips()]).toEqual(['01-01T01:00 01-01T01:00', []]);
    await stop();
    await boot();
    await passMinutes(60, 60);
    expect([await ticks(), (await skips()).length]).toEqual(['01-01T01:00 01-01T01:00', 2]);
  });

  it('show their next ticks when the flow is validated', async () => {
    await boot('01-01T00:00');
    const source = 'start: {schedules: [{cron: "0 12 29 2 *", timezone: Asia/Tokyo}]}\ndo: [{step: echo}]';
    const noon = expect.stringMatching(/-02-29T12:00:00\+09:00$/);
    const schedules = [{ cron: '0 12 29 2 *', timezone: 'Asia/Tokyo', next: [noon, noon, noon] }];
    expect(await server.client.flows.validate(source)).toMatchObject({ ok: true, schedules });
    expect(await server.client.flows.commit('leap', source)).toMatchObject({ schedules });
  });
});

describe('a clock that is set', () => {
  const warnings = () => server.log.flatMap(({ msg }) => /jumped forward|gone back|was ahead/.exec(msg)?.[0] ?? []);

  it.each([
    ['last', 10_000],
    ['all', 10 * MINUTE],
  ])('a day ahead for a moment fires nothing early with catch_up %s, and stops nothing', async (catch_up, moment) => {
    await boot('01-01T00:00');
    await commit({ cron: '0 * * * *', catch_up });
    await clock.set(DAY);
    await clock.pass(moment);
    await clock.set(0);
    await clock.pass(60 * MINUTE - moment);
    expect(warnings()).toEqual(['jumped forward', 'gone back']);
    await stop();
    await boot();
    await passMinutes(60, 60);
    expect(await ticks()).toBe('01-01T01:00 01-01T02:00');
  });

  it('ahead for good is followed', async () => {
    await boot('01-01T00:00');
    await commit({ cron: '0 * * * *', catch_up: 'all' });
    await clock.set(120 * MINUTE);
    await passMinutes(15, 15);
    expect(await ticks()).toBe('01-01T01:00 01-01T02:00');
  });

  it.each([
    ['none', false, '01-01T01:00 01-01T02:00 01-01T03:00'],
    ['last', false, '01-01T01:00 01-01T02:00 01-01T02:00 01-01T03:00'],
    ['last', true, '01-01T01:00 01-01T02:00 01-01T02:00 01-01T03:00'],
    ['all', true, '01-01T01:00 01-01T01:00 01-01T02:00 01-01T02:00 01-01T03:00'],
  ])('ahead at a start loses no real tick (catch_up %s, restart %s)', async (catch_up, restart, expected) => {
    await boot('01-01T00:00');
    await commit({ cron: '0 * * * *', catch_up });
    await stop();
    clock.error = 150 * MINUTE;
    await boot();
    if (restart) await stop();
    await clock.set(0);
    if (restart) await boot();
    expect(warnings()).toContain('was ahead');
    await boot();
    await passMinutes(180, 60);
    expect(await ticks()).toBe(expected);
  });

  it('ahead gives a tick that fired early the same idempotency keys when its time comes', async () => {
    await boot('01-01T00:00');
    const child = chain({ a: { handler: 'key' } }, { outputs: { key: 'a' } });
    await server.client.flows.commit('child', child);
    const nodes = { a: { handler: 'key' }, b: { type: 'subflow', flow: 'child' } };
    await commit({ cron: '0 * * * *' }, nodes, { concurrency: { limit: 9 }, outputs: { keys: '[a, b.key]' } });
    await clock.set(61 * MINUTE);
    await passMinutes(1);
    await clock.set(0);
    await passMinutes(120, 60);
    const jobs = (await runs()).filter(({ flow }) => flow === 'job');
    const ended = await Promise.all(jobs.map(({ id }) => server.client.runs.get(id, { wait: 10 })));
    const [early, due, next] = ended.map(({ outputs }) => outputs!.keys as string[]);
    expect(due).toEqual(early);
    expect(new Set([...due!, ...next!]).size).toBe(4);
  });

  it('ahead for good loses no tick of a schedule that is committed while the others wait', async () => {
    await boot('01-01T00:00');
    await clock.set(DAY);
    await commit({ cron: '*/10 * * * *', catch_up: 'all' });
    await passMinutes(15, 15);
    expect(await ticks()).toBe('01-02T00:10');
  });

  it('ahead before a stop leaves the ticks of the stop to be caught up', async () => {
    await boot('01-01T00:00');
    await commit({ cron: '0 * * * *' });
    await clock.set(DAY);
    await passMinutes(1);
    await stop();
    clock.error = 0;
    await boot('01-01T02:30');
    expect(await ticks()).toBe('01-01T02:00 01-02T00:00');
  });

  it('ahead while a schedule is committed does not put off its beginning', async () => {
    clock.error = DAY;
    await boot('01-01T00:00');
    await commit({ cron: '0 * * * *' });
    await clock.set(0);
    await passMinutes(60, 60);
    expect(await ticks()).toBe('01-01T01:00');
  });

  it.each([
    ['an hour', 61 * MINUTE],
    ['years', 3650.5 * DAY + 30 * MINUTE],
  ])('%s behind for a moment fires no tick twice', async (_, behind) => {
    await boot('01-01T00:00');
    await commit({ cron: '0 * * * *', catch_up: 'all' });
    await passMinutes(180, 60);
    await clock.set(-behind);
    await passMinutes(1);
    await clock.set(0);
    await passMinutes(59, 59);
    expect(await ticks()).toBe('01-01T01:00 01-01T02:00 01-01T03:00 01-01T04:00');
  });
});

it('stops while archived, and fills in nothing after a restore or a change', async () => {
  await boot('01-01T00:00');
  await commit({ cron: '0 * * * *', catch_up: 'all' });
  await server.client.flows.archive('job');
  await passMinutes(150, 30);
  await server.client.flows.restore('job');
  await passMinutes(60, 10);
  await commit({ cron: '10 * * * *', catch_up: 'all' });
  await passMinutes(60, 10);
  expect(await ticks()).toBe('01-01T03:00 01-01T04:10');
});

it('starts one run for each of more schedules than it may have calls in flight', async () => {
  await boot('01-01T00:00', { EDDY_MAX_CALLS: '40' });
  const flow = chain({});
  Object.assign(flow.nodes[0]!, { trigger: 'schedule', cron: '* * * * *' });
  for (let n = 0; n < 45; n++) await server.client.flows.commit(`job-${n}`, flow);
  await clock.pass(1000);
  await passMinutes(1);
  const flows = (await server.client.runs.list()).items.map(({ flow }) => flow);
  expect([flows.length, new Set(flows).size, server.log.filter(({ err }) => err)]).toEqual([45, 45, []]);
});
