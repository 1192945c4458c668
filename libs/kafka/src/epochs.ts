import { ConflictError, hasReached, type EventStore } from '#libs/event-store';
import { headAtLastPrune, type SharedProjection } from '#libs/history';
import { appendTo } from '#libs/runtime';
import { readMessage, type EventsMessage } from './messages.js';
import { eventsTopic, type KafkaSettings } from './settings.js';
import { lastMessages } from './topics.js';

export const RESTORES = 'restores';

/** The store was found to have lost what came after the position `kept`. */
type Restore = { type: 'store_restored'; epoch: number; kept: string };

/** A restored store uses positions and revisions again, so each restore begins an epoch, and messages name theirs. */
export class Epochs {
  private constructor(private readonly restores: Restore[]) {}

  static async read(store: EventStore): Promise<Epochs> {
    const restores: Restore[] = [];
    for await (const { events } of store.read<Restore>(RESTORES)) restores.push(...events);
    return new Epochs(restores);
  }

  get current(): number {
    return this.restores.at(-1)?.epoch ?? 0;
  }

  at(position: string): number {
    return this.restores.findLast(({ kept }) => !hasReached(kept, position))?.epoch ?? 0;
  }

  /** A restore also loses the records of earlier ones, so the number comes from the clock. Another server may be first. */
  async begin(store: EventStore, kept: string, published: number): Promise<void> {
    const restore: Restore = { type: 'store_restored', epoch: Math.max(Date.now(), published + 1), kept };
    try {
      await appendTo(store, RESTORES, this.restores.length, [restore]);
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
    }
  }
}

/**
 * Looks whether the topic has events that the store has lost, and says so. If it has, the read models begin again from the
 * store, and a new epoch begins. A server calls this before its first write.
 */
export async function noticeRestore(
  { settings, partitions }: { settings: KafkaSettings; partitions: number },
  store: EventStore,
  projection: SharedProjection,
): Promise<boolean> {
  // The topic is read first, so that a store which has lost nothing is sure to have all of it.
  const last = await lastMessages(settings, eventsTopic(settings), partitions);
  const head = await store.head();
  const epochs = await Epochs.read(store);
  const messages = last.flatMap(({ value }) => readMessage(value) ?? []).filter(({ epoch }) => epoch >= epochs.current);
  const published = Math.max(0, ...messages.map(({ epoch }) => epoch));
  const isRestored = published > epochs.current || (await lacksAny(store, messages));
  await projection.fallBackTo(store, isRestored);
  // This comes last, since it makes the next server find nothing amiss.
  if (isRestored) await epochs.begin(store, head, published);
  return isRestored;
}

async function lacksAny(store: EventStore, messages: EventsMessage[]): Promise<boolean> {
  const held = await Promise.all(messages.map((message) => holds(store, message)));
  // This is read last, since a prune leaves its note before it deletes.
  const pruned = await headAtLastPrune(store);
  return messages.some(({ position }, index) => !held[index] && !hasReached(pruned, position));
}

/** Whether the stream still reaches as far as the message. A trim leaves a stream's end. */
async function holds(store: EventStore, { stream, after, events }: EventsMessage): Promise<boolean> {
  for await (const batch of store.read(stream, after + events.length - 1)) if (batch.events.length > 0) return true;
  return false;
}
