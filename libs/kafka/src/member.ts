import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { Leases } from './leases.js';
import { pause, persist, type Report } from './persist.js';
import type { KafkaSettings } from './settings.js';
import { partitioner } from './topics.js';

export interface MemberOptions {
  settings: KafkaSettings;
  storeUrl: string;
  historyUrl: string;
  /** How many the events topic has. */
  partitions: number;
  /** Told what this server has whenever the group has shared them out. */
  onAssigned: (partitions: number[]) => void;
  onError: Report;
}

export type WorkerData = Pick<MemberOptions, 'settings' | 'storeUrl' | 'historyUrl'> & { memory: SharedArrayBuffer };
export type Notice = { partitions: number[] } | { trouble: string };

/** How long a server that is closing waits to leave its group, which otherwise finds out when the session ends. */
const LEAVE_MS = 3000;

/** This server's place in the cluster: which runs are its own. The work is done in a thread. */
export class Member {
  readonly #leases: Leases;
  readonly #partitionOf: (rootId: string) => number;
  readonly #closing = new AbortController();
  readonly #running: Promise<void>;
  #worker: Worker | undefined;

  constructor(private readonly options: MemberOptions) {
    this.#leases = Leases.of(options.partitions);
    this.#partitionOf = partitioner(options.partitions);
    this.#running = persist("The cluster's thread", this.#closing.signal, options.onError, () => this.#work());
  }

  /** How many partitions it may claim runs in now. */
  get leased(): number {
    return this.#leases.held.length;
  }

  /** Whether this server may claim the run now. */
  isAssigned(rootId: string): boolean {
    return this.#leases.holds(this.#partitionOf(rootId));
  }

  /** Whether the group has given the run to another server. While Kafka is out of reach, nothing is given away. */
  isGivenAway(rootId: string): boolean {
    return !this.#leases.isGiven(this.#partitionOf(rootId));
  }

  /** Leaves the group, so that the others take over at once. Release the runs first. */
  async close(): Promise<void> {
    this.#closing.abort();
    this.#worker?.postMessage('leave');
    const left = new AbortController();
    void this.#running.then(() => left.abort());
    await pause(LEAVE_MS, left.signal);
    await this.#worker?.terminate();
  }

  #work(): Promise<void> {
    const { settings, storeUrl, historyUrl, onAssigned, onError } = this.options;
    const workerData: WorkerData = { settings, storeUrl, historyUrl, memory: this.#leases.memory };
    return new Promise((resolve, reject) => {
      this.#worker = new Worker(join(__dirname, 'worker.js'), { workerData })
        .on('message', (notice: Notice) =>
          'trouble' in notice ? onError(new Error(notice.trouble)) : onAssigned(notice.partitions),
        )
        .once('error', reject)
        .once('exit', () => resolve());
    });
  }
}
