import { hasReached, type EventStore } from '#libs/event-store';
import { Changes, isPartial, restoreBatch, StoreFeed } from '#libs/history';
import { readMessage } from './messages.js';
import type { Pipeline } from './relay.js';
import { TopicReader, type Offsets } from './topic-reader.js';

/** How often a projector with nothing to save looks whether the read models have been emptied. */
const RECHECK_MS = 1000;

export async function addMessages(
  changes: Changes,
  messages: { value: Buffer | null }[],
  store: EventStore,
): Promise<void> {
  for (const { value } of messages) {
    const message = readMessage(value);
    if (message) changes.add(isPartial(message) ? await restoreBatch(store, message) : message);
  }
}

/** Brings some partitions of the topic to the read models, until the signal aborts or something fails. */
export function project(pipeline: Pipeline, partitions: number[], signal: AbortSignal): Promise<void> {
  const { kafka, topic, store, projection } = pipeline;

  /** The store has all that the topic has lost, or had before the tables were made. */
  async function skipToEnd(reader: TopicReader, from: Offsets): Promise<void> {
    const ends = await reader.ends(partitions);
    const head = await store.head();
    await new StoreFeed(store, projection).catchUp();
    const { reach } = await projection.progress();
    if (hasReached(reach, head)) await projection.skip(from, ends, reach);
  }

  async function follow(reader: TopicReader, offsets: Offsets): Promise<void> {
    for (let checkedAt = performance.now(); !signal.aborted && performance.now() - checkedAt < RECHECK_MS;) {
      const changes = new Changes();
      const next: Offsets = new Map();
      for (const [partition, messages] of await reader.read(offsets)) {
        await addMessages(changes, messages, store);
        next.set(partition, String(BigInt(messages.at(-1)!.offset) + 1n));
      }
      if (next.size === 0) continue;
      if (!(await projection.saveTopic(offsets, next, changes))) return;
      offsets = new Map([...offsets, ...next]);
      checkedAt = performance.now();
    }
  }

  return TopicReader.during(kafka, topic, async (reader) => {
    while (!signal.aborted) {
      const all = (await projection.progress()).offsets;
      const offsets = new Map([...all].filter(([partition]) => partitions.includes(partition)));
      if (offsets.size < partitions.length) await skipToEnd(reader, offsets);
      else {
        await follow(reader, offsets).catch(async (error: Error) => {
          if (error.name !== 'KafkaJSOffsetOutOfRange') throw error;
          await skipToEnd(reader, (await projection.progress()).offsets);
        });
      }
    }
  });
}
