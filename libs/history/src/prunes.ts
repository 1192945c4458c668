import { ConflictError, type EventStore } from '#libs/event-store';
import { appendTo } from '#libs/runtime';

const PRUNES = 'prunes';

type PruneBegan = { type: 'prune_began'; head: string };

/** Leaves word that events up to the store's present head may go, so that their absence is not taken for a restore. */
export async function notePrune(store: EventStore): Promise<void> {
  const { revision } = await lastPrune(store);
  try {
    await appendTo<PruneBegan>(store, PRUNES, revision, [{ type: 'prune_began', head: await store.head() }]);
  } catch (error) {
    if (error instanceof ConflictError) return notePrune(store);
    throw error;
  }
  await store.trim(PRUNES, revision);
}

export async function headAtLastPrune(store: EventStore): Promise<string> {
  return (await lastPrune(store)).head;
}

async function lastPrune(store: EventStore): Promise<{ head: string; revision: number }> {
  let last = { head: '', revision: 0 };
  for await (const { after, events } of store.read<PruneBegan>(PRUNES))
    last = { head: events.at(-1)!.head, revision: after + events.length };
  return last;
}
