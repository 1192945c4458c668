import { dirname, join } from 'node:path';
import type { Worker } from 'node:worker_threads';
import type { Rows } from './tables.js';

export interface CommitterData {
  path: string;
  /** Holds 1 while the thread has rows to store. */
  busy: Int32Array;
}

const SCRIPT = 'dist/libs/event-store/src/committer.chunk.js';
/** Nothing lives long in the thread, so a small young generation saves memory at no cost. */
const YOUNG_MIB = 3;
const EXIT_WAIT_MS = 1000;

/** Stores rows through a connection in another thread, so that this thread goes on while SQLite and the disk work. */
export class CommitThread {
  readonly #worker: Worker;
  readonly #busy = new Int32Array(new SharedArrayBuffer(4));
  readonly #exited: Promise<unknown>;
  #isReady = false;
  #answer: ((isStored: boolean) => void) | undefined;

  constructor(path: string) {
    const { Worker } = process.getBuiltinModule('node:worker_threads');
    this.#worker = new Worker(join(dirname(require.resolve('eddyflow/package.json')), SCRIPT), {
      workerData: { path, busy: this.#busy } satisfies CommitterData,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MIB },
    });
    // A thread that has ended is never ready again, and the store then commits by itself and reports any lasting fault.
    this.#worker.on('error', () => {}).on('message', (isStored: boolean) => this.#settle(true, isStored));
    this.#worker.unref();
    this.#exited = new Promise((resolve) => this.#worker.on('exit', resolve)).then(() => {
      process.off('exit', this.#finish);
      this.#settle(false, false);
    });
    process.on('exit', this.#finish);
  }

  get isReady(): boolean {
    return this.#isReady;
  }

  /** Says whether the rows are known to be stored. They are not if anyone has written since they were worked out. */
  store(rows: Rows): Promise<boolean> {
    this.#worker.postMessage(rows);
    Atomics.add(this.#busy, 0, 1);
    this.#worker.ref();
    return new Promise((resolve) => (this.#answer = resolve));
  }

  async close(): Promise<void> {
    this.#worker.ref();
    this.#worker.postMessage(null);
    await this.#exited;
  }

  #settle(isReady: boolean, isStored: boolean): void {
    const answer = this.#answer;
    [this.#isReady, this.#answer] = [isReady, undefined];
    if (!answer) return;
    this.#worker.unref();
    answer(isStored);
  }

  /** The driver aborts the whole process if its thread is ended in the middle of a statement. */
  readonly #finish = (): void => void Atomics.wait(this.#busy, 0, 1, EXIT_WAIT_MS);
}
