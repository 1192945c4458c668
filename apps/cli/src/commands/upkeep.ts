import { existsSync } from 'node:fs';
import { openSqliteStore, type EventStore } from '#libs/event-store';
import { Refusal } from '#libs/sdk';
import { plural } from '../print/text.js';
import type { Session } from '../session.js';

export async function rebuild(session: Session): Promise<void> {
  const { rebuildSqliteHistory } = await import('#libs/history');
  await withStore(session, (store, folder) => rebuildSqliteHistory(folder, store));
  await session.output.result({ ok: true }, () => ['Rebuilt the lists of runs and approvals from the events.']);
}

export async function prune(session: Session): Promise<void> {
  const { olderThan, flow, dryRun = false } = session.options;
  const library = await import('#libs/history');
  const pruned = await withStore(session, (store, folder) => {
    const history = library.openSqliteHistory(folder, store);
    return library
      .prune(history, store, { before: Date.now() - olderThan!, flow, dryRun })
      .finally(() => history.close());
  });
  const { runs, children, kept } = pruned;
  await session.output.result({ ok: true, dry_run: dryRun, ...pruned }, () => [
    `${dryRun ? 'Would delete' : 'Deleted'} ${plural(runs, 'run')}${children > 0 ? ` and ${plural(children, 'child run')}` : ''}.`,
    ...(kept > 0 ? [`Kept ${plural(kept, 'old run')} that run.previous or a retry needs.`] : []),
  ]);
}

async function withStore<Result>(
  { options }: Session,
  use: (store: EventStore, folder: string) => Promise<Result>,
): Promise<Result> {
  const folder = options.data ?? '.eddy';
  if (!existsSync(folder)) throw Refusal.of('usage', `There is no data folder ${folder}. Name one with --data.`);
  const store = openSqliteStore(folder);
  return use(store, folder).finally(() => store.close());
}
