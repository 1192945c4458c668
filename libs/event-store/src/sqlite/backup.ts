import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { makeDataFolder } from '../data-folder.js';
import { StoreError } from '../event-store.js';
import { explained } from './errors.js';
import { BUSY_MS, demandSuitableDriver, EVENTS_FILE, openDatabase } from './file.js';

/** Copies a folder's events, as of one commit, into a new data folder. Others may go on appending. Gives the new file. */
export function backUpSqliteStore(from: string, to: string): string {
  const [source, target] = [resolve(from, EVENTS_FILE), resolve(to, EVENTS_FILE)];
  if (!existsSync(source)) throw new StoreError(`There is nothing to back up: ${source} does not exist.`, false);
  demandSuitableDriver(source);
  const database = explained(source, () => openDatabase(source));
  try {
    database.pragma(`busy_timeout = ${BUSY_MS}`);
    explained(target, () => {
      makeDataFolder(to);
      // SQLite would apply a log that it found there to the copy.
      const taken = readdirSync(to).find((name) => name.startsWith(EVENTS_FILE));
      if (taken) throw new StoreError(`${join(to, taken)} exists already. Name a new folder.`, false);
      // A copy that was cut short must not look like a backup.
      const partial = `${target}.partial`;
      try {
        // On a file that has no such setting, this applies only to the copy.
        if (!database.pragma('auto_vacuum', { simple: true })) database.pragma('auto_vacuum = INCREMENTAL');
        database.prepare('VACUUM INTO ?').run(partial);
        renameSync(partial, target);
      } finally {
        rmSync(partial, { force: true });
      }
    });
    return target;
  } finally {
    database.close();
  }
}
