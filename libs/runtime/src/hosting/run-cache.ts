import { Refusal } from '../refusal.js';
import type { HostedRun } from './hosted-run.js';
import type { RunMemory, Share } from './run-memory.js';

export interface RunCacheOptions {
  memory: RunMemory;
  host(id: string, passive: boolean): HostedRun;
  isWatched: (id: string) => boolean;
  isPinned(id: string): boolean;
  /** Called just before an idle run that this process owns is put to sleep. */
  onSleep(id: string): void;
}

interface Slot extends Share {
  run: HostedRun | undefined;
}

/** The runs that one runtime has in memory, by id. */
export class RunCache {
  isClosed = false;
  /**
   * A slot is emptied when its run has left. A map's outgrown tables keep their entries until a full collection, which
   * would carry every short run into the old heap.
   */
  readonly #slots = new Map<string, Slot>();
  #onEmpty: (() => void) | undefined;

  constructor(private readonly options: RunCacheOptions) {}

  get size(): number {
    return this.#slots.size;
  }

  get(id: string): HostedRun | undefined {
    const run = this.#slots.get(id)?.run;
    return run?.isGone ? undefined : run;
  }

  has(run: HostedRun): boolean {
    return this.#slots.get(run.id)?.run === run;
  }

  /** Includes the runs that are leaving. */
  all(): HostedRun[] {
    return Array.from(this.#slots.values(), ({ run }) => run!);
  }

  /** Gives the run with this id, which `begin` sets going if it is not in memory yet. */
  async open(id: string, passive: boolean, begin: (run: HostedRun) => void): Promise<HostedRun> {
    for (;;) {
      if (this.isClosed) throw Refusal.of('usage', 'The engine was closed.');
      const present = this.#slots.get(id)?.run;
      if (!present) break;
      if (!present.isGone && (passive || !present.passive)) return present;
      await present.release();
    }
    const run = this.options.host(id, passive);
    const slot: Slot = { run, bytes: 0, isBusy: false, evict: () => this.#evict(slot.run) };
    this.#slots.set(id, slot);
    begin(run);
    return run;
  }

  /** Counts what the run holds now, and sees to its leaving. */
  update(run: HostedRun): void {
    const { memory, isWatched } = this.options;
    const slot = this.#slots.get(run.id);
    if (slot?.run !== run) return;
    const { phase } = run;
    if (phase === 'released' || phase === 'lost') return this.#remove(run.id, slot);
    if (phase === 'loading') return;
    const isIdle = this.#mayEvict(run);
    const isKept = !isIdle && !run.isGone && (run.isIdle || run.isAtRest);
    memory.update(slot, run.state.bytesHeld, isIdle ? 'idle' : isKept ? 'kept' : 'busy');
    // Nothing is gained by keeping these. They go a turn later, so that whoever has just opened one can watch it first.
    if (isIdle && (run.passive || phase === 'following'))
      setImmediate(() => isWatched(run.id) || this.#evict(slot.run));
  }

  /** Resolves once no run is left, or when the time is up. */
  async emptied(ms: number): Promise<void> {
    if (this.#slots.size === 0) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#onEmpty = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  /** Aborts what is in flight, releases every run, and opens no more. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all(this.all().map((run) => run.release()));
  }

  #remove(id: string, slot: Slot): void {
    slot.run = undefined;
    this.#slots.delete(id);
    this.options.memory.remove(slot);
    if (this.#slots.size === 0) this.#onEmpty?.();
  }

  #mayEvict(run: HostedRun): boolean {
    return !run.hasParent && run.isIdle && !run.isGone && !this.options.isPinned(run.id);
  }

  #evict(run: HostedRun | undefined): boolean {
    if (!run || !this.#mayEvict(run)) return false;
    if (run.isOwned && !run.passive) this.options.onSleep(run.id);
    void run.release();
    return true;
  }
}
