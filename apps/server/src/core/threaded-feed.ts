import { Worker } from 'node:worker_threads';
import { StoreError } from '#libs/event-store';
import { sharedCalls, type Feed } from '#libs/history';
import { PROJECTING_THREAD } from '../package.js';
import type { Reply } from './projecting-thread.js';

/** The default is eight times this, and projects no faster. */
const YOUNG_MIB = 6;

/** Projects a folder's events in a thread of its own, since reading them all again would take a tenth of the runs' time. */
export class ThreadedFeed implements Feed {
  readonly catchUp = sharedCalls(() => this.#ask());
  #worker: Worker | undefined;
  #answer: (reply: Reply) => void = () => {};
  #closed = false;

  constructor(private readonly folder: string) {}

  async close(): Promise<void> {
    this.#closed = true;
    await this.#worker?.terminate();
  }

  async #ask(): Promise<void> {
    if (this.#closed) throw new StoreError('The server is stopping.', true);
    const reply = await new Promise<Reply>((resolve) => {
      this.#answer = resolve;
      (this.#worker ??= this.#start()).postMessage(null);
    });
    if (reply) throw new StoreError(reply.message, reply.transient);
  }

  /** A thread that dies is replaced at the next call. */
  #start(): Worker {
    let cause = 'it was stopped';
    return new Worker(PROJECTING_THREAD, {
      workerData: this.folder,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MIB },
    })
      .on('message', (reply: Reply) => this.#answer(reply))
      .on('error', (error) => (cause = error.message))
      .on('exit', () => {
        this.#worker = undefined;
        this.#answer({ message: `The read models cannot be brought up to date: ${cause}.`, transient: true });
      });
  }
}
