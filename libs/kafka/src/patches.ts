/* eslint-disable @typescript-eslint/no-require-imports -- These files of kafkajs have no types. */

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

interface RecordBatch {
  firstOffset: string;
  lastOffsetDelta: number;
  records: { offset: string }[];
}

/** Mends the insides of kafkajs, which is why its version is pinned. It must run before the first fetch. */
export function patchKafkajs(): void {
  quietIdleConnections();
  markEndsOfBatches();
}

/** With nothing pending, kafkajs sets a timer for a time in the past, over and over, on every connection. */
function quietIdleConnections(): void {
  const { prototype } = require('kafkajs/src/network/requestQueue') as { prototype: RequestQueue };
  const schedule = prototype.scheduleCheckPendingRequests;
  prototype.scheduleCheckPendingRequests = function (this: RequestQueue): void {
    if (this.pending.length > 0) schedule.call(this);
  };
}

/**
 * Compaction can take a batch's last records, or all of them, and a fetch ends with its segment. kafkajs moves on only by
 * the records that it sees, so it would fetch such a batch for ever. It skips a control record, so one is put at the end.
 */
function markEndsOfBatches(): void {
  const path = require.resolve('kafkajs/src/protocol/recordBatch/v0/decoder');
  const decode = require(path) as (decoder: unknown) => Promise<RecordBatch>;
  require.cache[path]!.exports = async (decoder: unknown): Promise<RecordBatch> => {
    const batch = await decode(decoder);
    const offset = String(BigInt(batch.firstOffset) + BigInt(batch.lastOffsetDelta));
    const end = { offset, key: null, value: null, isControlRecord: true, batchContext: {} };
    if (batch.records.at(-1)?.offset !== offset) batch.records.push(end);
    return batch;
  };
}
