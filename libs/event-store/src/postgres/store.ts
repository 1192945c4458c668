import type { Append, Batch, EventStore, PositionedBatch, StoredEvent } from '../event-store.js';
import { LargeValues } from '../values/large-values.js';
import { parsePosition } from '../positions.js';
import type { Address } from '../store-address.js';
import { newerFormat, unusable } from '../store-errors.js';
import { isBytesId, type StoredValue } from '../stored-value.js';
import { escapeName, unescapeName } from '../stream-names.js';
import { Watches } from '../watches.js';
import { Database, UPKEEP_MS } from './database.js';
import { FORMAT, keyOf, setUpSql, upgradeSql } from './schema.js';
import { sweepValues } from './sweep.js';
import { Writer } from './writer.js';

const WATCH_MS = 25;
const WATCH_ROWS = 10_000;
const PAGE_ROWS = 512;
const PAGE_BYTES = 4 * 1024 * 1024;

/** The client gives a `bigint` as a string. */
interface Row {
  position: string;
  stream: string;
  after: string;
  revision: string;
  version: number;
  events: string;
  /** Whether the page was cut short here, so that more may follow. */
  full: boolean;
}

export async function openPostgresStore(address: Address): Promise<EventStore> {
  const database = new Database(address);
  try {
    await database.change(setUpSql(address.namespace));
    const format = (await database.value<number>(`SELECT format AS value FROM ${database.schema}.store_format`))!;
    if (format > FORMAT) throw newerFormat(address.place, format, FORMAT);
    if (format < FORMAT) database.beforeChanges = upgradeSql(address.namespace);
    const store = new PostgresStore(database);
    await store.head();
    return store;
  } catch (error) {
    await database.close();
    throw error;
  }
}

class PostgresStore implements EventStore {
  private readonly values = new LargeValues();
  private readonly watches = new Watches((tell) => this.poll(tell), WATCH_MS);
  private readonly writer: Writer;
  private readonly appends: string;
  /** Watches are owed what comes after this. */
  private watched = '';
  private closed = false;

  constructor(private readonly database: Database) {
    this.writer = new Writer(database, this.values);
    this.appends = `${database.schema}.appends`;
  }

  append<E extends StoredEvent>(append: Append<E>): Promise<void> {
    return this.closed ? Promise.reject(unusable(this.database.place, 'it is closed')) : this.writer.append(append);
  }

  async *read<E extends StoredEvent>(stream: string, after = 0): AsyncIterable<Batch<E>> {
    for await (const row of this.rows('revision', after, `stream_key = ${keyOf('$2')}`, [escapeName(stream)])) {
      const events = await this.decode<E>(row);
      if (!events) return void (yield* this.read<E>(stream, after));
      const skipped = Math.max(0, after - Number(row.after));
      yield { stream, after: Number(row.after) + skipped, version: row.version, events: events.slice(skipped) };
      after = Number(row.revision);
    }
  }

  async *readAll({ after = '', prefix = '' } = {}): AsyncIterable<PositionedBatch> {
    const start = parsePosition(after, this.database.place);
    const values = [(await this.head()) || 0, escapeName(prefix)];
    for await (const row of this.rows('position', start, 'position <= $2 AND starts_with(stream, $3)', values)) {
      const { stream, version, position } = row;
      const events = await this.decode(row);
      if (events) yield { stream: unescapeName(stream), after: Number(row.after), version, events, position };
    }
  }

  async head(): Promise<string> {
    const head = (await this.database.value<string | null>(`SELECT max(position) AS value FROM ${this.appends}`)) ?? '';
    if (!this.watches.active) this.watched = head;
    return head;
  }

  async delete(streams: string[]): Promise<void> {
    await this.database.change(
      `SELECT ${this.database.schema}.delete_streams($1)`,
      [streams.map(escapeName)],
      UPKEEP_MS,
    );
  }

  /** It needs no lock, since a commit looks only at a stream's end, which stays. */
  async trim(stream: string, upto: number): Promise<void> {
    const ofStream = `FROM ${this.appends} WHERE stream_key = ${keyOf('$1')}`;
    await this.database.change(
      `DELETE ${ofStream} AND revision <= $2 AND EXISTS (SELECT ${ofStream} AND revision > $2)`,
      [escapeName(stream), upto],
      UPKEEP_MS,
    );
  }

  async sweep(): Promise<number> {
    const { schema } = this.database;
    await this.database.prepareToChange();
    const removed = await sweepValues(this.database);
    await this.database.rows(`VACUUM ${this.appends}, ${schema}.large_values`, [], UPKEEP_MS);
    return removed;
  }

  watch(listener: (stream: string) => void): () => void {
    if (this.closed) throw unusable(this.database.place, 'it is closed');
    return this.watches.add(listener);
  }

  async close(): Promise<void> {
    this.closed = true;
    this.watches.close();
    await this.writer.drained();
    await this.database.close();
  }

  /** Polling by position misses nothing when a connection drops, which a notification would. */
  private async poll(tell: (stream: string) => void): Promise<void> {
    const rows = await this.database.rows<{ stream: string; last: string; theirs: boolean }>(
      `SELECT stream, max(position) AS last, bool_or(writer != $2) AS theirs
       FROM (SELECT * FROM ${this.appends} WHERE position > $1 ORDER BY position LIMIT ${WATCH_ROWS}) AS recent
       GROUP BY stream ORDER BY last`,
      [this.watched || 0, this.writer.id],
    );
    for (const { stream, last, theirs } of rows) {
      if (theirs) tell(unescapeName(stream));
      this.watched = last;
    }
  }

  /** The rows whose `order` is past `start`, a page at a time. `values` count from $2. */
  private async *rows(
    order: 'position' | 'revision',
    start: number | bigint | string,
    condition: string,
    values: unknown[],
  ): AsyncIterable<Row> {
    const sql = `
      SELECT position, stream, after, revision, version, events, bytes >= ${PAGE_BYTES} OR count = ${PAGE_ROWS} AS full
      FROM (
        SELECT *, sum(octet_length(events)) OVER earlier AS bytes, row_number() OVER earlier AS count
        FROM (SELECT * FROM ${this.appends} WHERE ${order} > $1 AND ${condition} ORDER BY ${order} LIMIT ${PAGE_ROWS}) AS next
        WINDOW earlier AS (ORDER BY ${order})
      ) AS page
      WHERE bytes - octet_length(events) < ${PAGE_BYTES} ORDER BY ${order}`;
    for (;;) {
      const page = await this.database.rows<Row>(sql, [start, ...values]);
      yield* page;
      const last = page.at(-1);
      if (!last?.full) return;
      start = last[order];
    }
  }

  /** Gives nothing for an append that was removed, and its values swept, after its page was read. */
  private async decode<E extends StoredEvent>({ events, position }: Row): Promise<E[] | undefined> {
    try {
      return (await this.values.decode(events, this.loadValue)) as E[];
    } catch (error) {
      const rows = await this.database.rows(`SELECT FROM ${this.appends} WHERE position = $1`, [position]);
      if (rows.length > 0) throw error;
      return undefined;
    }
  }

  private readonly loadValue = async (hash: string): Promise<StoredValue> => {
    const { schema, place } = this.database;
    const sql = `SELECT ${isBytesId(hash) ? 'bytes' : 'value'} AS value FROM ${schema}.large_values WHERE hash = $1`;
    const value = await this.database.value<StoredValue>(sql, [hash]);
    if (value === undefined) throw unusable(place, `it is corrupt, and lacks the value ${hash}`);
    return value;
  };
}
