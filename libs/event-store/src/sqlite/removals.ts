import type { Database, Statement } from 'better-sqlite3';
import { escapeName } from '../stream-names.js';
import { emptyLog, STEP_BYTES } from './steps.js';
import { IN_TAIL, IS_DELETED, type Tables } from './tables.js';

/** Deleting a row costs about as much as this many more bytes in it, since its neighbours are written again. */
const ROW_BYTES = 2048;
const PAGE_ROWS = 1024;
const INCREMENTAL = 2;
/** A file that cannot shrink in steps is rewritten once it holds no more than this, which is then a short step too. */
const REWRITTEN_BYTES_MAX = 4 * STEP_BYTES;
const SHRINK_PAGES = 64;
const SHRINK_MS = 100;

export interface ValueRow {
  rowid: number;
  hash: string;
  /** What deleting it counts towards `STEP_BYTES`. */
  cost: number;
}

/** The SQL that takes things out of the database and gives their space back, a bounded amount at a time. */
export class Removals {
  private readonly sql;

  constructor(
    private readonly database: Database,
    private readonly tables: Tables,
  ) {
    const run = (source: string): Statement => database.prepare(source);
    const cost = (column: string): string => `octet_length(${column}) + ${ROW_BYTES} AS cost`;
    this.sql = {
      hide: run('UPDATE streams SET name = CAST(id AS BLOB) WHERE name = ?'),
      pastOneStep: run(`
        SELECT 1 FROM revisions WHERE stream = (SELECT id FROM streams WHERE name = ?) AND revision <= ?
        LIMIT 1 OFFSET ${STEP_BYTES / ROW_BYTES}`),
      moves: [
        'appends SET stream = :to WHERE position IN (SELECT position FROM revisions WHERE stream = :from AND revision > :upto)',
        `appends SET stream = :to WHERE ${IN_TAIL} AND stream = :from AND revision > :upto`,
        'revisions SET stream = :to WHERE stream = :from AND revision > :upto',
      ].map((change) => run(`UPDATE ${change}`)),
      hidden: run(`SELECT id FROM streams WHERE ${IS_DELETED} LIMIT 1`).pluck(),
      indexed: run(`
        SELECT position, revisions.revision, ${cost('events')} FROM revisions CROSS JOIN appends USING (position)
        WHERE revisions.stream = ? ORDER BY revisions.revision LIMIT ${PAGE_ROWS}`),
      tail: run(`SELECT position, revision, ${cost('events')} FROM appends WHERE ${IN_TAIL} AND stream = ?`),
      deleteAppend: run('DELETE FROM appends WHERE position = ?'),
      deleteRevision: run('DELETE FROM revisions WHERE stream = ? AND revision = ?'),
      deleteStream: run('DELETE FROM streams WHERE id = ?'),
      values: run(`
        SELECT rowid, hash, ${cost('value')} FROM large_values WHERE rowid < ? ORDER BY rowid DESC LIMIT ${PAGE_ROWS}`),
      deleteValue: run('DELETE FROM large_values WHERE hash = ?'),
    };
  }

  /** Takes the streams' names away, so that each is gone whole however many steps its rows take. */
  hide(streams: string[]): void {
    this.tables.addRemoval();
    for (const stream of streams) this.sql.hide.run(escapeName(stream));
  }

  /** Whether a trim would delete too many rows for one step, as the first trim of a stream of format 1 can. */
  isLongTrim(stream: string, upto: number): boolean {
    return this.sql.pastOneStep.get(escapeName(stream), upto) !== undefined;
  }

  /** Trims by hiding the stream, and moving the appends that stay to a new stream of the same name. */
  hideUpTo(stream: string, upto: number): void {
    const head = this.tables.head(stream);
    if (!head || head.revision <= upto) return;
    this.hide([stream]);
    const to = this.tables.addStream(stream);
    for (const move of this.sql.moves) move.run({ from: head.streamId, to, upto });
  }

  /** Deletes one step's worth of the rows of hidden streams, and says whether more may be left. */
  deleteHidden(): boolean {
    const { hidden, indexed, tail, deleteAppend, deleteRevision, deleteStream } = this.sql;
    let room = STEP_BYTES;
    for (let stream; (stream = hidden.get()) !== undefined;) {
      let rows = indexed.all(stream) as { position: number; revision: number; cost: number }[];
      if (rows.length === 0) rows = tail.all(stream) as typeof rows;
      if (rows.length === 0) deleteStream.run(stream);
      for (const { position, revision, cost } of rows) {
        deleteAppend.run(position);
        deleteRevision.run(stream, revision);
        if ((room -= cost) <= 0) return true;
      }
    }
    return false;
  }

  /** Gives some of the large values that were stored before a row, newest first. */
  valuesBefore(rowid: number): ValueRow[] {
    return this.sql.values.all(rowid) as ValueRow[];
  }

  deleteValue(hash: string): number {
    return this.sql.deleteValue.run(hash).changes;
  }

  /**
   * Gives one step's worth of free pages back to the file system, and says whether more could go. Every step that frees
   * pages ends with this, because SQLite searches the whole list of free pages for each one that it gives back.
   */
  shrink(): boolean {
    if (this.setting('auto_vacuum') !== INCREMENTAL) return false;
    const deadline = performance.now() + SHRINK_MS;
    const pagesMax = (2 * STEP_BYTES) / this.setting('page_size');
    for (let pages = 0; this.setting('freelist_count') > 0; pages += SHRINK_PAGES) {
      if (pages >= pagesMax || performance.now() > deadline) return true;
      this.database.exec(`PRAGMA incremental_vacuum(${SHRINK_PAGES})`);
    }
    return false;
  }

  /** A file that began in format 1 lacks the map that shrinking in steps needs, and only a rewrite adds one. */
  rewriteIfSmall(): void {
    if (this.setting('auto_vacuum') === INCREMENTAL) return;
    const bytes = (this.setting('page_count') - this.setting('freelist_count')) * this.setting('page_size');
    if (bytes <= REWRITTEN_BYTES_MAX) this.database.exec('PRAGMA auto_vacuum = INCREMENTAL; VACUUM');
  }

  emptyLog(): void {
    emptyLog(this.database);
  }

  private setting(name: string): number {
    return this.database.pragma(name, { simple: true }) as number;
  }
}
