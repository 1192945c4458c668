import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient } from 'kysely';
import { openPostgresPool, parseAddress, StoreError } from '#libs/event-store';
import type { Tables } from './tables.js';

const CONNECTIONS_MAX = 4;
const QUERY_MS = 30_000;
/** A server that is frozen in a transaction loses it, and its locks, well before its partitions. */
const IDLE_TRANSACTION_MS = 5000;
/** At a stricter level, a writer would not see the one that it waited for. */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = ${IDLE_TRANSACTION_MS}`;
/** Leaves room for the ending within the 63 characters of a name. */
const NAMESPACE_MAX = 55;

/**
 * Connections that name the read models' schema in every query that is built, and fail with a `StoreError`. They set
 * nothing for the session, which a pooler would lose and the URL's own `options` would replace.
 */
export async function connectPostgres(url: string): Promise<{ database: Kysely<Tables>; schema: string }> {
  const address = parseAddress(url);
  if (!/^postgres(ql)?$/.test(address.scheme))
    throw new StoreError(`The read models' URL starts with postgres://, not ${address.scheme}://.`, false);
  if (address.namespace.length > NAMESPACE_MAX)
    throw new StoreError(`The read models' namespace has at most ${NAMESPACE_MAX} characters.`, false);
  const schema = `${address.namespace}_history`;
  const pool = await openPostgresPool(address.url, { max: CONNECTIONS_MAX, query_timeout: QUERY_MS });

  function fail({ message, code }: NodeJS.ErrnoException): never {
    // It is not kept as the cause, since the client's errors can hold the URL.
    throw new StoreError(`Cannot use the read models at ${address.place}: ${message || code}.`, true);
  }
  const wrapped: PostgresPool = {
    end: () => pool.end(),
    async connect() {
      const client = await pool.connect().catch(fail);
      let failed = false;
      const query = (text: string, values: unknown[]): Promise<unknown> =>
        client.query(text === 'begin' ? BEGIN : text, values).catch((error: Error) => {
          failed = true;
          return fail(error);
        });
      // After a failure it may still be in a transaction, or waiting for an answer.
      return { query, release: () => client.release(failed) } as PostgresPoolClient;
    },
  };
  return {
    database: new Kysely<Tables>({ dialect: new PostgresDialect({ pool: wrapped }) }).withSchema(schema),
    schema,
  };
}
