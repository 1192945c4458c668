import { Kafka, logLevel } from 'kafkajs';
import { registerCodecs } from './codecs.js';
import type { KafkaSettings } from './settings.js';

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

const CONNECT_MS = 5000;
const REQUEST_MS = 15_000;

/** Given in full, since kafkajs has other defaults when NODE_ENV is `test`. Longer trouble is for `persist`. */
export const RETRY = { retries: 3, initialRetryTime: 100, maxRetryTime: 1000, factor: 0.2, multiplier: 2 };

/** With nothing pending, kafkajs sets a timer for a time in the past, over and over, on every connection. */
function quietIdleConnections(): void {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- It has no types.
  const { prototype } = require('kafkajs/src/network/requestQueue') as { prototype: RequestQueue };
  const schedule = prototype.scheduleCheckPendingRequests;
  prototype.scheduleCheckPendingRequests = function (this: RequestQueue): void {
    if (this.pending.length > 0) schedule.call(this);
  };
}

quietIdleConnections();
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
