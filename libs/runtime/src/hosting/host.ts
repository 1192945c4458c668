import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import {
  RunActor,
  secretsReadOf,
  type ChildEffect,
  type Command,
  type Program,
  type Recall,
  type RunLimits,
  type RunStarted,
  type RunState,
} from '#libs/engine';
import type { Presence } from '#libs/event-store';
import { Admission } from '../effects/admission.js';
import { Alarms } from './alarms.js';
import { systemClock, type Clock } from '../clock.js';
import type { HostedRun } from './hosted-run.js';
import { HostedRuns } from './hosted-runs.js';
import { Inbox } from '../coordination/inbox.js';
import { Mailboxes } from '../coordination/mailboxes.js';
import { parseStream, type Streams } from '../streams/organisation-store.js';
import { NO_PAST_RUNS, type PastRuns } from '../reading/past-runs.js';
import { Programs } from '../reading/programs.js';
import { rootOf } from '../run-id.js';
import { RunReader } from '../reading/run-reader.js';
import { secretsOfRetried, secretsToMask } from './secrets-read.js';
import { beginStream, digest, isTransient, retryTransient, RUN_PREFIX } from '../streams/streams.js';
import type { Handlers, Surroundings } from './surroundings.js';
import { Turns } from './turns.js';

const DEFAULT_LIMITS: RunLimits = {
  turn_events: 1000,
  turn_bytes: 16 * 1024 * 1024,
  turn_operations: 1_000_000,
  open_iterations: 250_000,
  bytes_held: 1024 * 1024 * 1024,
};

const IDLE_RUNS_MAX = 1000;
/** On a server, a run that sleeps for longer than this takes no memory at all: the dispatcher finds it in time. */
const ALARM_KEPT_MS = 60_000;
/** How long a server leaves a run to one that has ousted it. Taking it straight back would let neither finish a step. */
const STAND_BACK_MS = 5000;
const OUSTINGS_KEPT = 10_000;
/** Time for an append that was given up to land, if it is going to. */
const LANDING_MS = 10_000;

export interface RuntimeOptions {
  store: Streams;
  presence: Presence;
  handlers: Handlers;
  clock?: Clock;
  /** From 0 to 1, for the jitter of retries. */
  random?: () => number;
  limits?: Partial<RunLimits>;
  /** How many idle runs stay in memory. */
  idleRuns?: number;
  /** Takes on any run that is sent a command. Otherwise it wakes only those that it put to sleep itself. */
  serves?: boolean;
  /** What its runs say started them, unless it serves. */
  startedBy?: RunStarted['started_by'];
  /** In a cluster: whether the run with this root id is this server's now. Presence then says nothing. */
  isAssigned?: (rootId: string) => boolean;
  /** Asked for only when a run needs the read models. */
  pastRuns?: () => Promise<PastRuns>;
  /** Told when a run that nobody is waiting on cannot go on. It stays as it was stored. */
  onError?: (error: Error, runId: string) => void;
}

export type Birth = Omit<RunStarted, 'type' | 'flow' | 'seed' | 'owner' | 'limits' | 'vars' | 'previous' | 'gates'>;

/** Brings runs into memory, new or stored, and decides which this process may own. */
export class Host implements Surroundings {
  readonly store: Streams;
  readonly presence: Presence;
  readonly handlers: Handlers;
  readonly clock: Clock;
  readonly random: () => number;
  readonly programs: Programs;
  readonly reader: RunReader;
  readonly alarms: Alarms;
  readonly turns = new Turns();
  readonly mailboxes: Mailboxes;
  readonly admission: Admission;
  readonly runs: HostedRuns;
  closed = false;
  readonly #limits: RunLimits;
  /** The roots that it has put to sleep, unless it serves all. */
  readonly #asleep = new Set<string>();
  /** When it was last ousted, by root. */
  #oustings: LRUCache<string, number> | undefined;
  #unwatch: (() => void) | undefined;

  constructor(private readonly options: RuntimeOptions) {
    this.store = options.store;
    this.presence = options.presence;
    this.handlers = options.handlers;
    this.clock = options.clock ?? systemClock;
    this.random = options.random ?? Math.random;
    this.#limits = { ...DEFAULT_LIMITS, ...options.limits };
    this.programs = new Programs(this.store);
    const { pastRuns = (): Promise<PastRuns> => Promise.resolve(NO_PAST_RUNS) } = options;
    this.reader = new RunReader(this.store, this.programs, pastRuns);
    this.runs = new HostedRuns(this, options.idleRuns ?? IDLE_RUNS_MAX, (id) => {
      if (!options.serves) this.#asleep.add(rootOf(id));
    });
    this.mailboxes = new Mailboxes(this.store, this.clock, this.notify);
    this.admission = new Admission(this.store, this.clock, this.notify, this.reader, pastRuns);
    this.alarms = new Alarms(this.clock, (id) => {
      const run = this.runs.get(id);
      if (run) run.tellTime();
      else this.wake(id);
    });
    if (options.serves) this.#watch();
  }

  get serves(): boolean {
    return this.options.serves ?? false;
  }

  /** If so, a run can be taken from this process while it lives, and before it knows. */
  get isClustered(): boolean {
    return this.options.isAssigned !== undefined;
  }

  isAssigned(id: string): boolean {
    return this.options.isAssigned?.(rootOf(id)) ?? true;
  }

  mayClaim(id: string, owner: string | null): boolean {
    if (!this.isAssigned(id)) return false;
    if (owner === null || owner === this.presence.enter()) return true;
    if (!this.isClustered) return !this.presence.isAlive(owner);
    return Math.abs(this.clock.now() - (this.#oustings?.get(rootOf(id)) ?? -Infinity)) >= STAND_BACK_MS;
  }

  ousted(id: string): void {
    if (!this.isClustered) return;
    this.#oustings ??= new LRUCache({ max: OUSTINGS_KEPT });
    this.#oustings.set(rootOf(id), this.clock.now());
  }

  /** The stored run with this id, which may still be loading. */
  open(id: string, passive = false): Promise<HostedRun> {
    return this.#open(id, passive, (run) => run.carryOn());
  }

  /** A new run, which may not be stored yet. If its id is taken, the run that has it. */
  async create(
    program: Program,
    birth: Birth,
    options: { recall?: Recall; alwaysQueue?: boolean; cancel?: Command; passive?: boolean; seed?: string },
  ): Promise<HostedRun> {
    const { id } = birth;
    const prepared = await this.admission.prepare(program, birth, options.alwaysQueue);
    const fact: RunStarted & { at: number } = {
      type: 'run_started',
      flow: program.plan.name,
      ...birth,
      ...prepared,
      ...(birth.retry_of && !birth.parent && { secrets: await secretsOfRetried(this.reader, birth.retry_of) }),
      seed: options.seed ?? randomUUID(),
      started_by: this.serves ? 'server' : this.options.startedBy,
      owner: this.presence.enter(),
      limits: this.#limits,
      at: this.clock.now(),
    };
    if (prepared.gates?.reserve !== undefined) fact.metered = true;
    const actor = RunActor.start(program, fact, options.recall);
    if (this.isAssigned(id)) {
      return this.#open(id, options.passive ?? false, (run) =>
        run.start(actor, options.cancel ? [{ ...options.cancel }] : []),
      );
    }
    await this.#handOver(actor);
    return this.open(id);
  }

  async child(parent: RunState, effect: ChildEffect, passive: boolean): Promise<HostedRun> {
    const { key, plan, started, cancel, idempotencyKey } = effect;
    const { child: id, inputs } = started;
    if (this.runs.get(id) || (await this.reader.startOf(id))) {
      // Left before the child is claimed, so that it is cancelled before any step is called again.
      if (cancel && !this.runs.get(id)) await new Inbox(this.store, id).append(cancel);
      return this.open(id, passive);
    }
    const { bundle, id: parentId, parent: above, metered } = parent.start;
    const birth = {
      id,
      bundle,
      plan,
      inputs,
      ...(await this.reader.chains.descentOf(parent.start, started)),
      metered,
      secrets: secretsReadOf(parent),
      parent: { id: parentId, key, depth: (above?.depth ?? 0) + 1 },
    };
    return this.create(await this.programs.load(bundle, plan), birth, {
      recall: await this.reader.recallFor(birth),
      cancel,
      passive,
      // A child that is made again after a restore from backup gets the same idempotency keys.
      seed: digest(idempotencyKey),
    });
  }

  readonly notify = async (id: string, effect: string): Promise<void> => {
    const run = this.runs.get(id);
    if (run?.isOwned && !this.isClustered) return run.notify(effect);
    await new Inbox(this.store, id).append({ type: 'run_poked', effect });
    this.#commanded(id);
  };

  readonly secretsRead: Surroundings['secretsRead'] = (state) => secretsToMask(this.runs, state);

  release(run: HostedRun): Promise<boolean> {
    return this.runs.release(run);
  }

  /** Carries on, in the background, the run that this one is or is a child of. */
  wake(id: string): void {
    if (!this.closed && this.isAssigned(id))
      this.open(rootOf(id)).catch((error: Error) => this.options.onError?.(error, id));
  }

  slept(id: string, due: number): void {
    if (this.serves && due > this.clock.now() + ALARM_KEPT_MS) this.alarms.set(id, Infinity);
  }

  changed(run: HostedRun): void {
    if (run.error && run.error !== run.told && run.watchers === 0 && this.runs.get(run.id) === run)
      this.options.onError?.(run.error, run.id);
    if (run.gone && isTransient(run.error) && !this.serves && this.runs.get(run.id) === run) this.#lookFor(run.id);
    this.runs.changed(run);
  }

  async close(): Promise<void> {
    this.closed = true;
    this.#unwatch?.();
    await this.runs.releaseAll();
    this.alarms.close();
  }

  /** Stores a new run that another server is to own, as started and at once released. */
  async #handOver(actor: RunActor): Promise<void> {
    const { id } = actor.state.start;
    const uncalled = actor.takeEffects().flatMap(({ type, key }) => (type === 'call' ? [key] : []));
    actor.feed({ type: 'run_released', uncalled, at: this.clock.now() });
    const isNew = await beginStream(this.store, RUN_PREFIX + id, actor.takeEvents());
    if (isNew && !actor.state.ending) await this.notify(id, '');
  }

  /** A first append that was given up may be stored all the same, and no other process may take what it names this one for. */
  #lookFor(id: string): void {
    this.clock.setAlarm(this.clock.now() + LANDING_MS, false, () => {
      retryTransient(
        async () => !this.closed && this.reader.startOf(id),
        () => true,
      ).then(
        (start) => start && this.wake(id),
        (error: Error) => this.options.onError?.(error, id),
      );
    });
  }

  #commanded(id: string): void {
    const run = this.runs.get(id);
    if (run) run.readInbox();
    else if (this.serves || this.#asleep.has(rootOf(id))) this.wake(id);
  }

  #watch(): void {
    this.#unwatch ??= this.store.watch((stream) => {
      const { kind, name } = parseStream(stream);
      if (kind === 'inbox') this.#commanded(name);
      if (kind === 'run') this.runs.get(name)?.readStream();
    });
  }

  async #open(id: string, passive: boolean, begin: (run: HostedRun) => void): Promise<HostedRun> {
    if (!this.closed) this.#watch();
    if (this.#asleep.size > 0) this.#asleep.delete(id);
    return this.runs.open(id, passive, begin);
  }
}
