import { type EventStore, StoreError } from './event-store.js';
import { parseAddress } from './store-address.js';

/** Opens a pool of connections to PostgreSQL, with the TLS that the URL asks for. */
export async function openPostgresPool(
  url: string,
  config: { max: number; query_timeout: number },
): Promise<PostgresPool> {
  return new (await import('./postgres/connections.js')).Connections(url, config);
}

/** This names no type of `pg`, whose types users do not have. */
interface PostgresPool {
  connect(): Promise<{ query(text: string, values: unknown[]): Promise<unknown>; release(destroy: boolean): void }>;
  end(): Promise<void>;
}

/** Connects to the store on a server. Each client is loaded only here, so that users of SQLite do not wait for it. */
export async function openStore(url: string): Promise<EventStore> {
  const address = parseAddress(url);
  if (/^postgres(ql)?$/.test(address.scheme)) return (await import('./postgres/store.js')).openPostgresStore(address);
  if (/^(esdb|kurrentdb)(\+discover)?$/.test(address.scheme))
    return (await import('./esdb/store.js')).openEsdbStore(address);
  throw new StoreError(
    `A store's URL starts with postgres://, esdb:// or kurrentdb://, not ${address.scheme}://.`,
    false,
  );
}
