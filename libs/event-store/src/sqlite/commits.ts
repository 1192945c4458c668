import { setTimeout as sleep } from 'node:timers/promises';
import { WriteQueue } from '../write-queue.js';
import { CommitThread } from './commit-thread.js';
import { isBusy, toStoreError } from './errors.js';
import { BUSY_MS, IN_MEMORY } from './file.js';
import type { Change, Draft, Writer } from './writer.js';

/** With fewer changes under way than this, passing them to a thread and back takes longer than it saves. */
const SHARED_FROM = 8;
/** A thread costs time and memory to start, which one burst of changes does not repay. */
const BUSY_COMMITS_BEFORE_THREAD = 16;

interface Queued {
  change: Change;
  resolve: () => void;
  reject: (error: Error) => void;
}

/**
 * Gathers changes into commits. A few are committed at once. Many are taken in two halves, so that the callers of one half
 * work while another thread commits the other.
 */
export class Commits {
  readonly #queue = new WriteQueue<Queued>({
    gather: () => new Promise((resolve) => setImmediate(resolve)),
    write: (queued) => this.#write(queued),
  });
  #thread: CommitThread | undefined;
  #storing: Promise<boolean> | undefined;
  /** So many callers need the write lock for this thread's connection. */
  #holders = 0;
  #busyCommits = 0;
  #busySince: number | undefined;

  constructor(
    private readonly path: string,
    private readonly writer: () => Writer,
  ) {}

  add(change: Change): Promise<void> {
    return new Promise((resolve, reject) => this.#queue.push({ change, resolve, reject }));
  }

  /** Keeps the other thread from writing during `work`. */
  async alone<T>(work: () => Promise<T>): Promise<T> {
    this.#holders += 1;
    try {
      await this.#storing;
      return await work();
    } finally {
      this.#holders -= 1;
    }
  }

  async close(): Promise<void> {
    await this.#queue.drained();
    await this.#thread?.close();
  }

  #write(queued: Queued[]): Promise<void> | undefined {
    if (queued.length >= SHARED_FROM && this.path !== IN_MEMORY) {
      if (++this.#busyCommits === BUSY_COMMITS_BEFORE_THREAD) this.#thread = new CommitThread(this.path);
      if (this.#mayShare && this.#busySince === undefined) return this.#share(queued);
    }
    return this.#commit(queued);
  }

  get #mayShare(): boolean {
    return this.#thread?.isReady === true && this.#holders === 0;
  }

  /** While another process holds the database, the changes stay in the queue. */
  #commit(queued: Queued[]): Promise<void> | undefined {
    let refusals: Draft['refusals'];
    try {
      refusals = this.writer().commit(queued.map(({ change }) => change));
    } catch (error) {
      if (isBusy(error) && performance.now() - (this.#busySince ??= performance.now()) < BUSY_MS) return sleep(1);
      refusals = new Array<Error>(queued.length).fill(toStoreError(error, this.path));
    }
    this.#busySince = undefined;
    answer(queued.splice(0), refusals);
    return undefined;
  }

  /** The callers that are answered go on only when this awaits, so the thread has its next half by then. */
  async #share(queued: Queued[]): Promise<void> {
    const writer = this.writer();
    for (let answered = 0; queued.length > 0 && queued.length + answered >= SHARED_FROM && this.#mayShare;) {
      const changes = queued.slice(0, Math.ceil((queued.length + answered) / 2)).map(({ change }) => change);
      let draft: Draft | undefined;
      try {
        draft = writer.lend(changes);
        this.#storing = this.#thread!.store(draft.rows);
      } catch {
        // A commit by this thread explains the fault if that lasts.
        this.#storing = undefined;
      }
      const isStored = (await this.#storing) ?? false;
      writer.settle(isStored);
      if (!isStored) return this.#commit(queued);
      answered = changes.length;
      answer(queued.splice(0, answered), draft!.refusals);
    }
  }
}

function answer(queued: Queued[], refusals: Draft['refusals']): void {
  queued.forEach(({ resolve, reject }, index) => (refusals[index] ? reject(refusals[index]) : resolve()));
}
