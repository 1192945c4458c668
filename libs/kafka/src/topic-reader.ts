import type { Assigner, Cluster, Kafka, KafkaMessage } from 'kafkajs';
import { hangUp } from './client.js';

/** An offset for each of some partitions. */
export type Offsets = Map<number, string>;

type Fetched = { responses: { partitions: { partition: number; messages: KafkaMessage[] }[] }[] };

const PARTITION_BYTES = 1024 * 1024;
const FETCH_BYTES = 8 * 1024 * 1024;
const WAIT_MS = 250;
/** With several brokers, the ones that have nothing hold up the one that has. */
const WAIT_MS_AMONG_MANY = 20;

/** Reads chosen partitions from chosen offsets, in no group. The consumer of kafkajs cannot. */
export class TopicReader {
  private constructor(
    private readonly cluster: Cluster,
    private readonly topic: string,
  ) {}

  /** The connections last as long as `work`. */
  static async during<T>(kafka: Kafka, topic: string, work: (reader: TopicReader) => Promise<T>): Promise<T> {
    let cluster!: Cluster;
    // An assigner is the one thing that kafkajs gives its connections to. This consumer never runs.
    const assigner = (given: { cluster: Cluster }): Assigner => (({ cluster } = given), {} as Assigner);
    kafka.consumer({ groupId: topic, allowAutoTopicCreation: false, partitionAssigners: [assigner] });
    try {
      await cluster.connect();
      await cluster.addTargetTopic(topic);
      return await work(new TopicReader(cluster, topic));
    } finally {
      await hangUp(cluster);
    }
  }

  /** The offsets that the next messages will have. */
  ends(wanted: number[]): Promise<Offsets> {
    return this.#bounds(wanted, false);
  }

  /** The last message of each of these partitions that has any. */
  async lastMessages(wanted: number[]): Promise<KafkaMessage[]> {
    const [starts, ends] = [await this.#bounds(wanted, true), await this.ends(wanted)];
    const filled = [...ends].filter(([partition, end]) => BigInt(end) > BigInt(starts.get(partition)!));
    const unread: Offsets = new Map(filled.map(([partition, end]) => [partition, String(BigInt(end) - 1n)]));
    const last: KafkaMessage[] = [];
    while (unread.size > 0) {
      const found = await this.read(unread);
      if (found.size === 0) break;
      for (const [partition, messages] of found) {
        last.push(messages.at(-1)!);
        unread.delete(partition);
      }
    }
    return last;
  }

  async #bounds(wanted: number[], fromBeginning: boolean): Promise<Offsets> {
    const partitions = wanted.map((partition) => ({ partition }));
    const [found] = await this.cluster.fetchTopicsOffset([{ topic: this.topic, partitions, fromBeginning }]);
    const ends = new Map(found?.partitions.map(({ partition, offset }) => [partition, offset]));
    if (ends.size < wanted.length) throw new Error(`Some partitions of ${this.topic} have no leader.`);
    return ends;
  }

  /**
   * Waits a moment for messages, and gives those of each partition that has any.
   * @throws KafkaJSOffsetOutOfRange when the topic no longer has an offset.
   */
  async read(from: Offsets): Promise<Map<number, KafkaMessage[]>> {
    const { cluster, topic } = this;
    // A broker fills its answer in the order asked, so a fixed order would starve the last partitions.
    const wanted = [...from.keys()];
    wanted.push(...wanted.splice(0, Math.floor(Math.random() * wanted.length)));
    const leaders = Object.entries(cluster.findLeaderForPartitions(topic, wanted));
    if (leaders.flatMap(([, led]) => led).length < wanted.length) throw new Error(`${topic} has lost partitions.`);

    const found = new Map<number, KafkaMessage[]>();
    const fetch = async ([nodeId, led]: (typeof leaders)[number]): Promise<void> => {
      const partitions = led.map((partition) => ({
        partition,
        fetchOffset: from.get(partition)!,
        maxBytes: PARTITION_BYTES,
      }));
      const broker = await cluster.findBroker({ nodeId });
      const maxWaitTime = leaders.length > 1 ? WAIT_MS_AMONG_MANY : WAIT_MS;
      const request = { maxWaitTime, minBytes: 1, maxBytes: FETCH_BYTES, topics: [{ topic, partitions }] };
      const { responses } = (await broker.fetch(request)) as Fetched;
      for (const { partition, messages } of responses.flatMap((response) => response.partitions))
        if (messages.length > 0) found.set(partition, messages);
    };
    await Promise.all(leaders.map(fetch));
    return found;
  }
}
