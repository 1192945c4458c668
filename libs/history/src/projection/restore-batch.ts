import { isFact, type RunEvent } from '#libs/engine';
import type { EventStore, PositionedBatch, StoredEvent } from '#libs/event-store';
import { parseStream } from '#libs/runtime';

/** These fields of a run's events hold users' values that no table has any part of. */
export const UNPROJECTED = new Set(
  'inputs request vars previous params late output writes undo items data value payload ending.outputs'.split(' '),
);

/** No table holds more than the beginning of these fields. Any other field is needed whole. */
const TEXTS = /^prompt$|\.message$/;

/** An event of the topic names its fields that were too large for it. */
type Relayed = StoredEvent & { cut?: string[] };

/** Whether a part of an append lacks something that the read models need: its time, or a field that was cut. */
export function isPartial({ stream, after, events }: PositionedBatch): boolean {
  // A decision has the time of the last fact before it.
  const lacksTime = after > 0 && !beginsWithFact(events);
  const isCut = events.some(({ cut }: Relayed) => cut?.some((field) => !UNPROJECTED.has(field) && !TEXTS.test(field)));
  return (lacksTime || isCut) && parseStream(stream).kind === 'run';
}

/**
 * Gives the same events as the store has them, from the last fact before them on. Those that are projected twice change
 * nothing. A batch of a run that has been pruned stays as it is.
 */
export async function restoreBatch(store: EventStore, batch: PositionedBatch): Promise<PositionedBatch> {
  const end = batch.after + batch.events.length;
  for (let back = batch.events.length; ; back *= 4) {
    const start = Math.max(0, batch.after - back);
    const events = await eventsBetween(store, batch.stream, start, end);
    if (start + events.length < end) return batch;
    const fact = events.slice(0, batch.after - start + 1).findLastIndex((event) => isFact(event as RunEvent));
    if (fact >= 0) return { ...batch, after: start + fact, events: events.slice(fact) };
    if (start === 0) return batch;
  }
}

function beginsWithFact([first]: StoredEvent[]): boolean {
  return !first || isFact(first as RunEvent);
}

async function eventsBetween(store: EventStore, stream: string, start: number, end: number): Promise<StoredEvent[]> {
  const found: StoredEvent[][] = [];
  for await (const { after, events } of store.read(stream, start)) {
    found.push(events.slice(0, end - after));
    if (after + events.length >= end) break;
  }
  return found.flat();
}
