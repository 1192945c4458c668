import { existsSync } from 'node:fs';
import type { Problem } from '#libs/client';
import { backUpSqliteStore, DEFAULT_DATA_FOLDER, openSqliteStore, openStore, type EventStore } from '#libs/event-store';
import type { History } from '#libs/history';
import { DEFAULT_ORGANISATION, type Pruned, type PruneOptions } from '#libs/runtime';
import { ApiError, Refusal } from '#libs/sdk';
import { plural } from '../print/text.js';
import type { Session } from '../session.js';

export async function backup({ options, output }: Session, folder: string): Promise<void> {
  if (options.store !== undefined)
    throw Refusal.of('usage', "Back up a cluster's store with its database's own tools.");
  if (folder === '') throw Refusal.of('usage', 'Name a folder for the backup.');
  const file = backUpSqliteStore(options.data ?? DEFAULT_DATA_FOLDER, folder);
  await output.result({ ok: true, file }, () => [`Copied the events to ${file}.`]);
}

export async function rebuild(session: Session): Promise<void> {
  const { rebuildSqliteHistory } = await import('#libs/history');
  await withStore(session, (store, folder) =>
    session.options.history === undefined
      ? rebuildSqliteHistory(folder, store)
      : withHistory(session, store, folder, ({ projection, feed }) => projection.reset().then(() => feed.catchUp())),
  );
  await session.output.result({ ok: true }, () => ['Rebuilt the lists of runs and approvals from the events.']);
}

export async function prune(session: Session): Promise<void> {
  const { olderThan, flow, dryRun = false } = session.options;
  const pruned = await (session.client.api?.runs.prune({
    older_than_seconds: olderThan! / 1000,
    flow,
    dry_run: dryRun,
  }) ?? pruneHere(session, { before: Date.now() - olderThan!, flow, dryRun }));
  await session.output.result({ ok: true, dry_run: dryRun, ...pruned }, () => [
    `${dryRun ? 'Would delete' : 'Deleted'} ${countsOf(pruned)}.`,
    ...(pruned.kept > 0 ? [`Kept ${plural(pruned.kept, 'old run')} that run.previous or a retry needs.`] : []),
  ]);
}

export async function deleteRun(session: Session, id: string): Promise<void> {
  const { client, options, io, output } = session;
  const erase = (force: boolean): Promise<Pruned> =>
    client.api?.runs.delete(id, { force }) ??
    pruneHere(session, { before: 0, runs: { organisation: DEFAULT_ORGANISATION, ids: [id], force } });
  const pruned = await erase(options.yes ?? false).catch(async (error: unknown) => {
    const { code, detail = (error as Error).message } = error instanceof ApiError ? error.problem : (error as Problem);
    if (code !== 'read_as_previous') throw error;
    if (await io.confirm?.(`${detail} Delete it?`)) return erase(true);
    throw Refusal.of(code, `${detail} To delete it all the same, give --yes.`);
  });
  await output.result({ ok: true, ...pruned }, () => [`Deleted ${countsOf(pruned)}.`]);
}

function countsOf({ runs, children }: Pruned): string {
  return `${plural(runs, 'run')}${children > 0 ? ` and ${plural(children, 'child run')}` : ''}`;
}

export async function pruneHere(session: Session, options: PruneOptions): Promise<Pruned> {
  const library = await import('#libs/history');
  return withStore(session, (store, folder) =>
    withHistory(session, store, folder, async (history) => {
      if (session.options.store !== undefined && !options.dryRun) await library.notePrune(store);
      return library.prune(history, store, options);
    }),
  );
}

async function withStore<Result>(
  { options }: Session,
  use: (store: EventStore, folder: string) => Promise<Result>,
): Promise<Result> {
  const folder = options.data ?? DEFAULT_DATA_FOLDER;
  if ((options.store === undefined) !== (options.history === undefined))
    throw Refusal.of('usage', 'For a cluster, give both --store and --history.');
  if (options.store === undefined && !existsSync(folder))
    throw Refusal.of('usage', `There is no data folder ${folder}. Name one with --data.`);
  const store = options.store === undefined ? openSqliteStore(folder) : await openStore(options.store);
  return use(store, folder).finally(() => store.close());
}

async function withHistory<Result>(
  { options }: Session,
  store: EventStore,
  folder: string,
  use: (history: History) => Promise<Result>,
): Promise<Result> {
  const { historyOn, openSharedProjection, openSqliteHistory } = await import('#libs/history');
  const shared = options.history === undefined ? undefined : await openSharedProjection(options.history);
  const history = shared ? historyOn(shared, store) : openSqliteHistory(folder, store);
  try {
    await shared?.fallBackTo(store);
    return await use(history);
  } finally {
    await history.close();
  }
}
