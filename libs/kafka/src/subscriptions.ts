import type { EachBatchPayload, Kafka, KafkaMessage } from 'kafkajs';
import { parseJson, type Json } from '#libs/json';
import { Refusal } from '#libs/runtime';
import { createKafka } from './client.js';
import { consume, groupConsumer } from './consume.js';
import { pause, persist, type Report } from './persist.js';
import { Publisher, SEND_BYTES_MAX } from './publisher.js';
import { deadLetterTopic, type KafkaSettings } from './settings.js';
import { Stalls } from './stalls.js';

export interface Subscription {
  /** Of its consumer group, after the prefix. All servers that subscribe under one name share the messages. */
  name: string;
  topic: string;
  /** Added to its dead letters. */
  headers: Record<string, string>;
  /**
   * `id` is the same whenever the message comes again. A `Refusal` makes it a dead letter, and after any other error it
   * is offered again.
   */
  take(value: Json, id: string): Promise<void>;
}

const HEARTBEAT_MS = 1000;
const PARTITIONS_AT_ONCE = 16;
/** A rebalance waits for the messages in hand, and repeats those since the last commit. */
const COMMIT_EVERY = 100;
/** A group that has not moved for this many sessions has had time to get over the loss of a server. */
const STALL_SESSIONS = 4;
const REASON_MAX = 4000;
const KEY_BYTES_MAX = 10_000;
const UTF8 = new TextDecoder('utf-8', { fatal: true });

/** Reads users' topics, in order within each partition and at least once. */
export class Subscriptions {
  readonly #kafka: Kafka;
  readonly #deadLetters: Publisher;
  readonly #active = new Map<string, AbortController>();
  readonly #running = new Set<Promise<void>>();

  constructor(
    private readonly settings: KafkaSettings,
    private readonly report: Report,
  ) {
    this.#kafka = createKafka(settings);
    this.#deadLetters = new Publisher(this.#kafka, deadLetterTopic(settings));
  }

  /** Starts those that are new, and stops those that are no longer listed. */
  keep(wanted: Subscription[]): void {
    const byName = new Map(wanted.map((subscription) => [subscription.name, subscription]));
    for (const [name, stop] of this.#active) if (!byName.has(name) && this.#active.delete(name)) stop.abort();
    for (const [name, subscription] of byName) {
      if (this.#active.has(name)) continue;
      const stop = new AbortController();
      this.#active.set(name, stop);
      const read = (): Promise<void> => this.#read(subscription, stop.signal);
      const running = persist(`Reading the topic ${subscription.topic}`, stop.signal, this.report, read);
      void this.#reportStalls(subscription, stop.signal);
      this.#running.add(running);
      void running.then(() => this.#running.delete(running));
    }
  }

  async close(): Promise<void> {
    this.keep([]);
    await Promise.all(this.#running);
    await this.#deadLetters.close();
  }

  #groupOf({ name }: Subscription): string {
    return `${this.settings.prefix}.${name}`;
  }

  async #reportStalls(subscription: Subscription, signal: AbortSignal): Promise<void> {
    const [group, { topic }] = [this.#groupOf(subscription), subscription];
    const stalls = new Stalls(this.#kafka, group, topic);
    const everyMs = STALL_SESSIONS * this.settings.sessionMs;
    for (; !signal.aborted; await pause(everyMs, signal)) {
      // The reading of the topic reports a Kafka that is out of reach.
      const stalled = await stalls.look().catch(() => []);
      if (stalled.length === 0 || signal.aborted) continue;
      const places = stalled.map(
        ({ partition, offset, end }) => `partition ${partition} is at offset ${offset} of ${end}`,
      );
      const problem = `Reading the topic ${topic} has not advanced for ${everyMs / 1000} seconds`;
      this.report(new Error(`${problem}: in the group ${group}, ${places.join(', ')}.`));
    }
  }

  #read(subscription: Subscription, signal: AbortSignal): Promise<void> {
    const consumer = groupConsumer(this.#kafka, this.settings.sessionMs, {
      groupId: this.#groupOf(subscription),
      heartbeatInterval: HEARTBEAT_MS,
      maxWaitTimeInMs: HEARTBEAT_MS / 2,
    });
    // kafkajs does not commit what it skips, such as a transaction's marker, and the group would seem to be behind.
    consumer.on(consumer.events.END_BATCH_PROCESS, ({ payload: { topic, partition, batchSize, lastOffset } }) => {
      if (batchSize > 0) return;
      consumer.commitOffsets([{ topic, partition, offset: String(BigInt(lastOffset) + 1n) }]).catch(() => {});
    });
    const eachBatch = async (payload: EachBatchPayload): Promise<void> => {
      for (const message of payload.batch.messages) {
        if (signal.aborted || !payload.isRunning()) return;
        await beating(payload, signal, this.#deliver(subscription, payload.batch.partition, message, signal));
        payload.resolveOffset(message.offset);
        await payload.commitOffsetsIfNecessary();
      }
    };
    return consume(consumer, subscription.topic, signal, () =>
      consumer.run({
        autoCommitInterval: this.settings.sessionMs,
        eachBatch,
        eachBatchAutoResolve: false,
        autoCommitThreshold: COMMIT_EVERY,
        partitionsConsumedConcurrently: PARTITIONS_AT_ONCE,
      }),
    );
  }

  async #deliver(to: Subscription, partition: number, message: KafkaMessage, signal: AbortSignal): Promise<void> {
    const { key, value, offset, timestamp } = message;
    try {
      // The time tells it from the message that had this offset in an earlier topic of the same name.
      await to.take(valueOf(value), `kafka:${to.topic}:${partition}:${offset}:${timestamp}`);
    } catch (error) {
      // A server that is closing refuses everything.
      if (!(error instanceof Refusal) || signal.aborted) throw error;
      const kept = value?.subarray(0, SEND_BYTES_MAX) ?? null;
      const notes = {
        ...to.headers,
        code: error.code,
        reason: error.message.slice(0, REASON_MAX),
        topic: to.topic,
        partition: String(partition),
        offset,
        ...(kept?.length !== value?.length && { cut: 'true' }),
      };
      const headers = Object.fromEntries(Object.entries(notes).map(([name, text]) => [`eddy-${name}`, text]));
      await this.#deadLetters.send([{ key: key?.subarray(0, KEY_BYTES_MAX), value: kept, headers }]);
    }
  }
}

function valueOf(bytes: Buffer | null): Json {
  if (bytes === null) throw Refusal.of('invalid_message', 'The message has no value.');
  try {
    return parseJson(UTF8.decode(bytes));
  } catch (error) {
    throw Refusal.of('invalid_message', `The message is not JSON in UTF-8: ${(error as Error).message}`);
  }
}

/** kafkajs sends no heartbeat while a handler works. One that fails means that the partition may be another's now. */
async function beating(payload: EachBatchPayload, signal: AbortSignal, work: Promise<void>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const beat = async (): Promise<void> => {
    signal.throwIfAborted();
    await payload.heartbeat();
  };
  const ousted = new Promise<never>(
    (_, reject) => (timer = setInterval(() => void beat().catch(reject), HEARTBEAT_MS)),
  );
  await Promise.race([work, ousted]).finally(() => clearInterval(timer));
  await payload.heartbeat();
}
