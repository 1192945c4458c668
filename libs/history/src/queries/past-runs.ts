import type { Kysely, SelectQueryBuilder } from 'kysely';
import type { EventOf } from '#libs/engine';
import type { EventStore } from '#libs/event-store';
import type { JsonObject } from '#libs/json';
import { firstEventOf, inChunks, RUN_PREFIX, streamIn, type PastRuns, type Series } from '#libs/runtime';
import { storedKey } from '../projection/changes.js';
import { storable } from '../projection/texts.js';
import type { Feed } from '../projection/store-feed.js';
import { UNLISTED, type RunRow, type Tables } from '../projection/tables.js';

const COLUMNS = ['id', 'retry_of', 'begun_position', 'completed_position', 'completed_revision'] as const;

type Row = Pick<RunRow, (typeof COLUMNS)[number]>;
/** A series as the rows name it. Without `concurrency_key`, all runs of the flow. */
export type StoredSeries = Pick<RunRow, 'flow'> & Partial<Pick<RunRow, 'concurrency_key'>>;

/**
 * One organisation's runs, in the order that `run.previous` goes by. A run's place is where it completed. A retry has the
 * place of its original, the first run in its chain that began: where that completed, or else where it began.
 */
export class ProjectedPastRuns implements PastRuns {
  constructor(
    private readonly database: Kysely<Tables>,
    private readonly feed: Feed,
    private readonly store: EventStore,
    private readonly organisation: string,
  ) {}

  async latest(series: Series, before?: string): Promise<{ id: string; outputs: JsonObject } | undefined> {
    await this.feed.catchUp();
    const [bound] = before === undefined ? [] : await this.#rows([before]);
    const latest = await this.latestRow(stored(series), bound?.begun_position);
    if (!latest) return undefined;
    const stream = streamIn(this.organisation, RUN_PREFIX + latest.id);
    const event = await firstEventOf<EventOf<'run_ended'>>(this.store, stream, latest.completed_revision! - 1);
    return event?.ending.status === 'completed' ? { id: latest.id, outputs: event.ending.outputs } : undefined;
  }

  /** Gives the latest row as the tables stand, without catching up. */
  async latestRow(series: StoredSeries, before?: string | null): Promise<Row | undefined> {
    let latest: { row: Row; place: string } | undefined;
    for (const line of await this.#lastLines(series, { before })) {
      const place = line[0]!.completed_position ?? line[0]!.begun_position!;
      if (!latest || place > latest.place) latest = { row: line.at(-1)!, place };
    }
    return latest?.row;
  }

  async coverOf(series: Series, id: string): Promise<string | undefined> {
    await this.feed.catchUp();
    const [own] = await this.#linesTo(await this.#rows([id]));
    const after = own?.[0]?.begun_position;
    if (!after || own.some(({ completed_position }) => completed_position)) return undefined;
    // A retry of what had completed before then goes over old ground.
    const isNew = (line: Row[]): boolean =>
      !line.some((row) => row.completed_position && row.completed_position < after);
    return (await this.#lastLines(stored(series), { after })).find(isNew)?.at(-1)!.id;
  }

  async retriesOf(id: string): Promise<{ id: string; ended: boolean }[]> {
    await this.feed.catchUp();
    return (await this.retryRows([id])).map((row) => ({ id: row.id, ended: row.ended_at !== null }));
  }

  /** The retries of these runs as the tables stand, oldest first for each. */
  async retryRows(ids: string[]): Promise<Pick<RunRow, 'id' | 'retry_of' | 'ended_at'>[]> {
    const rows = [];
    for (const some of inChunks(ids)) {
      const query = this.#runs.select(['id', 'retry_of', 'ended_at', 'started_at', 'status']);
      rows.push(...(await query.where('retry_of', 'in', some).execute()));
    }
    // Done here, so that no index on the status or the start looks better to the database than that on `retry_of`.
    return rows.filter(({ status }) => !UNLISTED.includes(status)).sort((a, b) => a.started_at - b.started_at);
  }

  get #runs(): SelectQueryBuilder<Tables, 'runs', object> {
    return this.database.selectFrom('runs').where('organisation', '=', this.organisation);
  }

  /** The lines to the last completed run that is no retry, and to the retries that completed after it; the last first. */
  async #lastLines(
    { flow, concurrency_key: key }: StoredSeries,
    { before, after }: { before?: string | null; after?: string },
  ): Promise<Row[][]> {
    let completed = this.#runs.select(COLUMNS).where('flow', '=', flow).orderBy('completed_position', 'desc');
    if (key !== undefined) completed = completed.where('concurrency_key', key === null ? 'is' : '=', key);
    if (before) completed = completed.where('completed_position', '<', before);
    const since = (position = ''): typeof completed => completed.where('completed_position', '>', position);
    const last = await since(after).limit(1).executeTakeFirst();
    if (!last?.retry_of) return last ? [[last]] : [];
    const plain = await since(after).where('retry_of', 'is', null).limit(1).executeTakeFirst();
    const retries = await since(plain?.completed_position ?? after).execute();
    return this.#linesTo(plain ? [...retries, plain] : retries);
  }

  /** Gives, for each run, the runs of its chain that began, from its original to itself. */
  async #linesTo(ends: Row[]): Promise<Row[][]> {
    const rows = new Map(ends.map((row) => [row.id, row]));
    for (let found = ends; found.length > 0;) {
      const sources = found.flatMap(({ retry_of }) => (retry_of === null || rows.has(retry_of) ? [] : [retry_of]));
      found = await this.#rows(sources);
      for (const row of found) rows.set(row.id, row);
    }
    return ends.map((end) => {
      const line = new Set([end]);
      for (const { retry_of } of line) if (retry_of !== null && rows.has(retry_of)) line.add(rows.get(retry_of)!);
      return [...line].filter(({ begun_position }) => begun_position).reverse();
    });
  }

  async #rows(ids: string[]): Promise<Row[]> {
    const rows: Row[] = [];
    for (const some of inChunks(ids))
      rows.push(...(await this.#runs.select(COLUMNS).where('id', 'in', some).execute()));
    return rows;
  }
}

function stored({ flow, key }: Series): StoredSeries {
  return { flow: storable(flow), concurrency_key: key === undefined ? undefined : storedKey(key) };
}
