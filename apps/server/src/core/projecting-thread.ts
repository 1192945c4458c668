import { parentPort, workerData } from 'node:worker_threads';
import { openSqliteStore, StoreError } from '#libs/event-store';
import { openSqliteHistory } from '#libs/history';

/** Null means done. An error is sent as data, since it does not keep its class between threads. */
export type Reply = { message: string; transient: boolean } | null;

const folder = workerData as string;
const { feed } = openSqliteHistory(folder, openSqliteStore(folder));

parentPort!.on('message', () => {
  const reply = (message: Reply): void => parentPort!.postMessage(message);
  feed.catchUp().then(
    () => reply(null),
    (error: Error) => reply({ message: error.message, transient: !(error instanceof StoreError) || error.transient }),
  );
});
