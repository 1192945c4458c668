import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { Kysely, SqliteDialect } from 'kysely';
import type { EventStore } from '#libs/event-store';
import { FolderProjection } from './projection/folder-projection.js';
import { historyOn } from './history-on.js';
import type { History } from './queries/history.js';
import type { Feed } from './projection/store-feed.js';
import type { Tables } from './projection/tables.js';

const FILE = 'history.db';

/** The read models in a folder, or in memory while there is none, by default fed straight from the store. */
export function openSqliteHistory(folder: string | undefined, store: EventStore, feed?: Feed): History {
  const file = folder !== undefined && existsSync(folder) ? join(folder, FILE) : undefined;
  const database = new Database(file ?? ':memory:');
  database.pragma('journal_mode = WAL');
  // A commit that is lost to a power cut is only projected again.
  database.pragma('synchronous = NORMAL');
  database.pragma('secure_delete = ON');
  const tables = new Kysely<Tables>({ dialect: new SqliteDialect({ database }) });
  const projection = new FolderProjection(tables, store, file);
  return historyOn(projection, store, feed);
}

/** Makes a folder's read models again from the store. */
export async function rebuildSqliteHistory(folder: string, store: EventStore): Promise<void> {
  const rebuild = async (): Promise<void> => {
    const history = openSqliteHistory(folder, store);
    try {
      await history.projection.reset();
      await history.feed.catchUp();
    } finally {
      await history.close();
    }
  };
  // The file is rebuilt in place if it can be, so that a server which has the file open sees the result.
  await rebuild().catch((error: NodeJS.ErrnoException) => {
    if (!/^SQLITE_(CORRUPT|NOTADB)/.test(error.code ?? '')) throw error;
    for (const ending of ['-wal', '-shm', '']) rmSync(join(folder, FILE + ending), { force: true });
    return rebuild();
  });
}
