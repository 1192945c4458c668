import type { Inspect, News, RunActor } from '#libs/engine';
import type { Presence } from '#libs/event-store';
import type { Clock } from '../clock.js';
import type { HandlerSource } from '../effects/calls.js';
import type { EffectServices } from '../effects/effects.js';
import { RunChanges } from '../reading/run-changes.js';
import type { RunReader } from '../reading/run-reader.js';
import { watchRun, type WatchOptions, type WatchServices } from '../reading/watch-run.js';
import { rootOf } from '../run-id.js';
import { parseStream, type Streams } from '../streams/organisation-store.js';
import { firstEventOf, isTransient, RUN_PREFIX } from '../streams/streams.js';
import { Alarms } from './alarms.js';
import { ClaimPreparer } from './claim-preparer.js';
import { Claims, type Assignment } from './claims.js';
import { HostedRun, type HostingServices, type RunObserver } from './hosted-run.js';
import { RunCache } from './run-cache.js';
import type { RunMemory } from './run-memory.js';
import { Turns } from './turns.js';
import { Waker } from './waker.js';

/** On a server, a run that sleeps for longer than this needs no alarm: the dispatcher finds it in time. */
const ALARM_KEPT_MS = 60_000;

export interface HostOptions {
  store: Streams;
  presence: Presence;
  handlers: HandlerSource;
  clock: Clock;
  reader: RunReader;
  memory: RunMemory;
  serves: boolean;
  assignment: Assignment | undefined;
  snapshotEvents: number;
  inspect: Inspect | undefined;
  observer: RunObserver | undefined;
  /** It is called at the first run, since the effects in turn start children and notify runs here. */
  effects(): EffectServices;
  onError: (error: Error, runId: string) => void;
}

/** Brings runs into this process's memory, and takes them out again. */
export class Host {
  readonly claims: Claims;
  readonly runs: RunCache;
  readonly alarms: Alarms;
  readonly waker: Waker;
  readonly observer: RunObserver | undefined;
  readonly #changes = new RunChanges((id) => this.runs.get(id)?.refresh());
  readonly #watching: WatchServices;
  /** The errors that a caller or `onError` has been given. */
  readonly #reported = new WeakSet<Error>();
  #hosting: HostingServices | undefined;
  #unwatchStore: (() => void) | undefined;

  constructor(private readonly options: HostOptions) {
    const { store, presence, clock, reader, memory, serves, onError } = options;
    this.observer = options.observer;
    const hosted = (id: string): HostedRun | undefined => this.runs.get(id);
    const claims = (this.claims = new Claims(presence, clock, options.assignment));
    this.waker = new Waker({ store, clock, claims, serves, hosted, open: (id) => this.open(id), onError });
    this.alarms = new Alarms(clock, (id) => this.waker.onAlarm(id), serves ? ALARM_KEPT_MS : Infinity);
    this.runs = new RunCache({
      memory,
      host: (id, passive) => new HostedRun((this.#hosting ??= this.#hostingServices()), id, passive),
      isWatched: (id) => this.#changes.isWatched(id),
      isPinned: this.#isPinned,
      onSleep: (id) => this.waker.noteAsleep(id),
    });
    this.#watching = {
      changes: this.#changes,
      hosted,
      fold: (id, state) => (state ? reader.fold(state) : memory.whenRoom(() => reader.find(id))),
      isPast: async (id, revision) => (await firstEventOf(store, RUN_PREFIX + id, revision)) !== undefined,
      carryOn: (id) => (serves || claims.isStopping ? undefined : this.resume(id)),
      // A server's callers wait through its grace, in which their runs may still end. A library's store closes soon after.
      isClosed: () => this.runs.isClosed || (claims.isStopping && !serves),
      onReported: (error) => this.#reported.add(error),
    };
    if (serves) this.#watchStore();
  }

  /** Gives the stored run with this id, which may still be loading. */
  open(id: string, passive = false): Promise<HostedRun> {
    return this.#open(id, passive, (run) => run.open());
  }

  /** Gives a new run, whose first append may still be in flight. */
  create(actor: RunActor, news: News[], passive = false): Promise<HostedRun> {
    return this.#open(actor.state.start.id, passive, (run) => run.create(actor, news));
  }

  /** Carries on a run and its root. It resolves once the run is owned or followed. */
  async resume(id: string): Promise<HostedRun> {
    if (rootOf(id) !== id) await this.resume(rootOf(id));
    const run = await this.open(id);
    await this.watchRun(run, { read: () => {} });
    return run;
  }

  watchRun<Result>(target: string | HostedRun, options: WatchOptions<Result>): Promise<Result> {
    if (typeof target === 'string') this.#watchStore();
    return watchRun(this.#watching, target, options);
  }

  /** To be called whenever the assignment has changed. Each run that now belongs to another server is handed over. */
  reassign(): void {
    for (const run of this.runs.all()) run.reassign();
  }

  /**
   * Begins no more steps, gives the steps in flight of the runs that `isAwaited` picks up to `graceMs` to return, and then
   * releases every run. Gives the number of runs whose steps were still in flight.
   */
  async close(graceMs = 0, isAwaited: (id: string) => boolean = () => true): Promise<number> {
    this.claims.isStopping = true;
    const isHandedOver = (run: HostedRun): boolean => isAwaited(run.id) && run.hasAppended;
    if (graceMs > 0 && this.runs.all().some(isHandedOver)) {
      this.reassign();
      for (const run of this.runs.all()) if (!isHandedOver(run) && !run.hasParent) void run.release();
      await this.runs.emptied(graceMs);
    }
    const interrupted = this.runs.all().filter((run) => run.hasStepsInFlight && !run.hasParent).length;
    this.#unwatchStore?.();
    await this.runs.close();
    this.alarms.close();
    this.#changes.emitAll();
    return interrupted;
  }

  /** A server's dispatcher wakes a run that has gone to sleep under its watcher. Elsewhere nobody would. */
  readonly #isPinned = (id: string): boolean => !this.options.serves && this.#changes.isWatched(id);

  #open(id: string, passive: boolean, begin: (run: HostedRun) => void): Promise<HostedRun> {
    this.#watchStore();
    this.waker.noteAwake(id);
    return this.runs.open(id, passive, begin);
  }

  #hostingServices(): HostingServices {
    const { store, presence, handlers, clock, reader, memory, snapshotEvents, inspect } = this.options;
    return {
      reader,
      memory,
      claims: this.claims,
      observer: this.observer,
      preparer: new ClaimPreparer(reader, handlers, presence, this.waker.notify, inspect),
      alarms: this.alarms,
      appends: { store, clock, turns: new Turns(), snapshotEvents, effects: this.options.effects() },
      inspect,
      isPinned: this.#isPinned,
      onChange: (run) => this.#onChange(run),
    };
  }

  #onChange(run: HostedRun): void {
    const { id, error } = run;
    this.#changes.emit(id);
    if (error) this.#onError(run, error);
    this.runs.update(run);
  }

  #onError(run: HostedRun, error: Error): void {
    if (!this.runs.has(run) || this.claims.isStopping) return;
    if (!this.#reported.has(error) && !run.hasParent) this.options.onError(error, run.id);
    this.#reported.add(error);
    if (run.phase === 'lost' && isTransient(error) && !this.options.serves) this.waker.wakeIfStored(run.id);
  }

  #watchStore(): void {
    if (this.runs.isClosed) return;
    this.#unwatchStore ??= this.options.store.watch((stream) => {
      const { kind, name } = parseStream(stream);
      if (kind === 'inbox') this.waker.onCommand(name);
      if (kind !== 'run') return;
      this.runs.get(name)?.readStream();
      this.#changes.emit(name);
    });
  }
}
