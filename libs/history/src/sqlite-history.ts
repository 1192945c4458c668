import { existsSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { Kysely, SqliteDialect } from 'kysely';
import type { EventStore } from '#libs/event-store';
import { History } from './history.js';
import { Projection } from './projection.js';
import { StoreFeed } from './store-feed.js';
import type { Tables } from './tables.js';

/** The read models in a folder, or in memory while there is none, fed straight from the store. */
export function openSqliteHistory(folder: string | undefined, store: EventStore): History {
  const database = new Database(folder !== undefined && existsSync(folder) ? join(folder, 'history.db') : ':memory:');
  database.pragma('journal_mode = WAL');
  // A commit that is lost to a power cut is only projected again.
  database.pragma('synchronous = NORMAL');
  const projection = new Projection(new Kysely<Tables>({ dialect: new SqliteDialect({ database }) }));
  return new History(projection, new StoreFeed(store, projection), store);
}
