import type { Kafka } from 'kafkajs';
import { hangUp } from './client.js';

/** A partition has messages from `offset` up to `end` that its group has not taken. */
export interface Backlog {
  partition: number;
  offset: bigint;
  end: bigint;
}

/** Finds where a group has stopped advancing, whatever the cause. It asks the brokers, and not the consumer. */
export class Stalls {
  #earlier = new Map<number, bigint>();

  constructor(
    private readonly kafka: Kafka,
    private readonly groupId: string,
    private readonly topic: string,
  ) {}

  /** Gives the partitions that had messages waiting at the last call, and have not moved since. */
  async look(): Promise<Backlog[]> {
    const earlier = this.#earlier;
    const backlogs = await this.#backlogs();
    this.#earlier = new Map(backlogs.map(({ partition, offset }) => [partition, offset]));
    return backlogs.filter(({ partition, offset }) => earlier.get(partition) === offset);
  }

  async #backlogs(): Promise<Backlog[]> {
    const { groupId, topic } = this;
    const admin = this.kafka.admin();
    try {
      await admin.connect();
      const bounds = await admin.fetchTopicOffsets(topic);
      const [group] = await admin.fetchOffsets({ groupId, topics: [topic] });
      const committed = new Map(group?.partitions.map(({ partition, offset }) => [partition, BigInt(offset)]));
      return bounds.flatMap(({ partition, low, high }) => {
        const taken = committed.get(partition) ?? -1n;
        const offset = taken > BigInt(low) ? taken : BigInt(low);
        return offset < BigInt(high) ? { partition, offset, end: BigInt(high) } : [];
      });
    } finally {
      await hangUp(admin);
    }
  }
}
