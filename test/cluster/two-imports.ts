import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { ROOT } from './services/index.js';
import { until, type TestCluster } from './test-cluster.js';

export const RATE = 50;
export const ROWS = 600;
const FLOWS = ['orders', 'customers'];

const importOf = (url: string) => ({
  do: [
    {
      for_each: `range(${ROWS}) | list`,
      max_parallel_iterations: 20,
      do: [{ step: 'http', params: { url }, limit: { key: 'partner', rate: RATE } }],
    },
  ],
});

/** Runs two imports on three servers against a partner with a rate limit. `served` holds the time of each call that it took. */
export async function runTwoImports(clusterWith: (env: Record<string, string>) => TestCluster) {
  const partner = new Worker(join(ROOT, 'test/cluster/fixtures/partner.cjs'), { workerData: RATE });
  const [{ port }] = (await once(partner, 'message')) as [AddressInfo];
  const cluster = clusterWith({ EDDY_HTTP_ALLOW: `127.0.0.1:${port}` });
  try {
    const servers = await cluster.start(3);
    const { client } = servers[2]!;
    for (const name of FLOWS) await client.flows.commit(name, importOf(`http://127.0.0.1:${port}/${name}`));

    // A run starts on the server that is asked, so the imports are on different servers, and the third looks on.
    const runs = await Promise.all(FLOWS.map((name, n) => servers[n]!.client.runs.start(name)));
    await until(async () => (await client.limits()).items[0]!.runs.length === 2, 1000);
    const ended = await Promise.all(runs.map(({ id }, n) => servers[n]!.client.runs.get(id, { wait: 120 })));

    partner.postMessage('report');
    const [report] = (await once(partner, 'message')) as [{ served: number[]; refused: number }];
    const attempts = await Promise.all(servers.map((server) => server.metric('eddy_attempts_total')));
    return { ...report, attempts, statuses: ended.map(({ status }) => status) };
  } finally {
    await Promise.all([cluster.dispose(), partner.terminate()]);
  }
}
