import type { Consumer, ConsumerConfig, Kafka, KafkaJSProtocolError } from 'kafkajs';
import { hangUp, RETRY } from './client.js';
import { pause } from './persist.js';

/** What a broker says for a moment after it starts, which is no fault. */
const COORDINATOR_LOADING = 14;
const LOADING_MS = 200;

/** A member of a group, which is never restarted behind the back of `consume`. */
export function groupConsumer(kafka: Kafka, sessionMs: number, config: ConsumerConfig): Consumer {
  return kafka.consumer({
    sessionTimeout: sessionMs,
    rebalanceTimeout: sessionMs,
    allowAutoTopicCreation: false,
    retry: { ...RETRY, restartOnFailure: () => Promise.resolve(false) },
    ...config,
  });
}

/**
 * Resolves when the signal aborts or it is too early to join, and rejects on any fault. kafkajs's own `run`
 * resolves even if it failed to join, and some errors stop a consumer for good with only an event to say so.
 */
export async function consume(
  consumer: Consumer,
  topic: string,
  signal: AbortSignal,
  run: () => Promise<void>,
): Promise<void> {
  let end!: (error?: Error) => void;
  const ended = new Promise<Error | undefined>((resolve) => (end = resolve));
  const stop = (): void => end();
  signal.addEventListener('abort', stop);
  consumer.on(consumer.events.CRASH, ({ payload }) => end(payload.error));
  try {
    await consumer.connect();
    await consumer.subscribe({ topic, fromBeginning: true });
    if (signal.aborted) return;
    await run();
    const error = await ended;
    if ((error as KafkaJSProtocolError | undefined)?.code === COORDINATOR_LOADING) await pause(LOADING_MS, signal);
    else if (error) throw error;
  } finally {
    signal.removeEventListener('abort', stop);
    await hangUp(consumer);
  }
}
