import { deepStrictEqual } from 'node:assert';
import type { Api } from '#libs/sdk';
import { chainFlow } from './flows.js';
import { atLeast, atMost, figure, medians, timed, type Row } from './measure.js';
import { underLoad, withServer, type Served } from './served.js';

const MINUTES = 10;
const LISTS: Api.RunQuery[] = [{}, { flow: 'chain' }, { status: 'failed' }, { flow: 'chain', status: 'completed' }];

/** The time of the slowest kind of list. */
async function slowestList({ client }: Served, until: Date): Promise<number> {
  const queries = [...LISTS, { until: until.toISOString() }];
  const works = queries.map((query, index) => [index, () => timed(() => client.runs.list(query))] as const);
  return Math.max(...Object.values(await medians(Object.fromEntries(works), 5)));
}

/** The chain workload for ten minutes, and then lists over all the runs that it made. */
export async function* soak(): AsyncGenerator<Row> {
  yield* await withServer(async (server) => {
    await server.client.flows.commit('chain', chainFlow(10));
    const early = new Date(Date.now() + 30_000);
    const minutes: { runs: number; mib: number }[] = [];
    let firstList = 0;
    while (minutes.length < MINUTES) {
      let runs = 0;
      const end = performance.now() + 60_000;
      await underLoad(
        () => performance.now() < end,
        async () => {
          const n = runs++;
          deepStrictEqual((await server.start('chain', { n }, 60)).outputs, { n: n + 10 });
        },
      );
      if (minutes.push({ runs, mib: server.mib }) === 1) firstList = await slowestList(server, early);
    }
    const [first, second, last] = [minutes[0]!, minutes[1]!, minutes.at(-1)!];
    const lastList = await slowestList(server, early);
    const total = minutes.reduce((sum, { runs }) => sum + runs, 0);
    return [
      { measurement: 'the chain workload, in its first minute', figure: figure(first.runs / 6, ' steps/s') },
      atLeast('  its tenth minute, of that', (100 * last.runs) / first.runs, 80, '%'),
      { measurement: '  memory after two minutes', figure: figure(second.mib, ' MiB') },
      atMost('  after ten, against that', last.mib / second.mib, 1.2),
      { measurement: `the slowest list over ${figure(total)} runs`, figure: figure(lastList, ' ms') },
      atMost(`  against ${figure(first.runs)}`, lastList / firstList, 2),
    ];
  });
}
