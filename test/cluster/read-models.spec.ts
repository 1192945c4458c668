import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { newFolder, query, run, type EddyServer } from './services/index.js';
import { ASK, chainFlow, eachFlow, messagesIn, produce, range, STORES, useServices, WHERE } from './suite.js';
import { inParallel, until, type TestCluster } from './test-cluster.js';

const { services, clusterOn } = useServices();

/** An idle run goes to sleep after a while, with one more event. This leaves out what that changes in its row. */
function asIfAwake(row: Record<string, any>) {
  const { owner, due, due_by_itself, slept_at, revision, ...rest } = row;
  return row.ended_at ? row : { ...rest, revision: owner ? revision : revision - 1 };
}

describe.each(STORES)('on %s', (store) => {
  let cluster: TestCluster;
  let client: EddyServer['client'];
  let original: unknown;
  const sql = (text: string) => query(services.postgres.url, `SET search_path = ${cluster.name}_history; ${text}`);
  const rowsOf = (table: string) =>
    query(services.postgres.url, `SELECT * FROM ${cluster.name}_history.${table} ORDER BY 1, 2`);

  /** The tables, once the projectors have come to the end of the topic. */
  function tables() {
    return until(async () => {
      await client.runs.list();
      const positions = new Map((await rowsOf('positions')).map(({ source, position }) => [source, position]));
      const [{ position: relayed }] = await rowsOf('relay');
      const ends = await services.kafka.withAdmin((admin) => admin.fetchTopicOffsets(cluster.topic));
      if (relayed !== positions.get('store')) return undefined;
      if (ends.some(({ partition, high }) => positions.get(`partition-${partition}`) !== high)) return undefined;
      const runs = (await rowsOf('runs')).map(asIfAwake);
      return { runs, approvals: await rowsOf('approvals'), skips: await rowsOf('skips') };
    });
  }

  beforeAll(async () => {
    cluster = clusterOn(store);
    [{ client }] = (await cluster.start(2)) as [EddyServer];
  });
  afterAll(() => cluster.dispose());

  it('passes a 5 MiB output and a loop 1,000 wide through the limits of 1 MiB', async () => {
    const each = eachFlow('measure', 1000);
    const [start, loop, work] = each.nodes;
    const large = { id: 'large', type: 'step', handler: 'large', params: { length: 5 * 2 ** 20 } };
    const params = { text: '{{ steps.large.output.text }}', item: '{{ loop.item }}' };
    await client.flows.commit('wide', {
      ...each,
      nodes: [start, large, loop, { ...work, params }],
      edges: ['start -> large', 'large -> each', ...each.edges.slice(1)],
      outputs: { ...each.outputs, text: 'steps.large.output.text' },
    });
    const { id, outputs } = await client.runs.start('wide', { inputs: { items: range(1000) } }, { wait: 140 });
    expect(outputs!.sum).toBe(1000 * 1.25 * 2 ** 20 + 499_500);
    expect(Buffer.byteLength(JSON.stringify(outputs!.text))).toBeGreaterThan(5 * 2 ** 20);
    expect((await tables()).runs).toMatchObject([{ id, status: 'completed' }]);

    const messages = (await messagesIn(services.kafka, cluster.topic)).map(({ value }) => JSON.parse(String(value)));
    const events = new Map(
      messages
        .filter(({ kind }) => kind === 'run')
        .flatMap(({ after, events }) => events.map((event: object, index: number) => [after + index + 1, event])),
    );
    expect(events.size).toBe((await rowsOf('runs'))[0].revision);
    expect(events.get(events.size)).toMatchObject({ type: 'run_ended', cut: ['ending.outputs'] });
  });

  it('publishes runs under their roots, and no key, secret or flow', async () => {
    // Longer than PostgreSQL can put in a B-tree, even compressed.
    const long = `n${randomBytes(3000).toString('hex')}`;
    await client.flows.commit('child', chainFlow([{ ...ASK, id: long, prompt: `\0${'why '.repeat(5000)}` }]));
    await client.flows.commit('parent', chainFlow([{ id: long, type: 'subflow', flow: 'child' }]));
    await client.flows.commit('ask', chainFlow([{ ...ASK, timeout_seconds: 86_400.0005 }, WHERE]));
    await client.flows.commit('single', chainFlow([ASK], { concurrency: { key: 'one', limit: 1, on_limit: 'skip' } }));
    await client.keys.create('another', 'read');
    const parent = await client.runs.start('parent');
    await client.runs.start('single');
    await expect(client.runs.start('single')).rejects.toMatchObject({ problem: { status: 409 } });
    await inParallel(30, 10, async (n) => {
      const { id } = await client.runs.start('ask');
      if (n % 3 === 0) await client.runs.cancel(id);
      if (n % 3 === 1) await client.runs.answer(id, { key: 'ask', decision: 'approved' });
      if (n % 3 < 2) await client.runs.get(id, { wait: 100 });
    });
    await until(async () => (await client.runs.list({ status: 'waiting' })).items.length === 12);
    await until(async () => {
      await tables();
      return (await rowsOf('runs')).every((run) => run.ended_at || (run.owner && run.inbox_read >= run.inbox_length));
    });

    const found = await tables();
    expect([found.runs.length, found.approvals.length, found.skips.length]).toEqual([34, 12, 1]);
    original = found;
    const messages = await messagesIn(services.kafka, cluster.topic);
    const values = messages.map(({ key, value }) => ({ key, ...JSON.parse(String(value)) }));
    expect(new Set(values.map(({ kind }) => kind))).toEqual(new Set(['run', 'inbox', 'gate']));
    expect(new Set(values.filter(({ key }) => key === parent.id).map(({ run }) => run))).toEqual(
      new Set([parent.id, `${parent.id}~${long}`]),
    );
  });

  it('makes the same tables from the topic alone, when that delivers twice and holds junk', async () => {
    const messages = await messagesIn(services.kafka, cluster.topic);
    const again = messages.map(({ key, value, partition }) => [{ key, value, partition }]);
    await produce(services.kafka, cluster.topic, [{ value: 'not JSON' }, { value: null }, { value: '[]' }], ...again);
    expect(await tables()).toEqual(original);
    // The store's position stays at its head, so nothing is read from there.
    await sql("TRUNCATE runs, approvals, skips; UPDATE positions SET position = '0' WHERE source != 'store'");
    expect(await tables()).toEqual(original);
  });

  it('makes the same tables when the topic has expired before it was projected', async () => {
    await services.kafka.withAdmin(async (admin) => {
      const partitions = await admin.fetchTopicOffsets(cluster.topic);
      await admin.deleteTopicRecords({ topic: cluster.topic, partitions });
    });
    await sql("TRUNCATE runs, approvals, skips; UPDATE positions SET position = '0'");
    expect(await tables()).toEqual(original);
  });

  it('makes the same tables with eddy rebuild, also after they are dropped, while the servers run', async () => {
    for (const damage of ["UPDATE runs SET status = 'failed'", `DROP SCHEMA ${cluster.name}_history CASCADE`]) {
      await sql(damage);
      expect(await cluster.eddy('rebuild', '--history', cluster.history)).toEqual({ ok: true });
      expect(await tables()).toEqual(original);
    }
    expect(await cluster.eddy('runs')).toEqual((await client.runs.list()).items);
    expect(await cluster.eddy('prune', '--older-than', '0s', '--history', cluster.history)).toMatchObject({ kept: 2 });
    expect((await client.runs.list({ status: 'cancelled' })).items).toEqual([]);
  });
});

it('notices each restore of a pg_dump, forgets what was lost, and publishes in a new epoch', async () => {
  const database = await services.postgres.createDatabase();
  const cluster = clusterOn('postgres', {}, database);
  const folder = newFolder('dump');
  const tool = (name: string, ...args: string[]) =>
    run(join(services.postgres.programs, name), ['-d', database, ...args]);
  const restore = (...only: string[]) => tool('pg_restore', '--clean', ...only, join(folder, 'dump'));
  const listed = async ({ client }: EddyServer) => (await client.runs.list()).items.map(({ id }) => id);
  /** Gives the run's id and the epoch that it was published in. */
  async function startRun({ client }: EddyServer) {
    const { id } = await client.runs.start('where', {}, { wait: 100 });
    const isEnd = ({ key, value }: { key: string; value: unknown }) =>
      key === id && String(value).includes('run_ended');
    const { value } = await until(async () => (await messagesIn(services.kafka, cluster.topic)).find(isEnd));
    return { id, epoch: JSON.parse(String(value)).epoch };
  }

  let server = await cluster.add();
  await server.client.flows.commit('where', chainFlow([WHERE]));
  const kept = await startRun(server);
  await tool('pg_dump', '-Fc', '-f', join(folder, 'dump'));
  let last = await startRun(server);
  expect(last.epoch).toBe(0);

  // First the read models go back with the store, so that only the topic knows better. Then the store goes back alone.
  for (const only of [[], ['--schema', cluster.name]]) {
    await server.stop();
    await restore(...only);
    server = await cluster.add();
    const next = await startRun(server);
    expect(await listed(server)).toEqual([next.id, kept.id]);
    expect(next.epoch).toBeGreaterThan(last.epoch);
    last = next;
  }

  // A prune of the newest events is no restore.
  await server.client.flows.commit('ask', chainFlow([ASK]));
  await server.client.runs.get((await server.client.runs.cancel((await server.client.runs.start('ask')).id)).id, {
    wait: 100,
  });
  await startRun(server);
  await server.stop();
  expect(await cluster.eddy('prune', '--older-than', '0s', '--history', cluster.history)).toMatchObject({ runs: 3 });
  expect((await startRun(await cluster.add())).epoch).toBe(last.epoch);
  await cluster.dispose();
  rmSync(folder, { recursive: true });
});

it('keeps run.previous and lists whole during rebuilds, with two servers', async () => {
  const cluster = clusterOn('postgres');
  const [one, two] = (await cluster.start(2)) as [EddyServer, EddyServer];
  await one.client.flows.commit('fill', chainFlow([]));
  await one.client.flows.commit('count', chainFlow([], { outputs: { n: '(run.previous.n | default(0)) + 1' } }));
  await inParallel(100, 10, () => one.client.runs.start('fill', {}, { wait: 100 }));

  let rebuilding = true;
  const rebuilds = inParallel(4, 1, () => cluster.eddy('rebuild', '--history', cluster.history)).finally(
    () => (rebuilding = false),
  );
  for (let n = 1; rebuilding; n++) {
    const [run, list] = await Promise.all([
      one.client.runs.start('count', {}, { wait: 100 }),
      two.client.runs.list({ flow: 'fill', limit: 100 }),
    ]);
    expect([run.outputs, list.items.length]).toEqual([{ n }, 100]);
  }
  await rebuilds;
  await cluster.dispose();
});
