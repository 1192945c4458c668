import { strictEqual } from 'node:assert';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { FlowDocument, NodeDocument } from '#libs/sdk';
import { query, startEsdbDouble, startKafka, startPostgres } from '../test/cluster/services/index.js';
import { over } from './features.js';
import { atMost, figure, inFolder, type Row } from './measure.js';
import { serving, withServer, type Served } from './served.js';
import { all } from './width.js';

const LAPS = 200;
/** Ten times the laps may take this many times the room. Storing each lap's value whole would take a hundred. */
const GROWTH_MAX = 15;
const LINE = "(loop.item ~ ' ' ~ (loop.item | string | hash) ~ ' ' ~ (run.id ~ loop.item) | hash('sha512'))";

function growing(initial: unknown, expr: string, ...more: NodeDocument[]): (laps: number) => FlowDocument {
  const body = [{ id: 'put', type: 'set_vars', assignments: [{ name: 'all', expr }] } as NodeDocument, ...more];
  return (laps) => over(laps, {}, body, { state: { all: { initial } } });
}

const GROWTHS = {
  'an appended list': growing([], `run.vars.all + [${LINE}]`),
  'joined text': growing('', `run.vars.all ~ ${LINE}`),
  'a merged mapping': growing({}, `run.vars.all | combine({'k' ~ loop.item: ${LINE}})`),
  'a conversation passed to each step': growing([], `run.vars.all + [{'role': 'user', 'content': ${LINE}}]`, {
    id: 'think',
    type: 'step',
    handler: 'flag',
    params: { messages: '{{ run.vars.all }}' },
  }),
};

async function runOn({ client }: Served, flow: FlowDocument): Promise<void> {
  await client.flows.commit('flow', flow);
  strictEqual((await client.runs.start('flow', {}, { wait: 280 })).status, 'completed');
}

async function* rows(store: string, bytesOf: (flow: FlowDocument) => Promise<number>): AsyncGenerator<Row> {
  for (const [name, flow] of Object.entries(GROWTHS)) {
    const [few, many] = [await bytesOf(flow(LAPS)), await bytesOf(flow(10 * LAPS))];
    yield atMost(`${store}: ${name}, ${figure(many / 1024, ' KiB')}`, many / few, GROWTH_MAX);
  }
}

/** The room that a value takes which grows at each of 2,000 laps, against 200, in each store. */
export async function* disk(): AsyncGenerator<Row> {
  yield* rows('SQLite', (flow) =>
    inFolder(async (data) => {
      await serving(data, (server) => runOn(server, flow));
      return statSync(join(data, 'events.db')).size;
    }),
  );
  const [kafka, postgres, double] = await Promise.all([startKafka(), startPostgres(), startEsdbDouble()]);
  const postgresBytes = async (): Promise<number> => {
    const sql = "SELECT pg_total_relation_size('eddy.appends') + pg_total_relation_size('eddy.large_values') AS bytes";
    const [{ bytes }] = (await query(postgres.url, sql)) as [{ bytes: string }];
    return Number(bytes);
  };
  const stores = [
    ['PostgreSQL', postgres.url, postgresBytes],
    ['EventStoreDB double', double.url, () => statSync(double.events).size],
  ] as const;
  try {
    for (const [index, [name, url, size]] of stores.entries()) {
      const flags = [
        '--kafka',
        kafka.brokers.join(),
        '--store',
        url,
        '--history',
        `${postgres.url}?namespace=b${index}`,
      ];
      const measure = async (server: Served): Promise<Row[]> =>
        all(
          rows(name, async (flow) => {
            const before = await size();
            await runOn(server, flow);
            return (await size()) - before;
          }),
        );
      yield* await withServer(measure, flags, { EDDY_KAFKA_PREFIX: `bench${index}` });
    }
  } finally {
    await Promise.all([kafka.dispose(), postgres.dispose(), double.dispose()]);
  }
}
