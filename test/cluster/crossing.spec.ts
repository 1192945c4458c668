import { createClient } from '#libs/client';
import type { EddyServer } from './services/index.js';
import { ASK, chainFlow, range, STORES, useServices, WHERE } from './suite.js';
import { until, type TestCluster } from './test-cluster.js';

const { services, clusterOn } = useServices();
const WAIT = { wait: 100 };
const SHOW_PID = { outputs: { pid: 'steps.where.output.pid' } };

describe.each(STORES)('on %s, the server that does not own a run', (store) => {
  let cluster: TestCluster;
  let servers: EddyServer[];
  // A server gives its new runs ids that are its own.
  let owner: EddyServer['client'];
  let other: EddyServer['client'];

  beforeAll(async () => {
    cluster = clusterOn(store);
    servers = await cluster.start(2);
    [owner, other] = [servers[0]!.client, servers[1]!.client];
    await other.flows.commit('ask', chainFlow([ASK, WHERE], SHOW_PID));
  });
  afterAll(() => cluster.dispose());

  it('waits for it, follows it, lists its approval and answers it once', async () => {
    const { id } = await owner.runs.start('ask');
    const waited = other.runs.get(id, WAIT);
    const feed = (async () => {
      const kinds = [];
      for await (const { event, data } of other.runs.live(id)) kinds.push('type' in data ? data.type : event);
      return kinds;
    })();
    expect((await other.approvals()).items).toMatchObject([{ run_id: id, key: 'ask' }]);
    const answers = await Promise.allSettled(
      [owner, other].map(({ runs }) => runs.answer(id, { key: 'ask', decision: 'approved' })),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    expect(await waited).toMatchObject({ status: 'completed', outputs: { pid: servers[0]!.pid } });
    expect(await feed).toEqual(expect.arrayContaining(['approval_answered', 'run_ended', 'end']));
  });

  it("gives its steps' progress in order, also to a reader that comes late", async () => {
    const words = ['one', 'two', 'three', 'four', 'five'];
    await owner.flows.commit('talks', chainFlow([{ id: 'talk', type: 'step', handler: 'talk', params: { words } }]));
    const { id } = await owner.runs.start('talks');
    const heard = async () => {
      const seen = [];
      for await (const { event, data } of other.runs.live(id)) if (event === 'step_progress') seen.push(data.data);
      return seen;
    };
    expect([await heard(), await heard()]).toEqual([words, words]);
    expect((await fetch(`${servers[0]!.url}/v1/peers/progress/default/${id}/0`)).status).toBe(401);
  });

  it('runs its on_failure flow once, on whichever server that falls to', async () => {
    await owner.flows.commit('page', { do: [{ id: 'about', step: 'echo', params: { id: '{{ inputs.run.id }}' } }] });
    await owner.flows.commit('fails', { on_failure: 'page', do: [{ fail: 'No.' }] });
    const runs = await Promise.all(range(10).map(() => owner.runs.start('fails', {}, WAIT)));
    const { items } = await other.runs.list({ flow: 'page' });
    await Promise.all(items.map(({ id }) => other.runs.get(id, WAIT)));
    const told = await Promise.all(items.map(async ({ id }) => (await other.runs.step(id, 'about')).output));
    expect(told).toHaveLength(10);
    expect(told).toEqual(expect.arrayContaining(runs.map(({ id }) => ({ id }))));
  });

  it('answers and cancels through a parent to its child', async () => {
    const sub = { id: 'sub', type: 'subflow', flow: 'ask' };
    await owner.flows.commit('parent', chainFlow([sub], { outputs: { pid: 'steps.sub.output.pid' } }));
    const [first, second] = [await owner.runs.start('parent'), await owner.runs.start('parent')];
    await until(async () => (await other.approvals()).items.length === 2);
    await other.runs.answer(first.id, { key: 'sub/ask', decision: 'approved' });
    expect((await other.runs.get(first.id, WAIT)).outputs).toEqual({ pid: servers[0]!.pid });
    await other.runs.cancel(second.id);
    expect((await other.runs.get(second.id, WAIT)).status).toBe('cancelled');
    expect((await other.runs.list({ parent: second.id })).items).toMatchObject([{ status: 'cancelled' }]);
  });

  it('learns of it through Kafka', async () => {
    const bypasses = () => Promise.all(servers.map((server) => server.metric('eddy_kafka_bypasses_total')));
    // A busy machine may make a server give up on Kafka now and then, but not every time.
    await until(async () => {
      const before = await bypasses();
      const { id } = await owner.runs.start('ask');
      expect((await other.runs.list({ limit: 1 })).items).toMatchObject([{ id }]);
      return (await bypasses()).every((count, index) => count === before[index]);
    });
  });

  it('delivers its outside event', async () => {
    const paid = { id: 'paid', type: 'wait_event', event: 'paid', correlation: '42' };
    await owner.flows.commit('paid', chainFlow([paid], { outputs: { data: 'steps.paid.output.data' } }));
    const { id } = await owner.runs.start('paid');
    await other.emit({ event: 'paid', correlation: 42, data: 7 });
    expect((await other.runs.get(id, WAIT)).outputs).toEqual({ data: 7 });
  });

  it('starts it once for an idempotency key, and keeps to its concurrency key and run.previous', async () => {
    const outputs = { ...SHOW_PID.outputs, count: '(run.previous.count if run.previous is defined else 0) + 1' };
    await owner.flows.commit('single', chainFlow([WHERE], { outputs, concurrency: { key: 'one', limit: 1 } }));
    const start = (n: number) =>
      servers[n % 2]!.client.runs.start('single', {}, { ...WAIT, idempotencyKey: `key-${n >> 1}` });
    const runs = await Promise.all(range(20).map(start));
    expect(new Set(runs.map(({ id }) => id)).size).toBe(10);
    expect(new Set(runs.map((run) => run.outputs!.count))).toEqual(new Set(range(10).map((n) => n + 1)));
    expect(new Set(runs.map((run) => run.outputs!.pid)).size).toBe(2);
  });

  it('knows its keys, and spends its credits once', async () => {
    const { key } = await owner.organisations.create('acme', { balance: 5 });
    const clients = servers.map(({ url }) => createClient({ url, apiKey: key }));
    await clients[1]!.flows.commit('priced', chainFlow([WHERE]));
    const start = (n: number) => clients[n % 2]!.runs.start('priced', {}, WAIT);
    const ends = await Promise.all(
      range(12).map((n) =>
        start(n).then(
          ({ status }) => status,
          (error) => error.problem.status,
        ),
      ),
    );
    expect(ends.sort()).toEqual([...Array(7).fill(402), ...Array(5).fill('completed')]);
    expect(await clients[0]!.organisations.own()).toMatchObject({ credits: { balance: 0, reserved: 0, spent: 5 } });
  });

  it('shares its schedule, with one run for a tick', async () => {
    const rest = { outputs: { at: 'run.scheduled_at' } };
    await owner.flows.commit('ticks', chainFlow([WHERE], rest, { trigger: 'schedule', cron: '* * * * * *' }));
    const completed = async () => (await other.runs.list({ flow: 'ticks', status: 'completed' })).items;
    await until(async () => (await completed()).length >= 3);
    await other.flows.archive('ticks');
    const ticks = await Promise.all((await completed()).map(async ({ id }) => (await other.runs.get(id)).outputs!.at));
    expect(new Set(ticks).size).toBe(ticks.length);
  });

  it('takes it over when its owner shuts down', async () => {
    const { id } = await owner.runs.start('ask');
    await servers[0]!.stop();
    await other.runs.answer(id, { key: 'ask', decision: 'approved' });
    expect((await other.runs.get(id, WAIT)).outputs).toEqual({ pid: servers[1]!.pid });
  });

  it('is not joined by a server that finds more partitions', async () => {
    const topicPartitions = [{ topic: cluster.topic, count: 13 }];
    await services.kafka.withAdmin((admin) => admin.createPartitions({ topicPartitions }));
    await expect(cluster.add()).rejects.toThrow('has 13 partitions, and the cluster began with 12');
  });
});
