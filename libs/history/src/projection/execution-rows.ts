import type { Kysely } from 'kysely';
import { isFact, type RunEvent } from '#libs/engine';
import type { EventStore } from '#libs/event-store';
import { digest, eventsOf, inChunks, RUN_PREFIX, streamIn } from '#libs/runtime';
import { executionNoteOf, failureOf, Tally, type CountedRun, type ExecutionNote } from './executions.js';
import { LAYOUT, type ExecutionCountRow, type FailureRow, type Tables } from './tables.js';

/** The notes of a run that have not been counted before. */
export type RunExecutions = [run: CountedRun, notes: ExecutionNote[]];

/** What a run has added to the counts, once it has been projected up to `revision`. */
export interface Share {
  revision: number;
  counts: ExecutionCountRow[];
}

const COUNT_KEY = LAYOUT.execution_counts[0] as (keyof ExecutionCountRow)[];

/** Only an execution that is open at the end of a stretch gets a row of its own, which its end takes away. */
export async function saveExecutions(tables: Kysely<Tables>, runs: RunExecutions[]): Promise<void> {
  const tally = new Tally();
  const failures: FailureRow[] = [];
  const opened: Tables['open_executions'][] = [];
  const earlier = await takeStarts(tables, runs);
  for (const [run, notes] of runs) {
    const open = earlier.get(run) ?? new Map<string, number>();
    tally.add(run, notes, open);
    for (const [key, started_at] of open) opened.push({ id: openId(run, key), started_at });
    for (const note of notes) if (note.error) failures.push(failureOf(run, note, note.error));
  }
  for (const some of inChunks(opened)) {
    await tables
      .insertInto('open_executions')
      .values(some)
      .onConflict((conflict) =>
        conflict.column('id').doUpdateSet((eb) => ({ started_at: eb.ref('excluded.started_at') })),
      )
      .execute();
  }
  for (const some of inChunks(failures)) {
    await tables
      .insertInto('failures')
      .values(some)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  await addCounts(tables, tally.counts);
}

/** Gives, by run and key, the starts of the executions that began in an earlier stretch and end in this one. */
async function takeStarts(
  tables: Kysely<Tables>,
  runs: RunExecutions[],
): Promise<Map<CountedRun, Map<string, number>>> {
  const sought = new Map<string, [CountedRun, string]>();
  for (const [run, notes] of runs) {
    // Most executions end before the next one starts, which needs no set.
    let latest: string | undefined;
    const others = new Set<string>();
    for (const { key, outcome, isInstant } of notes) {
      if (outcome === undefined) {
        if (latest !== undefined) others.add(latest);
        latest = key;
      } else if (key === latest) latest = undefined;
      else if (!isInstant && !others.delete(key)) sought.set(openId(run, key), [run, key]);
    }
  }
  const starts = new Map<CountedRun, Map<string, number>>();
  for (const ids of inChunks([...sought.keys()])) {
    const taken = await tables.deleteFrom('open_executions').where('id', 'in', ids).returningAll().execute();
    for (const { id, started_at } of taken) {
      const [run, key] = sought.get(id)!;
      starts.set(run, (starts.get(run) ?? new Map<string, number>()).set(key, started_at));
    }
  }
  return starts;
}

function openId({ organisation, id }: CountedRun, key: string): string {
  return digest(`${organisation}/${id} ${key}`);
}

/** Rows with one key are added together first. They go in sorted, so that the writers of two partitions cannot deadlock. */
async function addCounts(tables: Kysely<Tables>, counts: ExecutionCountRow[], sign: 1 | -1 = 1): Promise<void> {
  const sums = new Map<string, ExecutionCountRow>();
  for (const row of counts) {
    const key = COUNT_KEY.map((column) => row[column]).join('\0');
    const sum = sums.get(key) ?? { ...row, count: 0, failed: 0, total_ms: 0 };
    sum.count += sign * row.count;
    sum.failed += sign * row.failed;
    sum.total_ms += sign * row.total_ms;
    sums.set(key, sum);
  }
  for (const keys of inChunks([...sums.keys()].sort())) {
    await tables
      .insertInto('execution_counts')
      .values(keys.map((key) => sums.get(key)!))
      .onConflict((conflict) =>
        conflict.columns(COUNT_KEY).doUpdateSet((eb) => ({
          count: eb('execution_counts.count', '+', eb.ref('excluded.count')),
          failed: eb('execution_counts.failed', '+', eb.ref('excluded.failed')),
          total_ms: eb('execution_counts.total_ms', '+', eb.ref('excluded.total_ms')),
        })),
      )
      .execute();
  }
}

/** Counts a run again from its events. */
export async function shareOf(store: EventStore, run: CountedRun): Promise<Share> {
  const tally = new Tally();
  const open = new Map<string, number>();
  let [revision, at] = [0, 0];
  for await (const batch of store.read(streamIn(run.organisation, RUN_PREFIX + run.id))) {
    const notes = (eventsOf(batch) as RunEvent[]).flatMap((event) => {
      if (isFact(event)) at = event.at;
      return executionNoteOf(event, at, ++revision) ?? [];
    });
    tally.add(run, notes, open);
  }
  return { revision, counts: tally.counts };
}

export async function subtractCounts(
  tables: Kysely<Tables>,
  organisation: string,
  counts: ExecutionCountRow[],
): Promise<void> {
  await addCounts(tables, counts, -1);
  const emptied = tables
    .deleteFrom('execution_counts')
    .where('organisation', '=', organisation)
    .where('count', '<=', 0);
  for (const hours of inChunks([...new Set(counts.map(({ hour }) => hour))]))
    await emptied.where('hour', 'in', hours).execute();
}
