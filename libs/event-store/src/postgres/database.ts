import { DatabaseError, Pool, type QueryConfig } from 'pg';
import type { Address } from '../store-address.js';
import { unusable } from '../store-errors.js';

const CONNECT_MS = 10_000;
const QUERY_MS = 20_000;
const CONNECTIONS_MAX = 6;
/** The SQLSTATEs of connections, rollbacks, resources, shutdowns, disks, a lock's timeout, and a standby. */
const TRANSIENT_STATE = /^(08|40|53|57|58|55P03|25006)/;
/** Faults of the set-up that the client finds by itself. */
const LASTING = /SASL|support SSL|certificate|Invalid URL|ENOENT|Port should/i;

/** Connections that are made again as they are needed. Every call has a deadline, and fails with a StoreError. */
export class Database {
  readonly place: string;
  readonly schema: string;
  private readonly pool: Pool;
  private ending: Promise<void> | undefined;

  constructor({ url, place, namespace }: Address) {
    this.place = place;
    this.schema = `"${namespace}"`;
    this.pool = new Pool({
      connectionString: url,
      application_name: 'eddy',
      // At a stricter level, a commit would not see the one that it waited for.
      options: String.raw`-c default_transaction_isolation=read\ committed`,
      max: CONNECTIONS_MAX,
      connectionTimeoutMillis: CONNECT_MS,
      keepAlive: true,
      allowExitOnIdle: true,
    });
    // An idle connection was lost, and the pool has already dropped it.
    this.pool.on('error', () => {});
  }

  async rows<R>(text: string, values: unknown[] = [], deadlineMs = QUERY_MS): Promise<R[]> {
    if (this.ending) throw unusable(this.place, 'it is closed');
    try {
      return (await this.pool.query({ text, values, query_timeout: deadlineMs } as QueryConfig)).rows as R[];
    } catch (error) {
      // It is not kept as the cause, since the client's errors can hold the URL.
      const { message, code = '' } = error as NodeJS.ErrnoException;
      const transient = error instanceof DatabaseError ? TRANSIENT_STATE.test(code) : !LASTING.test(message);
      throw unusable(this.place, message || code, transient);
    }
  }

  /** Gives the column named `value` of the first row. */
  async value<T>(text: string, values?: unknown[], deadlineMs?: number): Promise<T | undefined> {
    return (await this.rows<{ value: T }>(text, values, deadlineMs))[0]?.value;
  }

  close(): Promise<void> {
    return (this.ending ??= this.pool.end());
  }
}
