import type { Kysely } from 'kysely';
import { isFact, type RunEvent } from '#libs/engine';
import type { EventStore } from '#libs/event-store';
import { digest, eventsOf, inChunks, RUN_PREFIX, streamIn } from '#libs/runtime';
import { changeCounts } from './counts.js';
import {
  executionNoteOf,
  failureOf,
  nodeIn,
  Tally,
  type CountedRun,
  type ExecutionNote,
  type Start,
} from './executions.js';
import type { ExecutionCountRow, FailureRow, OpenCountRow, OpenRow, Tables } from './tables.js';
import { storedName } from './texts.js';

/** The notes of a run that have not been counted before. */
export type RunExecutions = [run: CountedRun, notes: ExecutionNote[]];

/** What a run has added to the counts, once it has been projected up to `revision`. */
export interface Share {
  revision: number;
  counts: ExecutionCountRow[];
}

/** Only an execution that is open at the end of a stretch gets a row of its own, which its end takes away. */
export async function saveExecutions(tables: Kysely<Tables>, runs: RunExecutions[]): Promise<void> {
  const tally = new Tally();
  const failures: FailureRow[] = [];
  const opened: OpenRow[] = [];
  const { starts: earlier, closed } = await takeStarts(tables, runs);
  for (const [run, notes] of runs) {
    const open = earlier.get(run) ?? new Map<string, Start>();
    tally.add(run, notes, open);
    for (const [key, start] of open) opened.push(openRowOf(run, key, start));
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
  await changeCounts(tables, 'execution_counts', tally.counts);
  await changeCounts(tables, 'open_counts', openCountsOf(opened), openCountsOf(closed));
}

function openRowOf(run: CountedRun, key: string, { at: started_at, awaits }: Start): OpenRow {
  const place = { organisation: run.organisation, run_id: run.id, flow: storedName(run.flow), node: nodeIn(key) };
  return { id: openId(run, key), ...place, started_at, awaits: awaits ?? null };
}

function openCountsOf(rows: OpenRow[]): OpenCountRow[] {
  return rows.flatMap(({ organisation, flow, node, awaits }) =>
    awaits ? { organisation, flow, node, awaits, count: 1 } : [],
  );
}

/** Gives, by run and key, the starts of the executions that began in an earlier stretch and end in this one, and their rows. */
async function takeStarts(
  tables: Kysely<Tables>,
  runs: RunExecutions[],
): Promise<{ starts: Map<CountedRun, Map<string, Start>>; closed: OpenRow[] }> {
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
  const starts = new Map<CountedRun, Map<string, Start>>();
  const closed: OpenRow[] = [];
  for (const ids of inChunks([...sought.keys()])) {
    const taken = await tables.deleteFrom('open_executions').where('id', 'in', ids).returningAll().execute();
    closed.push(...taken);
    for (const { id, started_at } of taken) {
      const [run, key] = sought.get(id)!;
      starts.set(run, (starts.get(run) ?? new Map<string, Start>()).set(key, { at: started_at }));
    }
  }
  return { starts, closed };
}

function openId({ organisation, id }: CountedRun, key: string): string {
  return digest(`${organisation}/${id} ${key}`);
}

/** Counts a run again from its events. */
export async function shareOf(store: EventStore, run: CountedRun): Promise<Share> {
  const tally = new Tally();
  const open = new Map<string, Start>();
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
