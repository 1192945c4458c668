import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { range, useServices } from './suite.js';
import { until, type TestCluster } from './test-cluster.js';

const RATE = 50;
const ROWS = 600;
const STRETCH = 100;

const { clusterOn } = useServices();
let cluster: TestCluster;
let partner: Worker;
afterEach(() => Promise.all([cluster.dispose(), partner.terminate()]));

const importOf = (url: string) => ({
  max_total_node_executions: 10_000,
  max_parallelism: 20,
  nodes: [
    { id: 'start', type: 'start' },
    { id: 'each', type: 'foreach', items_expr: 'inputs.rows', max_parallel_iterations: 20, on_item_error: 'fail' },
    { id: 'send', type: 'step', handler: 'http', params: { url }, limit: { key: 'partner', rate: RATE } },
  ],
  edges: ['start -> each', 'each.loop -> send', 'send -> each', 'each.done -> END'],
});

it("keeps two imports on three servers within a partner's rate, and close to it", async () => {
  partner = new Worker(join(__dirname, 'fixtures/partner.cjs'), { workerData: RATE });
  const [{ port }] = (await once(partner, 'message')) as [AddressInfo];
  cluster = clusterOn('postgres', { EDDY_HTTP_ALLOW: `127.0.0.1:${port}` });
  const servers = await cluster.start(3);
  const { client } = servers[2]!;
  for (const name of ['orders', 'customers'])
    await client.flows.commit(name, importOf(`http://127.0.0.1:${port}/${name}`));

  // A run starts on the server that is asked, so the imports are on different servers, and the third looks on.
  const inputs = { rows: range(ROWS) };
  const runs = await Promise.all(
    ['orders', 'customers'].map((name, n) => servers[n]!.client.runs.start(name, { inputs })),
  );
  await until(async () => (await client.limits()).items[0]!.runs.length === 2, 1000);
  const ended = await Promise.all(runs.map(({ id }, n) => servers[n]!.client.runs.get(id, { wait: 120 })));

  partner.postMessage('report');
  const [{ served, refused }] = (await once(partner, 'message')) as [{ served: number[]; refused: number }];
  expect([refused, served.length, ...ended.map(({ status }) => status)]).toEqual([
    0,
    2 * ROWS,
    'completed',
    'completed',
  ]);
  expect(await Promise.all(servers.map((server) => server.metric('eddy_attempts_total')))).toEqual([ROWS, ROWS, 0]);
  // A busy machine can only lower the rate, so the best stretch counts. The servers take about ten turns in one.
  const rates = served.slice(STRETCH).map((end, n) => (1000 * STRETCH) / (end - served[n]!));
  expect(Math.max(...rates)).toBeGreaterThanOrEqual(0.95 * RATE);
});
