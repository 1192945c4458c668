import { eachFlow, MANY_RUNS, range, STORES, useServices } from './suite.js';
import { inParallel, until, type TestCluster } from './test-cluster.js';

const { clusterOn } = useServices();
let cluster: TestCluster;
afterEach(() => cluster.dispose());

/** Each run calls `timed` until that says that the test is over, and fails if a call is interrupted. */
const endless = {
  max_total_node_executions: 10_000,
  nodes: [
    { id: 'start', type: 'start' },
    { id: 'lap', type: 'loop', loop_mode: 'until', condition: 'work.isLast', max_iterations: 1000 },
    { id: 'work', type: 'step', handler: 'timed', params: { ms: 3000 }, on_interrupt: 'fail' },
    { id: 'end', type: 'loop_end', loop_ref: 'lap' },
  ],
  edges: ['start -> lap', 'lap.iterate -> work -> end'],
};

const begun = () => cluster.calls().filter(({ ended }) => !ended);

it.each(STORES)('repeats no step and fails no run in a rolling restart under load, on %s', async (store) => {
  const RUNS = MANY_RUNS[store];
  cluster = clusterOn(store, { EDDY_MAX_LAG_SECONDS: '600' });
  const servers = await cluster.start(3);
  await servers[0]!.client.flows.commit('endless', endless);
  await inParallel(RUNS, 30, (n) => servers[n % 3]!.client.runs.start('endless', {}));

  for (const server of servers) {
    await server.restart();
    await cluster.balanced(servers);
    const failed = async () => (await server.client.runs.list({ status: 'failed', limit: 3 })).items;
    const takenUp = () => new Set(begun().flatMap(({ pid, run }) => (pid === server.pid ? [run] : []))).size;
    await until(async () => takenUp() > RUNS / 5 || (await failed()).length > 0, 500);
    expect(await failed()).toEqual([]);
  }
  cluster.hurry();

  const { client } = servers[0]!;
  await until(async () => (await client.runs.list({ status: 'running' })).items.length === 0, 500);
  const first = await client.runs.list({ limit: RUNS / 2 });
  const runs = [...first.items, ...(await client.runs.list({ limit: RUNS / 2, cursor: first.next_cursor! })).items];
  expect(runs.map(({ status }) => status)).toEqual(Array(RUNS).fill('completed'));
  const steps = begun().map(({ run, key }) => `${run} ${key}`);
  expect([new Set(steps).size, cluster.calls().length]).toEqual([steps.length, 2 * steps.length]);
  expect(new Set(begun().map(({ pid }) => pid)).size).toBe(6);
});

it("goes on with a stopping server's other runs while one of its steps uses the grace", async () => {
  cluster = clusterOn('postgres');
  const [stopping, staying] = await cluster.start(2);
  await stopping!.client.flows.commit('endless', endless);
  await stopping!.client.flows.commit('held', eachFlow('work'));
  const held = await stopping!.client.runs.start('held', { inputs: { items: [{ n: 1 }] } });
  const others = await Promise.all(range(5).map(() => stopping!.client.runs.start('endless', {})));

  const stopped = stopping!.stop();
  await until(() => others.every(({ id }) => begun().some(({ run, pid }) => run === id && pid === staying!.pid)));
  cluster.hurry();
  await stopped;
  expect((await staying!.client.runs.get(held.id, { wait: 60 })).status).toBe('completed');
  expect(begun().filter(({ run }) => run === held.id)).toHaveLength(1);
});
