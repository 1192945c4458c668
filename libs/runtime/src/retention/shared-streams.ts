import type { EventStore, PositionedBatch } from '#libs/event-store';
import { isBlank } from '../coordination/checkpoint.js';
import { Gate } from '../coordination/gate.js';
import { isExtant, LINEAGE_PREFIX } from '../coordination/lineage.js';
import { Mailbox } from '../coordination/mailbox.js';
import { forEachLimited, inChunks } from '../streams/batched.js';
import { organisationStore, parseStream } from '../streams/organisation-store.js';

/** A lineage's stream keeps retries out until its first run has gone, so it goes last, and is found in the store. */
export async function sweepLineages(store: EventStore): Promise<void> {
  for (const some of inChunks(await streamsWith(store, LINEAGE_PREFIX, () => true))) {
    const extant = await Promise.all(
      some.map(parseStream).map(({ organisation, name }) => isExtant(organisationStore(store, organisation), name)),
    );
    await store.delete(some.filter((_, index) => !extant[index]));
  }
}

/**
 * Most mailboxes and gates see too few events ever to take a checkpoint by themselves. One in which nothing is open is left
 * as a single small event. It is not deleted, since a process that has its fold would take a new stream's revisions for it.
 */
export async function compactWaitingRooms(store: EventStore, before: number, now: number): Promise<void> {
  const hasContent = ({ events }: PositionedBatch): boolean =>
    events.some((event) => event.type !== 'run_skipped' && !isBlank(event));
  const streams = [
    ...(await streamsWith(store, 'event-', hasContent)),
    ...(await streamsWith(store, 'gate-', hasContent)),
  ];
  await forEachLimited(streams.map(parseStream), async ({ kind, organisation, name }) => {
    const Room = kind === 'event' ? Mailbox : Gate;
    const room = new Room(organisationStore(store, organisation), name ? `${kind}-${name}` : kind, tellNobody);
    if (room instanceof Mailbox) await room.dropExpired(before, now);
    await room.compact();
  });
}

async function streamsWith(
  store: EventStore,
  prefix: string,
  test: (batch: PositionedBatch) => boolean,
): Promise<string[]> {
  const streams = new Set<string>();
  for await (const batch of store.readAll({ prefix })) if (test(batch)) streams.add(batch.stream);
  return [...streams];
}

function tellNobody(): never {
  throw new Error('Compacting a stream ends no wait.');
}
