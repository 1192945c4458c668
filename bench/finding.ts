import { strictEqual } from 'node:assert';
import { sql } from 'kysely';
import { openMemoryStore } from '#libs/event-store';
import { openSqliteHistory, type History, type RunFilter } from '#libs/history';
import { atMost, figure, inFolder, medians, timed, type Row } from './measure.js';

/** Each search gives so many runs, however many there are. */
const SEARCHES: Record<string, [RunFilter, number]> = {
  'a label that 10 runs have': [{ label: 'customer=c7' }, 10],
  'a label that all runs have': [{ label: 'kind=order' }, 100],
  'both labels': [{ label: ['kind=order', 'customer=c7'] }, 10],
  'the node at which 10 runs failed': [{ status: 'failed', error_node: 'rare', retried: false }, 10],
  'that node, and the label of all runs': [{ label: 'kind=order', error_node: 'rare' }, 10],
};

/** The rows are written directly, since running a million flows would take far longer than the searches. */
async function fill({ projection }: History, count: number): Promise<void> {
  await projection.ready();
  const customers = sql.lit(count / 10);
  await sql`
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count})
    INSERT INTO runs (organisation, id, flow, status, started_at, ended_at, error_node, labels)
    SELECT 'default', 'r' || n, 'order', iif(n <= 10 OR n % 10 = 0, 'failed', 'completed'), n, n, iif(n <= 10, 'rare', NULL),
      json_object('kind', 'order', 'customer', 'c' || (n % ${customers})) FROM numbers`.execute(projection.database);
  await sql`
    INSERT INTO run_labels (organisation, run_id, label, started_at)
    SELECT organisation, runs.id, key || '=' || value, started_at FROM runs, json_each(labels)`.execute(
    projection.database,
  );
}

function timeSearches(count: number): Promise<Record<string, number>> {
  return inFolder(async (folder) => {
    const history = openSqliteHistory(folder, openMemoryStore());
    await fill(history, count);
    const works = Object.entries(SEARCHES).map(([name, [filter, found]]) => {
      const search = async (): Promise<void> =>
        strictEqual((await history.runs('default', filter)).items.length, found);
      return [name, () => timed(search)] as const;
    });
    return medians(Object.fromEntries(works), 21).finally(() => history.close());
  });
}

export async function* finding(): AsyncGenerator<Row> {
  const [few, many] = [await timeSearches(100_000), await timeSearches(1_000_000)];
  for (const name of Object.keys(SEARCHES)) {
    yield { measurement: `a search among 1,000,000 runs for ${name}`, figure: figure(many[name]!, ' ms') };
    yield atMost('  against one among 100,000', many[name]! / few[name]!, 2);
  }
}
