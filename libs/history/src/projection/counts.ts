import { sql, type Kysely } from 'kysely';
import type { RunStatus } from '#libs/engine';
import { inChunks } from '#libs/runtime';
import { HOUR_MS } from './executions.js';
import { LAYOUT, UNLISTED, type RunCountRow, type RunRow, type Tables } from './tables.js';
import { storedName } from './texts.js';

/** In these tables every column outside the key is a sum. */
type CountTable = 'execution_counts' | 'open_counts' | 'run_counts';
type Row = Record<string, string | number>;

/**
 * Adds and subtracts rows, and deletes those that come to nothing. Rows with one key are added together first. They go
 * in sorted, so that the writers of two partitions cannot deadlock.
 */
export async function changeCounts<Name extends CountTable>(
  database: Kysely<Tables>,
  name: Name,
  added: Tables[Name][],
  subtracted: Tables[Name][] = [],
): Promise<void> {
  const [key, layout] = LAYOUT[name];
  const summed = Object.keys(layout).filter((column) => !key.includes(column));
  const sums = new Map<string, Row>();
  function add(rows: object[], sign: number): void {
    for (const row of rows as Row[]) {
      const place = key.map((column) => row[column]).join('\0');
      const before = sums.get(place);
      const sum = before ?? { ...row };
      for (const column of summed) sum[column] = Number(before?.[column] ?? 0) + sign * Number(row[column]);
      sums.set(place, sum);
    }
  }
  add(added, 1);
  add(subtracted, -1);

  const tables = database as unknown as Kysely<Record<CountTable, Row>>;
  const table: CountTable = name;
  const totals = summed.map(
    (column) => [column, sql<number>`${sql.id(table, column)} + ${sql.id('excluded', column)}`] as const,
  );
  const changed = [...sums.keys()].filter((place) => summed.some((column) => sums.get(place)![column] !== 0));
  for (const places of inChunks(changed.sort())) {
    const rows = places.map((place) => sums.get(place)!);
    await tables
      .insertInto(table)
      .values(rows)
      .onConflict((conflict) => conflict.columns(key).doUpdateSet(Object.fromEntries(totals)))
      .execute();
    const lowered = rows.filter(({ count }) => Number(count) <= 0);
    if (lowered.length === 0) continue;
    let emptied = tables.deleteFrom(table).where('count', '<=', 0);
    // The key's first two columns keep the search to a few rows.
    for (const column of key.slice(0, 2))
      emptied = emptied.where(column, 'in', [...new Set(lowered.map((row) => row[column]!))]);
    await emptied.execute();
  }
}

/** Gives what a run adds to the counts of runs as it stands. Those count what a list shows by default. */
export function runCountsOf(run: RunRow): RunCountRow[] {
  const { organisation, status, parent_id, started_at, error_code, error_node } = run;
  if (parent_id !== null || UNLISTED.includes(status)) return [];
  const place = { organisation, hour: Math.floor(started_at / HOUR_MS), flow: storedName(run.flow) };
  const cause = { error_code: storedName(error_code ?? ''), error_node: error_node ?? '' };
  return [{ ...place, status: status as RunStatus, ...cause, count: 1 }];
}
