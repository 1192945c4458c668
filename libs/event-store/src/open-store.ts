import { type EventStore, StoreError } from './event-store.js';
import { parseAddress } from './store-address.js';

/** Connects to the store on a server. Each client is loaded only here, so that users of SQLite do not wait for it. */
export async function openStore(url: string): Promise<EventStore> {
  const address = parseAddress(url);
  if (/^postgres(ql)?$/.test(address.scheme)) return (await import('./postgres/store.js')).openPostgresStore(address);
  if (/^esdb(\+discover)?$/.test(address.scheme)) return (await import('./esdb/store.js')).openEsdbStore(address);
  throw new StoreError(`A store's URL starts with postgres:// or esdb://, not ${address.scheme}://.`, false);
}
