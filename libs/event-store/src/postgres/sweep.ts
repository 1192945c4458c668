import { type Database, UPKEEP_MS } from './database.js';

/** One step deletes about this much under the store's lock. A row counts for more than its value. */
const STEP_BYTES = 8 * 1024 * 1024;
const ROW_BYTES = 4096;

/** The last append and the last large value, as of some moment. */
type Mark = [position: string, serial: string];

/** Removes the large values that nothing uses, and gives their number. It searches without the store's lock. */
export async function sweepValues(database: Database): Promise<number> {
  const { schema } = database;
  let mark = await markOf(database);
  // A value is newer than its parts, so in this order none is ever left without them.
  const unused = await database.rows<{ hash: string; bytes: number }>(
    `SELECT hash, coalesce(octet_length(value), octet_length(bytes)) AS bytes FROM ${schema}.large_values
     JOIN (SELECT hash FROM ${schema}.large_values EXCEPT SELECT ${schema}.used_values(0, $1)) AS unused USING (hash)
     WHERE serial <= $1 ORDER BY serial DESC`,
    [mark[1]],
    UPKEEP_MS,
  );
  const spared = new Set<string>();
  let removed = 0;
  for (const hashes of inSteps(unused)) {
    const next = await markOf(database);
    const used = await database.rows<{ hash: string }>(`SELECT ${schema}.used_values($1, $2) AS hash`, mark, UPKEEP_MS);
    for (const { hash } of used) spared.add(hash);
    mark = next;
    const values = [hashes.filter((hash) => !spared.has(hash)), ...mark];
    removed += (await database.change<number>(
      `SELECT ${schema}.sweep_values($1, $2, $3) AS value`,
      values,
      UPKEEP_MS,
    ))!;
  }
  return removed;
}

async function markOf(database: Database): Promise<Mark> {
  const { schema } = database;
  return (await database.value<Mark>(`SELECT ARRAY[
    (SELECT coalesce(max(position), 0) FROM ${schema}.appends),
    (SELECT coalesce(max(serial), 0) FROM ${schema}.large_values)
  ] AS value`))!;
}

function* inSteps(values: { hash: string; bytes: number }[]): Iterable<string[]> {
  let step: string[] = [];
  let room = STEP_BYTES;
  for (const { hash, bytes } of values) {
    step.push(hash);
    if ((room -= bytes + ROW_BYTES) > 0) continue;
    yield step;
    [step, room] = [[], STEP_BYTES];
  }
  if (step.length > 0) yield step;
}
