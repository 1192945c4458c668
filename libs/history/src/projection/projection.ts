import { sql, type Kysely, type Transaction } from 'kysely';
import { inChunks } from '#libs/runtime';
import type { Changes, RunChange } from './changes.js';
import { changeCounts, runCountsOf } from './counts.js';
import { saveExecutions, type RunExecutions, type Share } from './execution-rows.js';
import { saveLabels } from './label-rows.js';
import { GENERATION, prepareTables } from './prepare-tables.js';
import { PRUNED, type ApprovalRow, type RunCountRow, type RunRow, type Tables } from './tables.js';
import { WholeTables } from './whole-tables.js';

export interface Move {
  source: string;
  from: string;
  to: string;
}

type Enter = (tables: Transaction<Tables>) => Promise<void>;

/** What a stretch of events adds to the counts, and takes from them. */
interface Counted {
  /** The starts and ends of executions that the runs' rows had not seen. */
  executions: RunExecutions[];
  runsBefore: RunCountRow[];
  runsAfter: RunCountRow[];
}

/** Undoes the moves that were made before the one that failed. */
class Overtaken extends Error {}

/** Writes the read models. Any source of events may feed it, and may deliver an event more than once. */
export class Projection {
  /** What a transaction does first, where the database does not keep writers apart by itself. */
  protected readonly enter: Enter | undefined;
  /** The unique index of the runs is on these columns. */
  protected readonly runKey: string = 'organisation, id';
  #prepared: Promise<void> | undefined;
  #whole: WholeTables | undefined;

  constructor(protected readonly tables: Kysely<Tables>) {}

  /** Queries go through this database. */
  get database(): Kysely<Tables> {
    return this.#whole ?? this.tables;
  }

  /** From now on a query that meets tables which are being made again waits for this feed to fill them. */
  refillFrom(feed: { catchUp(): Promise<void> }): void {
    const refill = { generation: () => this.#positionOf(GENERATION), catchUp: () => feed.catchUp() };
    this.#whole = new WholeTables(this.tables, refill);
  }

  ready(): Promise<void> {
    return (this.#prepared ??= this.prepare(false).catch((error) => {
      this.#prepared = undefined;
      throw error;
    }));
  }

  /** Empties the tables, positions and all, so that every source begins again. */
  reset(): Promise<void> {
    return this.prepare(true);
  }

  /** Overwrites what is left of deleted rows, where the tables are in a file of Eddy's own. */
  async eraseDeleted(): Promise<void> {}

  /** Gives '' before anything has come from that source. */
  async position(source: string): Promise<string> {
    await this.ready();
    return this.#positionOf(source);
  }

  async #positionOf(source: string): Promise<string> {
    const row = await this.tables
      .selectFrom('positions')
      .select('position')
      .where('source', '=', source)
      .executeTakeFirst();
    return row?.position ?? '';
  }

  /** Saves changes with the source's new position. Says no, and saves nothing, if the source is no longer at `from`. */
  save(source: string, from: string, to: string, changes: Changes): Promise<boolean> {
    return this.saveMoves([{ source, from, to }], changes, this.enter);
  }

  /** Takes runs that are to be deleted out of the counts. Marking them as pruned in the same transaction makes that happen once. */
  uncount(organisation: string, shares: Map<string, Share>): Promise<void> {
    return this.tables.transaction().execute(async (tables) => {
      await this.enter?.(tables);
      const runs = tables.selectFrom('runs').selectAll().where('organisation', '=', organisation);
      const ended = runs.where('ended_at', 'is not', null).where('status', '!=', PRUNED.status);
      const rows = await ended.where('id', 'in', [...shares.keys()]).execute();
      const ids = rows.map(({ id }) => id);
      if (ids.length === 0) return;
      await tables
        .updateTable('runs')
        .set(PRUNED)
        .where('organisation', '=', organisation)
        .where('id', 'in', ids)
        .execute();
      await changeCounts(tables, 'run_counts', [], rows.flatMap(runCountsOf));
      // A share is short if another process was deleting the stream, and that process has subtracted the run.
      const whole = rows.filter(({ id, revision }) => revision <= shares.get(id)!.revision);
      await changeCounts(
        tables,
        'execution_counts',
        [],
        whole.flatMap(({ id }) => shares.get(id)!.counts),
      );
    });
  }

  protected prepare(anew: boolean): Promise<void> {
    return prepareTables(this.tables, anew);
  }

  protected saveMoves(moves: Move[], changes: Changes, enter: Enter | undefined): Promise<boolean> {
    const saved = this.tables.transaction().execute(async (tables) => {
      await enter?.(tables);
      if (!(await movePositions(tables, moves))) throw new Overtaken();
      const counted: Counted = { executions: [], runsBefore: [], runsAfter: [] };
      for (const some of inChunks([...changes.runs.values()])) await saveRuns(tables, some, this.runKey, counted);
      for (const some of inChunks(changes.skips)) {
        await tables
          .insertInto('skips')
          .values(some)
          .onConflict((conflict) => conflict.doNothing())
          .execute();
      }
      for (const some of inChunks([...changes.untold.values()])) await saveUntold(tables, some);
      // Every partition adds to the same counts, so their rows are locked last.
      await saveExecutions(tables, counted.executions);
      await changeCounts(tables, 'run_counts', counted.runsAfter, counted.runsBefore);
      return true;
    });
    return saved.catch((error: Error) => (error instanceof Overtaken ? false : Promise.reject(error)));
  }
}

/** Says whether every source was where its move begins. */
async function movePositions(tables: Transaction<Tables>, moves: Move[]): Promise<boolean> {
  const sources = moves.map(({ source }) => source);
  // Deleting takes the rows' locks and reads them at once. Whoever waited for those finds nothing, and is overtaken.
  const old = await tables.deleteFrom('positions').where('source', 'in', sources).returningAll().execute();
  const positions = new Map(old.map(({ source, position }) => [source, position]));
  if (moves.some(({ source, from }) => (positions.get(source) ?? '') !== from)) return false;
  const insert = tables
    .insertInto('positions')
    .values(moves.map(({ source, to }) => ({ source, position: to })))
    .onConflict((conflict) => conflict.doNothing());
  return Number((await insert.executeTakeFirst()).numInsertedOrUpdatedRows) === moves.length;
}

async function saveRuns(
  tables: Transaction<Tables>,
  changes: RunChange[],
  runKey: string,
  { executions, runsBefore, runsAfter }: Counted,
): Promise<void> {
  const stored = new Map<string, RunRow>();
  for (const organisation of new Set(changes.map((change) => change.organisation))) {
    const ids = changes.filter((change) => change.organisation === organisation).map(({ id }) => id);
    const query = tables.selectFrom('runs').selectAll().where('organisation', '=', organisation).where('id', 'in', ids);
    for (const row of await query.execute()) stored.set(`${organisation}/${row.id}`, row);
  }

  const rows: RunRow[] = [];
  runsBefore.push(...[...stored.values()].flatMap(runCountsOf));
  const labelled: Parameters<typeof saveLabels>[1] = [];
  for (const change of changes) {
    const { organisation, id, notes, inboxLength } = change;
    // Without its first event, these are the remains of a run that has been pruned.
    const row =
      stored.get(`${organisation}/${id}`) ??
      (notes[0]?.revision === 1 && ({ organisation, id, revision: 0 } as RunRow));
    if (!row) continue;
    const before = row.labels ? { ...row } : undefined;
    const asked = new Map<string, ApprovalRow>();
    const answered: string[] = [];
    let counted = row.revision;
    const isRemains = counted === 0 && notes[0]?.revision !== 1;
    const fresh = change.executions.filter(({ revision }) => !isRemains && revision > counted && (counted = revision));
    if (fresh.length > 0) executions.push([row, fresh]);
    for (const note of notes) {
      if (note.revision <= row.revision) continue;
      Object.assign(row, note.row);
      if (row.completed_position === null) Object.assign(row, note.completion);
      row.revision = note.revision;
      if (note.asked) asked.set(note.asked.key, { organisation, run_id: id, ...note.asked });
      if (note.answered && !asked.delete(note.answered) && stored.has(`${organisation}/${id}`))
        answered.push(note.answered);
    }
    row.revision = Math.max(row.revision, counted);
    row.inbox_length = Math.max(row.inbox_length, inboxLength);
    row.due = row.ended_at === null && row.inbox_length > row.inbox_read ? 0 : row.due_by_itself;
    rows.push(row);
    if (before ?? row.labels) labelled.push([before, row]);
    for (const some of inChunks([...asked.values()])) await tables.insertInto('approvals').values(some).execute();
    for (const keys of inChunks(answered)) {
      await tables
        .deleteFrom('approvals')
        .where('organisation', '=', organisation)
        .where('run_id', '=', id)
        .where('key', 'in', keys)
        .execute();
    }
  }

  if (rows.length === 0) return;
  runsAfter.push(...rows.flatMap(runCountsOf));
  await saveLabels(tables, labelled);
  const columns = (Object.keys(rows[0]!) as (keyof RunRow)[]).filter(
    (column) => column !== 'organisation' && column !== 'id',
  );
  await tables
    .insertInto('runs')
    .values(rows)
    .onConflict((conflict) =>
      conflict
        .expression(sql.raw(runKey))
        .doUpdateSet((eb) => Object.fromEntries(columns.map((column) => [column, eb.ref(`excluded.${column}`)]))),
    )
    .execute();
}

/** A row is kept only while its waiters may be untold. An old marker that comes again is acknowledged again. */
async function saveUntold(tables: Transaction<Tables>, marks: Tables['untold_waiters'][]): Promise<void> {
  const streams = marks.map(({ stream }) => stream);
  const stored = await tables.deleteFrom('untold_waiters').where('stream', 'in', streams).returningAll().execute();
  const before = new Map(stored.map((row) => [row.stream, row]));
  const untold = marks
    .map(({ stream, ended, told }) => {
      const old = before.get(stream);
      return { stream, ended: Math.max(ended, old?.ended ?? 0), told: Math.max(told, old?.told ?? 0) };
    })
    .filter(({ ended, told }) => ended > told);
  if (untold.length > 0) await tables.insertInto('untold_waiters').values(untold).execute();
}
