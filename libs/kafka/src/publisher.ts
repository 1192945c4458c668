import { Partitioners, type Kafka, type Message, type Producer, type RecordMetadata } from 'kafkajs';
import { hangUp, RETRY } from './client.js';

/** A broker takes a little over 1 MiB for a partition in one request, and kafkajs never splits a send. */
export const SEND_BYTES_MAX = 900_000;

/**
 * Sends one request at a time, and takes a new connection after any failure. The idempotent producer of kafkajs can
 * acknowledge a message that the broker has dropped, so this is a plain one, which can only deliver twice.
 */
export class Publisher {
  #producer: Producer | undefined;
  #sending: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly kafka: Kafka,
    private readonly topic: string,
  ) {}

  /** Resolves once every replica that is in sync has the messages. */
  send(messages: Message[]): Promise<RecordMetadata[]> {
    const sent = this.#sending.then(() => this.#send(messages));
    this.#sending = sent.catch(() => this.close());
    return sent;
  }

  async close(): Promise<void> {
    const producer = this.#producer;
    this.#producer = undefined;
    await hangUp(producer);
  }

  async #send(messages: Message[]): Promise<RecordMetadata[]> {
    if (!this.#producer) {
      this.#producer = this.kafka.producer({
        createPartitioner: Partitioners.DefaultPartitioner,
        allowAutoTopicCreation: false,
        retry: { ...RETRY, retries: 0 },
      });
      await this.#producer.connect();
    }
    return this.#producer.send({ topic: this.topic, messages, acks: -1 });
  }
}
