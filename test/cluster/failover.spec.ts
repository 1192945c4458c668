import { openStore } from '#libs/event-store';
import { createEngine } from '#libs/sdk';
import type { EddyServer } from './services/index.js';
import { chainFlow, eachFlow, MANY_RUNS, messagesIn, range, STORES, useServices, WHERE } from './suite.js';
import { inParallel, until, type Call, type TestCluster } from './test-cluster.js';

const { services, clusterOn } = useServices();
let cluster: TestCluster;
let loading = false;
afterEach(() => {
  loading = false;
  return cluster.dispose();
});

/**
 * The last item but one is held until the cluster is hurried, so that no run can end before the faults are over. A run
 * changes hands only between steps, so one more follows.
 */
const itemsOf = (n: number, count: number, ms: number) =>
  range(count).map((index) => ({ n: n + index, ms: index === count - 2 ? undefined : ms }));
const sumOf = (n: number, count: number) => range(count).reduce((sum, index) => sum + 2 * (n + index), 0);

function allCompleted({ client }: EddyServer, count: number) {
  return until(async () => {
    const listed = [];
    for (let cursor: string | null | undefined; cursor !== null;) {
      const page = await client.runs.list({ cursor, limit: 500 });
      listed.push(...page.items);
      cursor = page.next_cursor;
    }
    return listed.length >= count && listed.every(({ ended_at }) => ended_at) ? listed : undefined;
  }, 500);
}

/** Waits until others have called a step of every run that this process had, and gives the seconds since `since`. */
async function takeover(pid: number, since: number) {
  const lastCalls = () => new Map(cluster.calls().flatMap((call) => (call.ended ? [] : [[call.run, call] as const])));
  const orphans = new Set([...lastCalls().values()].filter((call) => call.pid === pid).map(({ run }) => run));
  expect(orphans.size).toBeGreaterThan(lastCalls().size / 10);
  await until(() => [...lastCalls().values()].every((call) => call.pid !== pid), 500);
  const firsts = cluster.calls().filter((call) => call.at > since && call.pid !== pid && orphans.delete(call.run));
  return (firsts.at(-1)!.at - since) / 1000;
}

/** Replays each run, and checks that only a step which was open when its run changed hands was called again. */
async function audit(ids: string[], steps: number) {
  const begun = new Map<string, Call[]>();
  for (const call of cluster.calls().filter(({ ended }) => !ended))
    begun.set(`${call.run} ${call.key}`, [...(begun.get(`${call.run} ${call.key}`) ?? []), call]);
  const engine = createEngine({ store: await openStore(cluster.store) });
  const kept = new Set<string>();
  const runs = await inParallel(ids.length, 8, async (index) => {
    const id = ids[index]!;
    let claims = 0;
    for await (const event of engine.events(id)) {
      if (event.type === 'step_started') claims = 0;
      if (event.type === 'run_claimed') claims += 1;
      if (event.type !== 'attempt_ended') continue;
      const calls = begun.get(`${id} ${event.key}`)!;
      const { call } = event.output as { call: string };
      const keys = new Set(calls.map(({ idempotencyKey }) => idempotencyKey));
      if (calls.length > claims + 1 || keys.size > 1 || !calls.some((one) => one.call === call))
        throw new Error(`After ${claims} claims, ${call} was kept of ${JSON.stringify(calls)}`);
      kept.add(call);
    }
    const { status, outputs } = await engine.replay(id);
    return { status, outputs };
  }).finally(() => engine.close());
  expect(kept.size).toBe(ids.length * steps);
  return { runs, kept };
}

describe.each(STORES)('on %s', (store) => {
  it(`finishes ${MANY_RUNS[store]} looping runs though one server is killed, one frozen and one added`, async () => {
    const [RUNS, STEPS] = [MANY_RUNS[store], 4];
    cluster = clusterOn(store, { EDDY_MAX_LAG_SECONDS: '600' });
    const [killed, frozen, steady] = (await cluster.start(3)) as [EddyServer, EddyServer, EddyServer];
    await steady.client.flows.commit('loop', eachFlow('work'));
    const ids = await inParallel(RUNS, 30, async (n) => {
      const { client } = cluster.servers[n % 3]!;
      return (await client.runs.start('loop', { inputs: { items: itemsOf(n, STEPS, 12_000) } })).id;
    });
    await until(() => new Set(cluster.calls().map(({ run }) => run)).size === RUNS, 500);

    const [killedPid, killedAt] = [killed.pid!, Date.now()];
    await killed.kill();
    const afterKill = await takeover(killedPid, killedAt);
    const frozenAt = Date.now();
    process.kill(frozen.pid!, 'SIGSTOP');
    const afterFreeze = await takeover(frozen.pid!, frozenAt);
    const thawedAt = Date.now();
    process.kill(frozen.pid!, 'SIGCONT');
    process.stderr.write(
      `On ${store}, all was taken over ${afterKill} s after SIGKILL, ${afterFreeze} s after SIGSTOP.\n`,
    );
    const added = await cluster.add();
    await cluster.balanced([frozen, steady, added]);
    cluster.hurry();

    expect(await allCompleted(added, RUNS)).toHaveLength(RUNS);
    const { runs, kept } = await audit(ids, STEPS);
    expect(runs).toEqual(range(RUNS).map((n) => ({ status: 'completed', outputs: { sum: sumOf(n, STEPS) } })));
    const thawed = cluster.calls().filter(({ pid }) => pid === frozen.pid);
    const before = new Set(thawed.filter(({ at }) => at < thawedAt).map(({ call }) => call));
    const stale = thawed.filter(({ call, at, ended }) => ended && at >= thawedAt && before.has(call));
    expect(stale.length).toBeGreaterThan(RUNS / 10);
    expect(stale.filter(({ call }) => kept.has(call))).toEqual([]);
    expect(cluster.calls().some(({ pid }) => pid === added.pid)).toBe(true);
    expect(await cluster.eddy('replay', ids[7]!)).toMatchObject(runs[7]!);
  });

  it('loses nothing that it acknowledged when Kafka and then the store crash under load', async () => {
    const STEPS = 5;
    cluster = clusterOn(store, { EDDY_MAX_LAG_SECONDS: '3' });
    const servers = await cluster.start(2);
    const { client } = servers[0]!;
    await client.flows.commit('loop', eachFlow('work'));
    const ids: string[] = [];
    const statuses = new Set<number>();
    loading = true;
    const load = (async () => {
      for (let n = 0; loading; n++) {
        const body = { inputs: { items: itemsOf(n, STEPS, 1000) } };
        const start = () => servers[n % 2]!.client.runs.start('loop', body, { idempotencyKey: `key-${n}` });
        ids.push((await until(() => start().catch((error) => void statuses.add(error.problem?.status)))).id);
        await new Promise((resolve) => setTimeout(resolve, 30));
      }
    })();
    const goesOn = async () => {
      const count = ids.length + 20;
      await until(() => ids.length >= count && cluster.calls().some(({ run }) => run === ids[count - 1]));
    };

    await goesOn();
    await services.kafka.kill();
    statuses.clear();
    await until(() => statuses.has(429));
    const acknowledged = [...ids];
    const listed = await until(() => client.runs.list({ limit: 500 }));
    expect(listed.items.map(({ id }) => id)).toEqual(expect.arrayContaining(acknowledged));
    expect((await client.runs.get(ids[0]!)).status).toBe('running');
    await services.kafka.start();
    await goesOn();
    await services[store].kill();
    await until(() => statuses.has(503));
    await services[store].start();
    await goesOn();
    loading = false;
    await load;
    cluster.hurry();

    expect(await allCompleted(servers[1]!, ids.length)).toHaveLength(ids.length);
    const { runs } = await audit(ids, STEPS);
    expect(runs).toEqual(ids.map((_, n) => ({ status: 'completed', outputs: { sum: sumOf(n, STEPS) } })));
    expect([...statuses].sort()).toEqual([429, 503]);
    await until(async () => {
      const messages = await messagesIn(services.kafka, cluster.topic);
      const ends = messages.filter(({ value }) => value!.includes('"run_ended"'));
      return new Set(ends.map(({ key }) => key)).size === ids.length;
    });
  });
});

it('keeps a server in its group while a handler blocks it for longer than a session', async () => {
  cluster = clusterOn('postgres', { EDDY_KAFKA_SESSION_SECONDS: '4' });
  const [{ client }] = (await cluster.start(2)) as [EddyServer];
  await client.flows.commit(
    'block',
    chainFlow([{ id: 'b', type: 'step', handler: 'block', params: { ms: 7000 } }, WHERE]),
  );
  const run = await client.runs.start('block', {}, { wait: 120 });
  expect(run.status).toBe('completed');
  expect(cluster.calls()).toHaveLength(1);
});
