import type { RunState } from '#libs/engine';
import { rootOf } from '../run-id.js';
import type { RunChanges } from './run-changes.js';

/** How often the store is read for a run that is not in memory, in case the notice of an append was lost. */
const POLL_MS = 1000;

/** What a watch needs of a run that this process hosts. */
export interface WatchedRun {
  readonly id: string;
  readonly state: RunState;
  readonly error: Error | undefined;
  readonly passive: boolean;
  readonly isOwned: boolean;
  readonly isStored: boolean;
  readonly isAtRest: boolean;
  readonly isGone: boolean;
}

export interface WatchOptions<Result> {
  /**
   * What to wait for, by default only that the state is stored. `end` is the run's end. `rest` is its end, or that neither
   * the run nor its root gets any further without an answer from outside.
   */
  until?: 'end' | 'rest' | ((state: RunState) => boolean);
  /** Takes from the state what the caller needs, at that moment. The state itself goes on changing. */
  read: (state: RunState) => Result;
  /** When this aborts, the time is up or the runtime closes, the watch gives the run as it stands. */
  signal?: AbortSignal;
  timeoutMs?: number;
  /** A caller that watches one run again and again gives the same object each time, to keep the fold between calls. */
  cache?: { state?: RunState };
}

export interface WatchServices {
  changes: RunChanges;
  hosted(id: string): WatchedRun | undefined;
  /** Folds a stored run, or brings a fold up to date. */
  fold(id: string, state: RunState | undefined): Promise<RunState>;
  /** Whether the run's stream holds more than so many events. */
  isPast(id: string, revision: number): Promise<boolean>;
  /** Takes a run on again, where no dispatcher would. It gives nothing where the run can be left to others. */
  carryOn(id: string): Promise<WatchedRun> | undefined;
  isClosed(): boolean;
  /** Called with each error that a watch has passed to its caller. */
  onReported(error: Error): void;
}

type Seen<Result> = { result: Result } | undefined;

/**
 * The one way to wait for a run. Given an id, it takes no run on: it looks in memory while this process owns the run, and
 * in the store otherwise. Given a run that a command has returned, it also rejects if that run cannot go on here.
 */
export function watchRun<Result>(
  services: WatchServices,
  target: string | WatchedRun,
  options: WatchOptions<Result>,
): Promise<Result> {
  return typeof target === 'string'
    ? new Watch(services, target, options, undefined).result()
    : new Watch(services, target.id, options, target).result();
}

class Watch<Result> {
  #isTimeUp = false;
  /** Called at each change of the run, and when the watch is to stop. */
  #check: () => void = () => {};
  readonly #onChange = (): void => this.#check();

  constructor(
    private readonly services: WatchServices,
    private readonly id: string,
    private readonly options: WatchOptions<Result>,
    /** The run in memory that the watch is looking at. It is dropped when it leaves, so that its state is freed. */
    private run: WatchedRun | undefined,
  ) {}

  async result(): Promise<Result> {
    const { signal, timeoutMs, until } = this.options;
    const atOnce = this.run && this.#lookAt(this.run, true);
    if (atOnce) return atOnce.result;

    const { changes } = this.services;
    const root = until === 'rest' ? rootOf(this.id) : this.id;
    const unsubscribe = changes.subscribe(this.id, this.#onChange);
    const unsubscribeRoot = root === this.id ? undefined : changes.subscribe(root, this.#onChange);
    const timer = timeoutMs === undefined ? undefined : setTimeout(() => this.#timeUp(), timeoutMs);
    signal?.addEventListener('abort', this.#onChange);
    try {
      let revision = 0;
      while (this.run) {
        const seen = await this.#inMemory(this.run);
        if (seen) return seen.result;
        revision = this.run.state.revision;
        this.run = await (this.run.passive ? undefined : this.services.carryOn(this.id));
      }
      return await this.#anywhere(revision);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', this.#onChange);
      unsubscribe();
      unsubscribeRoot?.();
    }
  }

  get #mustStop(): boolean {
    return this.#isTimeUp || this.options.signal?.aborted === true || this.services.isClosed();
  }

  #timeUp(): void {
    this.#isTimeUp = true;
    this.#check();
  }

  #holds(state: RunState, isAtRest: () => boolean): boolean {
    const { until } = this.options;
    if (until === undefined || until === 'end') return until === undefined || state.ending !== undefined;
    return until === 'rest' ? isAtRest() : until(state);
  }

  /** A run that had left before the watch began may have gone on elsewhere since, unless it has ended. */
  #lookAt(run: WatchedRun, isFirstLook: boolean): Seen<Result> {
    const root = this.options.until === 'rest' ? this.services.hosted(rootOf(this.id)) : undefined;
    const error = run.error ?? root?.error;
    if (error) {
      this.services.onReported(error);
      throw error;
    }
    if (!run.isStored) return undefined;
    const { state } = run;
    const isClosed = this.services.isClosed();
    if (isFirstLook && run.isGone && !state.ending && !isClosed) return undefined;
    const isOver = this.#mustStop || this.#holds(state, () => run.isAtRest && (root?.isAtRest ?? true));
    return isOver ? { result: this.options.read(state) } : undefined;
  }

  /** Gives nothing if the run leaves memory first. */
  #inMemory(run: WatchedRun): Promise<Seen<Result>> {
    return new Promise((resolve, reject: (error: Error) => void) => {
      const check = (isFirstLook: boolean): void => {
        try {
          const seen = this.#lookAt(run, isFirstLook);
          // A child that has ended can still be waiting for its root to come to rest.
          if (!seen && !(run.isGone && run.isStored && !run.state.ending)) return;
          resolve(seen);
        } catch (error) {
          reject(error as Error);
        }
        this.#check = () => {};
      };
      this.#check = () => check(false);
      check(true);
    });
  }

  /** Follows the run through any owners. `revision` is how far the run has been seen already. */
  async #anywhere(revision: number): Promise<Result> {
    const { services, id } = this;
    const { cache = {}, read } = this.options;
    for (;;) {
      let hasChanged = false;
      this.#check = () => (hasChanged = true);
      const seen = await this.#inMemoryIfOwned();
      if (seen) return seen.result;
      this.#check = () => (hasChanged = true);
      if (cache.state || revision === 0 || this.#mustStop || (await services.isPast(id, revision))) {
        cache.state = await services.fold(id, cache.state);
        revision = cache.state.revision;
        const { ending, isHeld, owner } = cache.state;
        if (this.#mustStop || this.#holds(cache.state, () => ending !== undefined || isHeld)) return read(cache.state);
        // A run may sleep for days, and thousands may be watched meanwhile.
        if (owner === null) cache.state = undefined;
      }
      if (!hasChanged) await this.#nextChange();
    }
  }

  /** Trouble with the run's appends is not this watcher's, who can still read the store. */
  #inMemoryIfOwned(): Promise<Seen<Result>> | undefined {
    const run = this.services.hosted(this.id);
    if (!run?.isOwned || run.error || !run.state.accepted) return undefined;
    return this.#inMemory(run).catch((error) => (error === run.error ? undefined : Promise.reject(error as Error)));
  }

  #nextChange(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, POLL_MS);
      this.#check = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
