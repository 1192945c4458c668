import { setImmediate as turn } from 'node:timers/promises';
import { localPresence, openMemoryStore, type Append, type EventStore } from '#libs/event-store';
import { compileFlow } from '#libs/flow';
import { HandlerRegistry, type Handlers } from '#libs/handlers';
import {
  copyOf,
  RunMemory,
  Runtime,
  type Assignment,
  type Clock,
  type HostedRun,
  type RuntimeOptions,
} from '#libs/runtime';

export interface Call {
  params: any;
  runId: string;
  key: string;
  attempt: number;
  idempotencyKey: string;
}

/** One store and one clock, which outlive the processes that come and go on them. */
export class World {
  readonly calls: Call[] = [];
  readonly #watchers = new Set<{ process: Process; listener: (stream: string) => void }>();
  readonly #alarms = new Set<{ at: number; ring: () => void }>();
  now = 1_800_000_000_000;
  appends = 0;
  checkpointEvents: number | undefined;

  readonly clock: Clock = {
    now: () => this.now,
    setAlarm: (at, _holds, ring) => {
      const alarm = { at, ring };
      this.#alarms.add(alarm);
      return () => void this.#alarms.delete(alarm);
    },
  };

  constructor(readonly store: EventStore = openMemoryStore()) {}

  /** Lets everything that can happen without time passing happen. */
  async quiet(): Promise<void> {
    for (let calm = 0, seen = -1; calm < 6; seen = this.appends, await turn())
      calm = seen === this.appends ? calm + 1 : 0;
  }

  /** Says whether an alarm rang. Without `ms`, time passes until the next one. */
  async pass(ms?: number): Promise<boolean> {
    await this.quiet();
    if (ms === undefined && this.#alarms.size === 0) return false;
    this.now =
      ms === undefined ? Math.max(this.now, Math.min(...[...this.#alarms].map(({ at }) => at))) : this.now + ms;
    const due = [...this.#alarms].filter(({ at }) => at <= this.now);
    for (const alarm of due) if (this.#alarms.delete(alarm)) alarm.ring();
    await this.quiet();
    return due.length > 0;
  }

  /** With `sleepy`, the process puts a run to sleep as soon as the run is idle. */
  boot(options: Partial<Omit<RuntimeOptions, 'handlers'>> & { handlers?: Handlers; sleepy?: boolean } = {}): Process {
    return new Process(this, options);
  }

  watch(process: Process, listener: (stream: string) => void) {
    const watcher = { process, listener };
    this.#watchers.add(watcher);
    return () => void this.#watchers.delete(watcher);
  }

  appended(by: Process, stream: string): void {
    this.appends += 1;
    for (const { process, listener } of this.#watchers) if (process !== by && !process.dead) listener(stream);
  }
}

/** A cluster in which the process has every run or none, and takes all other servers for dead unless `members` has them. */
export function assigned(isMine: () => boolean, members: string[] = []): Assignment {
  return { isAssigned: isMine, isGivenAway: () => !isMine(), isMember: (owner) => members.includes(owner) };
}

const never = new Promise<never>(() => {});

export class Process {
  readonly runtime: Runtime;
  readonly errors: Error[] = [];
  readonly handlers: HandlerRegistry;
  readonly presence = localPresence();
  dead = false;
  /** It dies as soon as it has stored this many more appends. */
  lifespan = Infinity;
  /** May throw, before or after the append is stored. */
  meddle = (_append: Append, store: () => Promise<void>) => store();

  constructor(
    private readonly world: World,
    options: Parameters<World['boot']>[0] = {},
  ) {
    const { store } = world;
    this.handlers = new HandlerRegistry({
      work: (params: any, { runId, key, attempt, idempotencyKey }) => {
        world.calls.push({ params, runId, key, attempt, idempotencyKey });
        if (params.throws || (params.flaky && attempt === 1)) throw new Error('boom');
        return params.hangs ? never : params;
      },
      ...options.handlers,
    });
    const append = async (given: Append): Promise<void> => {
      if (this.dead || this.lifespan <= 0) return never;
      const last = --this.lifespan === 0;
      await this.meddle(given, () => store.append(given)).finally(() => last && this.kill());
      world.appended(this, given.stream);
      if (this.dead) return never;
    };
    this.runtime = new Runtime({
      memory: new RunMemory({ idleMs: Infinity, idleRuns: options.sleepy ? 0 : Infinity }),
      ...options,
      store: {
        append,
        read: (stream, after) => store.read(stream, after),
        trim: (stream, upto) => (this.dead ? never : store.trim(stream, upto)),
        checkpointEvents: world.checkpointEvents,
        watch: (listener) => world.watch(this, listener),
      },
      presence: this.presence,
      clock: {
        now: world.clock.now,
        setAlarm: (at, holds, ring) => world.clock.setAlarm(at, holds, () => this.dead || ring()),
      },
      handlers: this.handlers,
      onError: (error) => this.errors.push(error),
    });
  }

  kill(): void {
    this.dead = true;
    this.presence.close();
  }

  compile(flow: object, subflows: Record<string, object> = {}) {
    const findFlow = (key: string) => subflows[key] && { key, source: subflows[key] };
    const { bundle, diagnostics } = compileFlow(flow, { handlers: this.handlers.declarations, findFlow });
    if (!bundle) throw new Error(diagnostics.map(({ message }) => message).join('\n'));
    return bundle;
  }

  start(id: string, flow: object, subflows?: Record<string, object>, inputs?: object) {
    return this.runtime.start(() => this.compile(flow, subflows), { id, inputs });
  }

  async settle(run: HostedRun | Promise<HostedRun>) {
    return this.runtime.watchRun(await run, { until: 'rest', read: copyOf });
  }

  async approve(id: string, key: string) {
    return this.runtime.answer(id, {
      type: 'approval_answered',
      key,
      decision: 'approved',
      payload: null,
      by: 'tester',
    });
  }

  /** The run as stored, having checked that it replays. */
  async show(id: string) {
    await this.world.quiet();
    const run = await this.runtime.reader.replay(id, { steps: true });
    return { ...run, by: Object.fromEntries(run.steps!.map((entry) => [entry.key, entry])) };
  }
}
