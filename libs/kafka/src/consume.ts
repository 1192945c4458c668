import type { Consumer, ConsumerConfig, Kafka } from 'kafkajs';
import { hangUp, RETRY } from './client.js';

/** A member of a group, which is never restarted behind the back of `consume`. */
export function groupConsumer(kafka: Kafka, sessionMs: number, config: ConsumerConfig): Consumer {
  return kafka.consumer({
    sessionTimeout: sessionMs,
    rebalanceTimeout: sessionMs,
    allowAutoTopicCreation: false,
    retry: { ...RETRY, restartOnFailure: async () => false },
    ...config,
  });
}

/**
 * Resolves when the signal aborts, and rejects when the consumer stops for any other reason. kafkajs's own `run`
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
    if (error) throw error;
  } finally {
    signal.removeEventListener('abort', stop);
    await hangUp(consumer);
  }
}
