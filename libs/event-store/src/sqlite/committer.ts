// This is the program of a `CommitThread`.
import { parentPort, workerData } from 'node:worker_threads';
import type { CommitterData } from './commit-thread.js';
import { openDatabase } from './file.js';
import { type Rows, Tables } from './tables.js';

const { path, busy } = workerData as CommitterData;
const port = parentPort!;
const tables = new Tables(openDatabase(path));

port.on('message', (rows: Rows | null) => {
  if (rows) return port.postMessage(store(rows));
  tables.close();
  port.close();
});
port.postMessage(false);

function store(rows: Rows): boolean {
  try {
    return tables.transaction('beginWrite', () => {
      const isCurrent = tables.lastPosition() === rows.after;
      if (isCurrent) tables.insert(rows);
      return isCurrent;
    });
  } catch {
    // The store makes the commit again by itself, and explains the fault if that lasts.
    return false;
  } finally {
    Atomics.sub(busy, 0, 1);
    Atomics.notify(busy, 0);
  }
}
