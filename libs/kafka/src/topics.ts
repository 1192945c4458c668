import { setTimeout as sleep } from 'node:timers/promises';
import { Partitioners, type Admin, type KafkaMessage, type PartitionMetadata } from 'kafkajs';
import { Refusal } from '#libs/runtime';
import { createKafka, hangUp } from './client.js';
import type { KafkaSettings } from './settings.js';
import { TopicReader } from './topic-reader.js';

const LEADERS_MS = 30_000;

/** Gives the function that finds a key's partition, as Java's producer would. */
export function partitioner(count: number): (key: string) => number {
  const choose = Partitioners.DefaultPartitioner();
  const partitionMetadata = Array.from({ length: count }, (_, partitionId) => ({ partitionId }) as PartitionMetadata);
  return (key) => choose({ topic: '', partitionMetadata, message: { key, value: null } });
}

/** Makes a topic if it is missing, and gives the number of partitions that it has. */
export async function prepareTopic(settings: KafkaSettings, topic: string, partitions: number): Promise<number> {
  const admin = createKafka(settings).admin();
  try {
    await admin.connect();
    return await prepare(admin, topic, partitions);
  } catch (error) {
    throw refusalOf(settings, error);
  } finally {
    await hangUp(admin);
  }
}

/** Gives the last message of each partition that has any. */
export async function lastMessages(settings: KafkaSettings, topic: string, count: number): Promise<KafkaMessage[]> {
  const partitions = [...Array(count).keys()];
  try {
    return await withLeaders(() =>
      TopicReader.during(createKafka(settings), topic, (reader) => reader.lastMessages(partitions)),
    );
  } catch (error) {
    throw refusalOf(settings, error);
  }
}

async function prepare(admin: Admin, topic: string, numPartitions: number): Promise<number> {
  // Asked first, so that a user who may not make topics can use those that were made for it.
  if (!(await admin.listTopics()).includes(topic))
    await admin.createTopics({ topics: [{ topic, numPartitions }], waitForLeaders: false });
  // A new topic is unknown for a moment, which `waitForLeaders` takes for a failure.
  return (await withLeaders(() => admin.fetchTopicOffsets(topic))).length;
}

/** Tries again for as long as partitions may take to get their leaders. */
async function withLeaders<T>(work: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + LEADERS_MS; ; await sleep(100)) {
    try {
      return await work();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

function refusalOf({ brokers }: KafkaSettings, error: unknown): Refusal {
  const { message, errors = [] } = error as Error & { errors?: Error[] };
  return Refusal.of('kafka_error', `Cannot use Kafka at ${brokers.join(',')}: ${errors[0]?.message ?? message}`);
}
