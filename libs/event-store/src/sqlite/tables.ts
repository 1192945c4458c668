import type { Database, Statement } from 'better-sqlite3';
import type { StoredValue } from '../stored-value.js';
import { escapeName, unescapeName } from '../stream-names.js';
import { prepareToWrite } from './file.js';

/**
 * An index on stream and revision would dirty a page for every stream in a commit. So `revisions` is filled in bulk,
 * each time this many appends have gathered, and the few since then (the tail) are searched directly.
 */
export const TAIL_MAX = 1024;
const PAGE_ROWS = 256;
const PAGE_CHARACTERS = 1024 * 1024;
/**
 * A row of this stream, which has no name, records that something was removed. It tells other connections to forget
 * what they remember, and keeps the positions before it from being used again.
 */
const REMOVALS = 0;

/** A deleted stream has a BLOB for a name until its rows are gone. Every BLOB sorts after all text. */
export const IS_DELETED = "name >= x''";
export const IN_TAIL = `position > (SELECT max(position) FROM appends) / ${TAIL_MAX} * ${TAIL_MAX}`;
const ROW = 'appends.position, after, appends.revision, version, appends.id, events';

/** One append. `revision` is that of its last event. */
export type Row = [position: number, after: number, revision: number, version: number, id: string, events: string];

/** What one commit adds, after the position `after`. */
export interface Rows {
  after: number;
  streams: [id: number, name: string][];
  values: [id: string, value: StoredValue][];
  appends: [streamId: number, ...Row][];
  trims: [stream: string, upto: number][];
}

export interface Page<R> {
  rows: R[];
  /** Whether it was cut short, so that more may follow. */
  full: boolean;
}

/** Where a stream ends. */
export interface Head {
  streamId: number;
  revision: number;
}

/** The SQL of reading and appending. Each query is over by the time its method returns. */
export class Tables {
  private readonly sql;
  private isWritable = false;

  constructor(private readonly database: Database) {
    const run = (source: string): Statement => database.prepare(source);
    const value = (source: string): Statement => run(source).pluck();
    const rows = (source: string): Statement => run(source).raw();
    this.sql = {
      beginRead: run('BEGIN'),
      beginWrite: run('BEGIN IMMEDIATE'),
      commit: run('COMMIT'),
      dataVersion: value('PRAGMA data_version'),
      lastPosition: value('SELECT coalesce(max(position), 0) FROM appends'),
      lastBatch: value(`
        SELECT position FROM appends CROSS JOIN streams ON streams.id = stream
        WHERE NOT ${IS_DELETED} ORDER BY position DESC LIMIT 1`),
      idAt: value(`
        SELECT appends.id FROM appends CROSS JOIN streams ON streams.id = stream
        WHERE position = ? AND NOT ${IS_DELETED}`),
      removalAfter: value(`SELECT 1 FROM appends WHERE position > ? AND stream = ${REMOVALS}`),
      streamId: value('SELECT id FROM streams WHERE name = ?'),
      lastStreamId: value('SELECT coalesce(max(id), 0) FROM streams'),
      addStream: run('INSERT INTO streams VALUES (?, ?)'),
      addAppend: run('INSERT INTO appends VALUES (?, ?, ?, ?, ?, ?, ?)'),
      indexTail: run(
        'INSERT INTO revisions SELECT stream, revision, position FROM appends WHERE position > ? ORDER BY 1, 2',
      ),
      tailRevision: value(
        `SELECT revision FROM appends WHERE ${IN_TAIL} AND stream = ? ORDER BY position DESC LIMIT 1`,
      ),
      indexedRevision: value('SELECT max(revision) FROM revisions WHERE stream = ?'),
      tailRows: rows(`SELECT ${ROW} FROM appends WHERE ${IN_TAIL} AND stream = ? AND revision > ? ORDER BY position`),
      indexedRows: rows(`
        SELECT ${ROW} FROM revisions CROSS JOIN appends USING (position)
        WHERE revisions.stream = ? AND revisions.revision > ? ORDER BY revisions.revision`),
      allRows: rows(`
        SELECT ${ROW}, name FROM appends CROSS JOIN streams ON streams.id = stream
        WHERE position > ? AND position <= ? AND instr(name, ?) = 1 AND NOT ${IS_DELETED} ORDER BY position`),
      streamsBetween: value(`
        SELECT name FROM streams
        WHERE id IN (SELECT stream FROM appends WHERE position > ? AND position <= ?) AND NOT ${IS_DELETED}`),
      trimIndexed: run(
        'DELETE FROM appends WHERE position IN (SELECT position FROM revisions WHERE stream = ? AND revision <= ?)',
      ),
      trimTail: run(`DELETE FROM appends WHERE ${IN_TAIL} AND stream = ? AND revision <= ?`),
      trimIndex: run('DELETE FROM revisions WHERE stream = ? AND revision <= ?'),
      addValue: run('INSERT OR IGNORE INTO large_values VALUES (?, ?)'),
      value: value('SELECT value FROM large_values WHERE hash = ?'),
    };
  }

  transaction<T>(mode: 'beginRead' | 'beginWrite', work: () => T): T {
    if (mode === 'beginWrite' && !this.isWritable) {
      prepareToWrite(this.database);
      this.isWritable = true;
    }
    this.sql[mode].run();
    try {
      const result = work();
      this.sql.commit.run();
      return result;
    } catch (error) {
      if (this.database.inTransaction) this.database.exec('ROLLBACK');
      throw error;
    }
  }

  /** Changes whenever another connection has committed. */
  dataVersion(): number {
    return this.sql.dataVersion.get() as number;
  }

  lastPosition(): number {
    return this.sql.lastPosition.get() as number;
  }

  lastBatch(): number | undefined {
    return this.sql.lastBatch.get() as number | undefined;
  }

  idAt(position: number): string | undefined {
    return this.sql.idAt.get(position) as string | undefined;
  }

  hasRemovalAfter(position: number): boolean {
    return this.sql.removalAfter.get(position) !== undefined;
  }

  /** Comes before the removal, in its transaction. */
  addRemoval(): void {
    const position = this.lastPosition() + 1;
    this.addAppend([REMOVALS, position, 0, position, 0, '', '']);
  }

  /** It needs no row of `REMOVALS`, since the stream's end and the store's last position both stay. */
  trim(stream: string, upto: number): void {
    const head = this.head(stream);
    if (!head || head.revision <= upto) return;
    const { trimIndexed, trimTail, trimIndex } = this.sql;
    for (const statement of [trimIndexed, trimTail, trimIndex]) statement.run(head.streamId, upto);
  }

  head(stream: string): Head | undefined {
    const streamId = this.sql.streamId.get(escapeName(stream)) as number | undefined;
    if (streamId === undefined) return undefined;
    const revision = (this.sql.tailRevision.get(streamId) ?? this.sql.indexedRevision.get(streamId)) as number;
    return { streamId, revision };
  }

  lastStreamId(): number {
    return this.sql.lastStreamId.get() as number;
  }

  addStream(stream: string, id = this.lastStreamId() + 1): number {
    this.sql.addStream.run(id, escapeName(stream));
    return id;
  }

  /** SQLite keeps a value that is bytes as a BLOB, whatever the type of the column. */
  insert({ streams, values, appends, trims }: Rows): void {
    for (const [id, name] of streams) this.addStream(name, id);
    for (const [id, value] of values) this.sql.addValue.run(id, value);
    for (const append of appends) this.addAppend(append);
    for (const [stream, upto] of trims) this.trim(stream, upto);
  }

  /** Positions must follow each other without gaps. */
  private addAppend([streamId, position, after, revision, version, id, events]: Rows['appends'][number]): void {
    this.sql.addAppend.run(position, streamId, after, revision, version, id, events);
    if (position % TAIL_MAX === 0) this.sql.indexTail.run(position - TAIL_MAX);
  }

  /** The appends that hold a stream's events after its first `after`. Needs a transaction, as the tail can move. */
  streamPage(stream: string, after: number, rowsMax = PAGE_ROWS): Page<Row> {
    const page: Page<Row> = { rows: [], full: false };
    const streamId = this.sql.streamId.get(escapeName(stream));
    if (streamId === undefined) return page;
    fill(page, this.sql.indexedRows.iterate(streamId, after), rowsMax);
    if (!page.full) fill(page, this.sql.tailRows.iterate(streamId, after), rowsMax);
    return page;
  }

  allPage(after: number, last: number, prefix: string): Page<[...Row, stream: string]> {
    const page: Page<[...Row, string]> = { rows: [], full: false };
    fill(page, this.sql.allRows.iterate(after, last, escapeName(prefix)), PAGE_ROWS);
    for (const row of page.rows) row[6] = unescapeName(row[6]);
    return page;
  }

  streamsBetween(after: number, last: number): string[] {
    return (this.sql.streamsBetween.all(after, last) as string[]).map(unescapeName);
  }

  value(hash: string): StoredValue | undefined {
    return this.sql.value.get(hash) as StoredValue | undefined;
  }

  close(): void {
    this.database.close();
  }
}

function fill<R extends [...Row, ...unknown[]]>(page: Page<R>, rows: Iterable<unknown>, rowsMax: number): void {
  let characters = 0;
  for (const row of rows as Iterable<R>) {
    characters += row[5].length;
    page.full = page.rows.push(row) >= rowsMax || characters >= PAGE_CHARACTERS;
    if (page.full) return;
  }
}
