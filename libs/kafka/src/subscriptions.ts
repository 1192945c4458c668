import type { EachBatchPayload, Kafka, KafkaMessage } from 'kafkajs';
import { parseJson, type Json } from '#libs/json';
import { Refusal } from '#libs/runtime';
import { createKafka } from './client.js';
import { consume, groupConsumer } from './consume.js';
import { persist, type Report } from './persist.js';
import { Publisher, SEND_BYTES_MAX } from './publisher.js';
import { deadLetterTopic, type KafkaSettings } from './settings.js';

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
      this.#running.add(running);
      void running.then(() => this.#running.delete(running));
    }
  }

  async close(): Promise<void> {
    this.keep([]);
    await Promise.all(this.#running);
    await this.#deadLetters.close();
  }

  #read(subscription: Subscription, signal: AbortSignal): Promise<void> {
    const { prefix, sessionMs } = this.settings;
    const consumer = groupConsumer(this.#kafka, sessionMs, {
      groupId: `${prefix}.${subscription.name}`,
      heartbeatInterval: HEARTBEAT_MS,
      maxWaitTimeInMs: HEARTBEAT_MS / 2,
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
