import { deepStrictEqual } from 'node:assert';
import { startKafka, startPostgres } from '../test/cluster/services/index.js';
import { inParallel, TestCluster } from '../test/cluster/test-cluster.js';
import { RATE, runTwoImports } from '../test/cluster/two-imports.js';
import { chainFlow, eachFlow, range } from './flows.js';
import { atLeast, atMost, figure, medians, timed, type Row } from './measure.js';

const WORKLOADS = [
  { name: 'runs of 1 step', runs: 1000, width: 64, steps: 1, flow: chainFlow(1), inputs: { n: 0 }, outputs: { n: 1 } },
  {
    name: 'runs of 10 steps',
    runs: 400,
    width: 64,
    steps: 10,
    flow: chainFlow(10),
    inputs: { n: 0 },
    outputs: { n: 10 },
  },
  {
    name: 'loops of 1,000 items, 20 wide',
    runs: 16,
    width: 8,
    steps: 1000,
    flow: eachFlow(20),
    inputs: { items: range(1000) },
    outputs: { sum: 500_500 },
  },
];

/** Real servers on Kafka and PostgreSQL, all on this machine. The time includes the read models' catching up. */
export async function* cluster(): AsyncGenerator<Row> {
  const [kafka, postgres] = await Promise.all([startKafka(), startPostgres()]);
  try {
    for (const count of [1, 2]) {
      const servers = new TestCluster(kafka, postgres.url, postgres.url);
      try {
        yield* measure(servers, count);
      } finally {
        await servers.dispose();
      }
    }
    const { served, refused } = await runTwoImports((env) => new TestCluster(kafka, postgres.url, postgres.url, env));
    const rate = (1000 * (served.length - 1)) / (served.at(-1)! - served[0]!);
    yield atLeast(`3 servers, 2 imports under a limit of ${RATE} calls a second`, rate, 0.95 * RATE, '/s');
    yield atMost('  answers of 429', refused, 0, '');
  } finally {
    await Promise.all([kafka.dispose(), postgres.dispose()]);
  }
}

async function* measure(servers: TestCluster, count: number): AsyncGenerator<Row> {
  const clients = (await servers.start(count)).map(({ client }) => client);
  for (const { name, runs, width, steps, flow, inputs, outputs } of WORKLOADS) {
    await clients[0]!.flows.commit('bench', flow);
    const round = async (): Promise<void> => {
      await inParallel(runs, width, async (n) => {
        deepStrictEqual((await clients[n % count]!.runs.start('bench', { inputs }, { wait: 300 })).outputs, outputs);
      });
      await clients[0]!.runs.list({ limit: 1 });
    };
    const { ms } = await medians({ ms: () => timed(round) });
    const measurement = `${count === 1 ? '1 server' : `${count} servers`}, ${name}, ${width} at once`;
    yield { measurement, figure: figure((runs * steps * 1000) / ms, ' steps/s') };
  }
}
