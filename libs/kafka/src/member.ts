import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { Leases } from './leases.js';
import type { Contact, Shares } from './membership.js';
import { pause, persist, type Report } from './persist.js';
import type { KafkaSettings } from './settings.js';
import { partitioner } from './topics.js';

export interface MemberOptions {
  settings: KafkaSettings;
  storeUrl: string;
  historyUrl: string;
  /** The number of partitions in the events topic. */
  partitions: number;
  contact: Contact;
  /** It is called with this server's partitions whenever the group has shared them out. */
  onAssigned: (partitions: number[]) => void;
  onError: Report;
}

export type WorkerData = Pick<MemberOptions, 'settings' | 'storeUrl' | 'historyUrl' | 'contact'> & {
  memory: SharedArrayBuffer;
};
export type Notice = Shares | { trouble: string };
export type Order = 'retire' | 'leave';

/** How long a server that is closing waits to leave its group, which otherwise finds out when the session ends. */
const LEAVE_MS = 3000;

/** This server's place in the cluster: which runs are its own. The work is done in a thread. */
export class Member {
  readonly #leases: Leases;
  readonly #partitionOf: (rootId: string) => number;
  readonly #closing = new AbortController();
  readonly #running: Promise<void>;
  #worker: Worker | undefined;
  /** A gained partition counts only once it has come here with the list of members, some of whom may have its runs. */
  #told = { partitions: new Set<number>(), members: new Map<string, Contact>() };

  constructor(private readonly options: MemberOptions) {
    this.#leases = Leases.of(options.partitions);
    this.#partitionOf = partitioner(options.partitions);
    this.#running = persist("The cluster's thread", this.#closing.signal, options.onError, () => this.#work());
  }

  /** The number of partitions in which this server may claim runs now. */
  get leased(): number {
    return this.#leases.held.length;
  }

  /** Whether this server may claim the run now. */
  isAssigned(rootId: string): boolean {
    const partition = this.#partitionOf(rootId);
    return this.#told.partitions.has(partition) && this.#leases.holds(partition);
  }

  /** Whether the group has given the run to another server. While Kafka is out of reach, nothing is given away. */
  isGivenAway(rootId: string): boolean {
    return !this.#leases.isGiven(this.#partitionOf(rootId));
  }

  /** Whether the server that owns runs under this name was in the group when the partitions were last shared out. */
  isMember(owner: string): boolean {
    return this.#told.members.has(owner);
  }

  contactOf(owner: string): Contact | undefined {
    return this.#told.members.get(owner);
  }

  /** Gives up every partition but stays in the group, so that the others wait for each run to be handed over. */
  retire(): void {
    this.#order('retire');
  }

  /** Leaves the group, so that the others take over at once. Release the runs first. */
  async close(): Promise<void> {
    this.#closing.abort();
    this.#order('leave');
    const left = new AbortController();
    void this.#running.then(() => left.abort());
    await pause(LEAVE_MS, left.signal);
    await this.#worker?.terminate();
  }

  #order(order: Order): void {
    this.#worker?.postMessage(order);
  }

  #work(): Promise<void> {
    const { settings, storeUrl, historyUrl, contact, onAssigned, onError } = this.options;
    const workerData: WorkerData = { settings, storeUrl, historyUrl, contact, memory: this.#leases.memory };
    return new Promise((resolve, reject) => {
      this.#worker = new Worker(join(__dirname, 'worker.js'), { workerData })
        .on('message', (notice: Notice) => {
          if ('trouble' in notice) return onError(new Error(notice.trouble));
          const members = new Map(notice.members.map((member) => [member.owner, member]));
          this.#told = { partitions: new Set(notice.partitions), members };
          onAssigned(notice.partitions);
        })
        .once('error', reject)
        .once('exit', () => resolve());
    });
  }
}
