import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import { isBusy } from './errors.js';

/** One step of a long job frees or reads about this much, so that other writers wait only briefly. */
export const STEP_BYTES = 8 * 1024 * 1024;
/** A writer that waits for the lock tries again at about this interval, so a shorter pause could starve it. */
const PAUSE_MIN_MS = 20;
/** A long read, such as a backup, keeps the log in use. */
const PATIENCE_MS = 60_000;

/** Calls `step` until it says that no more work is left. Others have the database for at least half of the time. */
export async function inSteps(step: () => Promise<boolean | undefined>): Promise<void> {
  for (let start = performance.now(); await step(); start = performance.now())
    await sleep(Math.max(PAUSE_MIN_MS, performance.now() - start));
}

/** Tries `work` again for as long as the database is busy, up to a deadline. */
export async function whenFree<T>(work: () => T, patienceMs = PATIENCE_MS, pauseMs = PAUSE_MIN_MS): Promise<T> {
  for (const deadline = performance.now() + patienceMs; ; await sleep(pauseMs)) {
    try {
      return work();
    } catch (error) {
      if (!isBusy((error as Error).cause ?? error) || performance.now() > deadline) throw error;
    }
  }
}

/** Copies the whole log into the file, or fails as busy. It does not take the write lock. */
export function copyLog(database: Database): void {
  checkpoint(database, 'PASSIVE');
}

/** Emptying the log holds the write lock, so the copying is done first. */
export function emptyLog(database: Database): void {
  copyLog(database);
  checkpoint(database, 'TRUNCATE');
}

function checkpoint(database: Database, mode: 'PASSIVE' | 'TRUNCATE'): void {
  const [busy, logged, copied] = database.prepare(`PRAGMA wal_checkpoint(${mode})`).raw().get() as number[];
  if (busy || copied !== logged) throw Object.assign(new Error('The log is in use.'), { code: 'SQLITE_BUSY' });
}
