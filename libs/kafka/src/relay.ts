import type { Kafka, Message } from 'kafkajs';
import { hasReached, type EventStore } from '#libs/event-store';
import type { SharedProjection } from '#libs/history';
import { Epochs, RESTORES } from './epochs.js';
import { messagesOf } from './messages.js';
import { pause } from './persist.js';
import { Publisher, SEND_BYTES_MAX } from './publisher.js';
import { TopicReader, type Offsets } from './topic-reader.js';
import { partitioner } from './topics.js';

/** What the relay and the projector work between. */
export interface Pipeline {
  kafka: Kafka;
  topic: string;
  partitions: number;
  store: EventStore;
  projection: SharedProjection;
}

const POLL_MS = 20;
/** For a record's lengths, offset and time. */
const RECORD_BYTES = 32;
/** An idle relay also notes its place this often, in case the table has been made anew. */
const NOTE_MS = 1000;
/** A slow store must not make it look as if the relay had stopped. */
const FLUSH_MS = 200;
const MARKS_MAX = 1000;

/**
 * Publishes the store's commit order. Every relay sends an unbroken stretch that begins within what has been sent, so one
 * that crashes, or overlaps its successor, repeats messages but never leaves a gap.
 */
export class Relay {
  readonly #publisher: Publisher;
  readonly #partitionOf: (key: string) => number;
  #waiting: Message[] = [];
  #bytes = 0;
  /** The last append whose messages are all waiting or sent, and the last whose messages are all sent. */
  #read = '';
  #sent = '';
  #notedAt = 0;
  #flushedAt = 0;
  #ends: Offsets = new Map();
  /** The read models hold everything up to `position` once they have reached `ends`. */
  readonly #marks: { position: string; ends: Offsets }[] = [];

  constructor(private readonly pipeline: Pipeline) {
    this.#publisher = new Publisher(pipeline.kafka, pipeline.topic);
    this.#partitionOf = partitioner(pipeline.partitions);
  }

  /** Works until the signal aborts or something fails. After that it takes a new relay. */
  async run(signal: AbortSignal): Promise<void> {
    const { kafka, topic, partitions, store, projection } = this.pipeline;
    this.#read = this.#sent = await projection.relayed();
    await TopicReader.during(kafka, topic, async (reader) => {
      this.#ends = await reader.ends([...Array(partitions).keys()]);
    });
    this.#marks.push({ position: this.#sent, ends: new Map(this.#ends) });
    let epochs = await Epochs.read(store);
    try {
      for (; !signal.aborted; await pause(POLL_MS, signal)) {
        let reading = this.#read;
        for await (const batch of store.readAll({ after: this.#read })) {
          // An append is over only when the next begins, should a store give it in several batches.
          if (batch.position !== reading) [this.#read, reading] = [reading, batch.position];
          if (batch.stream === RESTORES) epochs = await Epochs.read(store);
          for (const { key, value } of messagesOf(batch, epochs.at(batch.position))) {
            const bytes = Buffer.byteLength(key) + value.length + RECORD_BYTES;
            if (this.#bytes + bytes > SEND_BYTES_MAX) await this.#flush();
            if (signal.aborted) return;
            this.#waiting.push({ key, value, partition: this.#partitionOf(key) });
            this.#bytes += bytes;
          }
          if (performance.now() - this.#flushedAt > FLUSH_MS) await this.#flush();
        }
        this.#read = reading;
        await this.#flush();
      }
    } finally {
      await this.#publisher.close();
    }
  }

  async #flush(): Promise<void> {
    const messages = this.#waiting;
    [this.#waiting, this.#bytes] = [[], 0];
    for (const { partition, baseOffset } of messages.length > 0 ? await this.#publisher.send(messages) : []) {
      const count = messages.reduce((sum, message) => sum + Number(message.partition === partition), 0);
      this.#ends.set(partition, String(BigInt(baseOffset!) + BigInt(count)));
    }
    if (this.#read !== this.#sent || performance.now() - this.#notedAt > NOTE_MS) {
      this.#notedAt = performance.now();
      await this.pipeline.projection.noteRelayed((this.#sent = this.#read));
      if (this.#marks.length === MARKS_MAX) this.#marks.pop();
      this.#marks.push({ position: this.#sent, ends: new Map(this.#ends) });
    }
    if (this.#marks.length > 0) await this.#passMarks();
    this.#flushedAt = performance.now();
  }

  /** Only the relay knows which offsets a position in the store comes to, so it says how far the read models reach. */
  async #passMarks(): Promise<void> {
    const { projection } = this.pipeline;
    const { reach, offsets, generation } = await projection.progress();
    const passed = this.#marks.findLastIndex(({ ends }) =>
      [...ends].every(([partition, end]) => offsets.has(partition) && hasReached(offsets.get(partition)!, end)),
    );
    if (passed < 0) return;
    const { position } = this.#marks[passed]!;
    if (hasReached(reach, position) || (await projection.extendReach(reach, position, generation)))
      this.#marks.splice(0, passed + 1);
  }
}
