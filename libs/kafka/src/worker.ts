/** The thread that keeps a server in its group, relays and projects, whatever the handlers do to the main one. */
import { parentPort, workerData } from 'node:worker_threads';
import { openStore } from '#libs/event-store';
import { openSharedProjection } from '#libs/history';
import { createKafka } from './client.js';
import { Leases } from './leases.js';
import type { Notice, Order, WorkerData } from './member.js';
import { Membership } from './membership.js';
import { persist } from './persist.js';
import { project } from './projector.js';
import { Relay, type Pipeline } from './relay.js';
import { eventsTopic } from './settings.js';

/** Whoever has this partition is the relay. */
const RELAY_PARTITION = 0;

const tell = (notice: Notice): void => parentPort!.postMessage(notice);
const report = ({ message }: Error): void => tell({ trouble: message });

/** Work that is begun anew whenever what it is for changes. */
class Duty {
  #subject = '';
  #stop: AbortController | undefined;

  constructor(
    private readonly name: string,
    private readonly work: (partitions: number[], signal: AbortSignal) => Promise<void>,
  ) {}

  set(partitions: number[]): void {
    if (partitions.join() === this.#subject) return;
    this.#subject = partitions.join();
    this.#stop?.abort();
    const { signal } = (this.#stop = new AbortController());
    if (partitions.length > 0) void persist(this.name, signal, report, () => this.work(partitions, signal));
  }
}

async function main({ settings, storeUrl, historyUrl, contact, memory }: WorkerData): Promise<void> {
  const leaving = new AbortController();
  const kafka = createKafka(settings);
  const leases = new Leases(memory);
  const membership = new Membership(kafka, settings, leases, contact, leaving.signal);
  let retiring: Promise<void> | undefined;
  parentPort!.on('message', (order: Order) => {
    if (order === 'retire') retiring ??= membership.retire().catch(report);
    else leaving.abort();
  });
  const pipeline: Pipeline = {
    kafka,
    topic: eventsTopic(settings),
    partitions: leases.count,
    store: await openStore(storeUrl),
    projection: await openSharedProjection(historyUrl),
  };
  const relay = new Duty('The relay to Kafka', (_, signal) => new Relay(pipeline).run(signal));
  const projector = new Duty('The projector', (partitions, signal) => project(pipeline, partitions, signal));

  await persist('Membership of the consumer group', leaving.signal, report, () =>
    membership.belong((shares) => {
      relay.set(shares.partitions.filter((partition) => partition === RELAY_PARTITION));
      projector.set(shares.partitions);
      tell(shares);
    }),
  );
  await retiring;
  // This ends only the thread. The relay and the projector may be cut off anywhere.
  process.exit();
}

void main(workerData as WorkerData);
