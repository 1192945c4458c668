import { Kafka, logLevel } from 'kafkajs';
import { registerCodecs } from './codecs.js';
import { patchKafkajs } from './patches.js';
import type { KafkaSettings } from './settings.js';

const CONNECT_MS = 5000;
const REQUEST_MS = 15_000;

/** Given in full, since kafkajs has other defaults when NODE_ENV is `test`. Longer trouble is for `persist`. */
export const RETRY = { retries: 3, initialRetryTime: 100, maxRetryTime: 1000, factor: 0.2, multiplier: 2 };

patchKafkajs();
registerCodecs();

export function createKafka({ brokers, prefix, tls, sasl }: KafkaSettings): Kafka {
  return new Kafka({
    brokers,
    clientId: prefix,
    ssl: tls,
    sasl,
    connectionTimeout: CONNECT_MS,
    requestTimeout: REQUEST_MS,
    retry: RETRY,
    logLevel: logLevel.NOTHING,
  });
}

/** Whatever closing a broken connection throws is of no use to anyone. */
export function hangUp(client: { disconnect(): Promise<void> } | undefined): Promise<void> | undefined {
  return client?.disconnect().catch(() => {});
}
