import type { EventStore, PositionedBatch } from '#libs/event-store';
import { isBlank } from '../coordination/checkpoint.js';
import { Gate } from '../coordination/gate.js';
import { isExtant, LINEAGE_PREFIX } from '../coordination/lineage.js';
import { Ledger } from '../coordination/ledger.js';
import { Mailbox } from '../coordination/mailbox.js';
import { SharedVars } from '../coordination/shared-vars.js';
import type { Skipped } from '../coordination/skips.js';
import { LIMIT_STREAM, LimitStream } from '../limits/limit-stream.js';
import { forEachLimited, inChunks } from '../streams/batched.js';
import { organisationStore, parseStream } from '../streams/organisation-store.js';

export type BeforeOf = (organisation: string, flow?: string) => number;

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
export async function compactWaitingRooms(store: EventStore, beforeOf: BeforeOf, now: number): Promise<void> {
  const hasContent = (batch: PositionedBatch): boolean => !skipIn(batch) && !batch.events.every(isBlank);
  const streams = [
    ...(await streamsWith(store, 'event-', hasContent)),
    ...(await streamsWith(store, 'gate', hasContent)),
  ];
  await forEachLimited(streams.map(parseStream), async ({ kind, organisation, name }) => {
    const Room = kind === 'event' ? Mailbox : Gate;
    const room = new Room(organisationStore(store, organisation), name ? `${kind}-${name}` : kind, tellNobody);
    if (room instanceof Mailbox) await room.dropExpired(beforeOf(organisation), now);
    await room.compact();
  });
}

/** A ledger's events name runs, and those of the shared variables hold every earlier value. */
export async function compactLedgersAndVars(store: EventStore): Promise<void> {
  for (const [prefix, Stream] of [
    ['ledger', Ledger],
    ['vars', SharedVars],
  ] as const) {
    const streams = await streamsWith(store, prefix, () => true);
    await forEachLimited(streams.map(parseStream), ({ organisation }) =>
      new Stream(organisationStore(store, organisation)).compact(),
    );
  }
}

/** The keys of limits are made from runs' data. Whether a process is alive is not known here, so every holder stays. */
export async function compactLimits(store: EventStore, now: number): Promise<void> {
  const streams = await streamsWith(store, LIMIT_STREAM, () => true);
  await forEachLimited(streams.map(parseStream), ({ organisation }) =>
    new LimitStream(organisationStore(store, organisation), { now: () => now, isGone: () => false }).compact(),
  );
}

/** A skip holds the concurrency key of a start, which is made from inputs, so it goes with the runs of its age. */
export function deleteSkips(store: EventStore, beforeOf: BeforeOf, flow: string | undefined): Promise<void> {
  return deleteStreamsWith(store, 'gate-', (batch) => {
    const skip = skipIn(batch);
    if (skip === undefined || (flow !== undefined && skip.flow !== flow)) return false;
    return skip.at < beforeOf(parseStream(batch.stream).organisation, skip.flow);
  });
}

/** Format 1 kept a copy of each event that had an id. The event's mailbox knows the id without that copy. */
export function deleteEventCopies(store: EventStore, before: number): Promise<void> {
  return deleteStreamsWith(store, 'emit-', ({ events }) =>
    (events as { type: string; at: number }[]).some(({ type, at }) => type === 'event_accepted' && at < before),
  );
}

/** Gives the skip of a stream that holds nothing else. Format 1 kept skips in their gate, until that is compacted. */
function skipIn({ version, events: [event] }: PositionedBatch): Skipped | undefined {
  return version > 1 && event?.type === 'run_skipped' ? (event as Skipped) : undefined;
}

async function deleteStreamsWith(
  store: EventStore,
  prefix: string,
  test: (batch: PositionedBatch) => boolean,
): Promise<void> {
  for (const some of inChunks(await streamsWith(store, prefix, test))) await store.delete(some);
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
