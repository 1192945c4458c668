import { DatabaseError, type Client, type PoolClient, type QueryConfig } from 'pg';
import type { Address } from '../store-address.js';
import { unusable } from '../store-errors.js';
import { Connections } from './connections.js';

const QUERY_MS = 20_000;
/** The deadline of a deletion or a sweep. */
export const UPKEEP_MS = 3_600_000;
const CONNECTIONS_MAX = 6;
/** At a stricter level, a commit would not see the one that it waited for. */
const BEGIN = 'BEGIN ISOLATION LEVEL READ COMMITTED';
/** The SQLSTATEs of connections, rollbacks, resources, shutdowns, disks, a lock's timeout, and a standby. */
const TRANSIENT_STATE = /^(08|40|53|57|58|55P03|25006)/;
/** Faults of the set-up that the client finds by itself. */
const LASTING = /SASL|support SSL|certificate|Invalid URL|ENOENT|Port should/i;

/**
 * Connections that are made again as they are needed. Every call has a deadline, and fails with a StoreError.
 * Nothing is set for the session, which a pooler would lose and the URL's own `options` would replace.
 */
export class Database {
  readonly place: string;
  readonly schema: string;
  private readonly pool: Connections;
  /** A statement that must have succeeded before any change is sent. */
  beforeChanges: string | undefined;
  private ending: Promise<void> | undefined;

  constructor({ url, place, namespace }: Address) {
    this.place = place;
    this.schema = `"${namespace}"`;
    this.pool = new Connections(url, { pipeline: true, max: CONNECTIONS_MAX, allowExitOnIdle: true });
  }

  rows<R>(text: string, values: unknown[] = [], deadlineMs = QUERY_MS): Promise<R[]> {
    return this.use(async (client) => (await client.query(queryOf(text, values, deadlineMs))).rows as R[]);
  }

  /** Works like `value`, for a statement that takes the store's lock. It is still one round trip. */
  async change<T>(text: string, values: unknown[] = [], deadlineMs = QUERY_MS): Promise<T | undefined> {
    await this.prepareToChange();
    return this.transact(text, values, deadlineMs);
  }

  async prepareToChange(): Promise<void> {
    if (this.beforeChanges !== undefined) await this.transact(this.beforeChanges, [], QUERY_MS);
    this.beforeChanges = undefined;
  }

  private transact<T>(text: string, values: unknown[], deadlineMs: number): Promise<T | undefined> {
    return this.use(async (client) => {
      const queries = [
        queryOf(BEGIN, [], deadlineMs),
        queryOf(text, values, deadlineMs),
        queryOf('COMMIT', [], deadlineMs),
      ];
      // All go in one write, so that a client which freezes does not sit on the lock.
      const { stream } = (client as PoolClient & Pick<Client, 'connection'>).connection;
      stream.cork();
      const replies = Promise.all(queries.map((query) => client.query<{ value: T }>(query)));
      stream.uncork();
      const [, reply] = await replies;
      return reply!.rows[0]?.value;
    });
  }

  /** Gives the column named `value` of the first row. */
  async value<T>(text: string, values?: unknown[]): Promise<T | undefined> {
    return (await this.rows<{ value: T }>(text, values))[0]?.value;
  }

  close(): Promise<void> {
    return (this.ending ??= this.pool.end());
  }

  private async use<T>(work: (client: PoolClient) => Promise<T>): Promise<T> {
    if (this.ending) throw unusable(this.place, 'it is closed');
    let client: PoolClient | undefined;
    try {
      client = await this.pool.connect();
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      client?.release(true);
      // It is not kept as the cause, since the client's errors can hold the URL.
      const { message, code = '' } = error as NodeJS.ErrnoException;
      const transient = error instanceof DatabaseError ? TRANSIENT_STATE.test(code) : !LASTING.test(message);
      throw unusable(this.place, message || code, transient);
    }
  }
}

function queryOf(text: string, values: unknown[], deadlineMs: number): QueryConfig {
  return { text, values, query_timeout: deadlineMs } as QueryConfig;
}
