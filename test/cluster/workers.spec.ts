import { createWorker, type EddyWorker } from '#libs/sdk';
import { API_KEY } from './services/eddy.js';
import { chainFlow, range, useServices } from './suite.js';
import { inParallel, until, type TestCluster } from './test-cluster.js';

const { clusterOn } = useServices();
let cluster: TestCluster;
let worker: EddyWorker;
afterEach(() => Promise.all([worker.abort(), cluster.dispose()]));

const RUNS = 60;
const flow = chainFlow(
  ['a', 'b'].map((id) => ({ id, type: 'step', handler: 'remote', timeout_seconds: 600, on_interrupt: 'fail' })),
);

it.each([
  ['postgres', 'SIGKILL'],
  ['esdb', 'SIGSTOP'],
] as const)('serves all servers through one and repeats no step, on %s with a %s', async (store, signal) => {
  cluster = clusterOn(store);
  const servers = await cluster.start(3);
  const [first, second, entrance] = servers as [(typeof servers)[0], (typeof servers)[0], (typeof servers)[0]];
  const options = { apiKey: API_KEY, log: () => {} };
  // The first server that a worker reaches hands out the steps from then on.
  worker = createWorker({ ...options, url: first.url, handlers: { remote() {} } });
  await worker.connected;
  await worker.stop();

  const calls: string[] = [];
  const held: (() => void)[] = [];
  const remote = (_: unknown, { runId, key }: { runId: string; key: string }) => {
    calls.push(`${runId} ${key}`);
    return new Promise<void>((resolve) => held.push(resolve));
  };
  const finishHeld = () => held.splice(0).forEach((finish) => finish());
  worker = createWorker({ ...options, url: entrance.url, handlers: { remote } });
  await second.client.flows.commit('two', flow);
  const runs = await inParallel(RUNS, 10, (n) => servers[n % 3]!.client.runs.start('two', {}));
  await until(() => held.length === RUNS);
  expect(await Promise.all(servers.map((server) => server.metric('eddy_workers')))).toEqual([1, 0, 0]);
  for (const server of servers) expect(await server.metric('eddy_attempts_in_flight')).toBeGreaterThan(0);

  process.kill(first.pid!, signal);
  finishHeld();
  await until(() => held.length === RUNS);
  // A frozen server wakes up still taking itself for the broker.
  if (signal === 'SIGSTOP') process.kill(first.pid!, 'SIGCONT');
  await second.stop();
  finishHeld();

  const ended = await Promise.all(runs.map(({ id }) => entrance.client.runs.get(id, { wait: 300 })));
  expect(ended.map(({ status }) => status)).toEqual(range(RUNS).map(() => 'completed'));
  expect([calls.length, new Set(calls).size]).toEqual([2 * RUNS, 2 * RUNS]);
  // The worker stops only once every result has been acknowledged.
  await worker.stop();
});
