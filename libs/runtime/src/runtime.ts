import type { Inspect, RunLimits, RunStarted, RunState, RunView } from '#libs/engine';
import type { Presence } from '#libs/event-store';
import type { PlanBundle } from '#libs/flow';
import { systemClock, type Clock } from './clock.js';
import { failureRunId, FailureRuns, type FailureFlows } from './commands/failure-runs.js';
import { Launcher, type OnceOptions, type StartOptions } from './commands/launcher.js';
import { retry, type RetryOptions } from './commands/retry.js';
import { Steering, type Answer } from './commands/steering.js';
import { Mailboxes } from './coordination/mailboxes.js';
import type { SharedVars } from './coordination/shared-vars.js';
import { Admission } from './effects/admission.js';
import type { ReportServices } from './effects/attempt-reports.js';
import type { HandlerSource } from './effects/calls.js';
import type { EffectServices } from './effects/effects.js';
import { Quarantine } from './effects/quarantine.js';
import { secretsToMask } from './effects/secrets-to-mask.js';
import type { Assignment } from './hosting/claims.js';
import { Host } from './hosting/host.js';
import type { HostedRun, RunObserver } from './hosting/hosted-run.js';
import { RunFactory } from './hosting/run-factory.js';
import { RunMemory } from './hosting/run-memory.js';
import { Limiter } from './limits/limiter.js';
import { NO_PAST_RUNS, type PastRuns } from './reading/past-runs.js';
import { Programs } from './reading/programs.js';
import { RunReader } from './reading/run-reader.js';
import { SNAPSHOT_EVENTS } from './reading/snapshots.js';
import type { WatchOptions } from './reading/watch-run.js';
import type { Streams } from './streams/organisation-store.js';
import type { Tracing } from './tracing.js';

export interface RuntimeOptions {
  store: Streams;
  presence: Presence;
  handlers: HandlerSource;
  clock?: Clock;
  /** Gives a number from 0 to 1, for the jitter of retries. */
  random?: () => number;
  limits?: Partial<RunLimits>;
  /** The runtimes of one process should share this. By default the runtime has its own. */
  memory?: RunMemory;
  /** The fewest events between two snapshots of a run. */
  snapshotEvents?: number;
  /** A server takes on any run that is sent a command, and has a dispatcher that wakes sleeping runs. */
  serves?: boolean;
  /** Who the runs say started them, unless the runtime serves. */
  startedBy?: RunStarted['started_by'];
  /** Root runs store these flags of the command, for its later hints. */
  flags?: RunStarted['flags'];
  /** In a cluster this says which runs are the server's, and `presence` only names the server. */
  assignment?: Assignment;
  /** It is called only when a run needs the read models. */
  pastRuns?: () => Promise<PastRuns>;
  /** With `false`, as in a test of one flow, a failure starts nothing. */
  failureFlows?: FailureFlows | false;
  inspect?: Inspect;
  observer?: RunObserver;
  tracing?: Tracing;
  onProgress?: ReportServices['onProgress'];
  /** It is called when a run that nobody is waiting on cannot go on. The run stays as it was stored. */
  onError?: (error: Error, runId: string) => void;
}

/** Puts the parts together for one organisation, and takes its commands. Each command resolves once its work is stored. */
export class Runtime {
  readonly store: Streams;
  readonly clock: Clock;
  readonly host: Host;
  readonly reader: RunReader;
  readonly mailboxes: Mailboxes;
  readonly admission: Admission;
  readonly vars: SharedVars;
  readonly limiter: Limiter;
  readonly #launcher: Launcher;
  readonly #steering: Steering;

  constructor(options: RuntimeOptions) {
    const { store, presence, handlers, clock = systemClock, random = Math.random, limits, flags, inspect } = options;
    const { memory = new RunMemory(), snapshotEvents = SNAPSHOT_EVENTS, serves = false, assignment } = options;
    const { pastRuns = (): Promise<PastRuns> => Promise.resolve(NO_PAST_RUNS), onError = (): void => {} } = options;
    const startedBy = serves ? 'server' : options.startedBy;

    const { tracing } = options;
    const observer: RunObserver = {
      ended: (state) => {
        tracing?.ended(state);
        options.observer?.ended(state);
      },
      timerSeen: (due) => options.observer?.timerSeen(due),
    };

    const { ceilings } = memory;
    const limiter = new Limiter({ store, clock, presence, assignment, ceilings, serves, onError });
    const programs = new Programs(store);
    const reader = new RunReader(store, programs, pastRuns);
    const failureRuns = new FailureRuns(() => this.#launcher, options.failureFlows || undefined, onError);
    const hostedState = (id: string): RunState | undefined => host.runs.get(id)?.state;
    const effects = (): EffectServices => ({
      calls: {
        handlers,
        pacer: memory.pacer,
        limiter,
        isInBackground: (id) => host.alarms.isInBackground(id),
        mailboxes: this.mailboxes,
        random,
        secretsToMask: (state) => secretsToMask(state, hostedState),
        hostedState,
        onProgress: options.onProgress,
        tracing,
      },
      openChild: factory.openChild,
      quarantine: Quarantine.of(presence),
      mailboxes: this.mailboxes,
      admission,
      failureRuns,
      reader,
    });
    const hosting = { store, presence, handlers, clock, reader, memory, serves, assignment, snapshotEvents };
    const host: Host = new Host({ ...hosting, inspect, effects, onError, observer });
    const admission = new Admission(store, clock, host.waker.notify, reader, pastRuns);
    const factory = new RunFactory({
      store,
      clock,
      handlers,
      host,
      programs,
      reader,
      admission,
      failureRuns: options.failureFlows === false ? undefined : failureRuns,
      limits,
      startedBy,
      flags,
      inspect,
      tracing,
    });

    this.store = store;
    this.host = host;
    this.limiter = limiter;
    this.reader = reader;
    this.clock = clock;
    this.mailboxes = new Mailboxes(store, clock, host.waker.notify);
    this.admission = admission;
    this.vars = admission.vars;
    this.#launcher = new Launcher({ store, clock, handlers, programs, reader, factory, host });
    this.#steering = new Steering({ store, clock, handlers, reader, memory, serves, host });
  }

  /** Gives the run with this id if it is in memory. */
  hosted(id: string): HostedRun | undefined {
    return this.host.runs.get(id);
  }

  /**
   * Given an id that exists, it carries that run on instead, and never calls `flow`.
   * @throws Refusal `invalid_input`, `unknown_handler`, `conflict`, `no_credits`, `skipped` or `pruned`.
   */
  start(flow: () => PlanBundle, options: StartOptions = {}): Promise<HostedRun> {
    return this.#launcher.start(flow, options);
  }

  /** Starts one run for a key, such as an `Idempotency-Key` with its flow's name, however often it is asked. */
  startOnce(key: string, flow: () => PlanBundle, options: OnceOptions = {}): Promise<HostedRun> {
    return this.#launcher.startOnce(key, flow, options);
  }

  /** Starts a run that goes on from the newest in a run's chain of retries, and reuses what the chain got done. */
  retry(id: string, options: RetryOptions = {}): Promise<HostedRun> {
    return retry(this.#launcher, this.reader, id, options);
  }

  /** Carries on a run and its root. It does not end a pause. */
  resume(id: string): Promise<HostedRun> {
    return this.host.resume(id);
  }

  /** Answers an approval. A key such as `sub/ask` reaches into child runs. */
  answer(id: string, answer: Answer): Promise<HostedRun> {
    return this.#steering.answer(id, answer);
  }

  /** `step` starts one execution of a paused run. */
  steer(id: string, how: 'pause' | 'resume' | 'step'): Promise<HostedRun> {
    const step = how === 'step' || undefined;
    return this.#steering.command(
      id,
      how === 'pause' ? { type: 'pause_requested' } : { type: 'resume_requested', step },
    );
  }

  /** Replaces the breakpoints of a run that is under way. It does not end a pause. */
  setBreakpoints(id: string, breakpoints: string[]): Promise<HostedRun> {
    return this.#steering.command(id, { type: 'breakpoints_set', breakpoints: [...new Set(breakpoints)] });
  }

  /** Without `compensate`, the compensations wait for whoever next carries the run on. */
  cancel(id: string, compensate = true): Promise<HostedRun> {
    return this.#steering.cancel(id, compensate);
  }

  /** Waits for a run, by its id or as a command has returned it. With no `until`, it reads the run as it is stored now. */
  watchRun<Result>(run: string | HostedRun, options: WatchOptions<Result>): Promise<Result> {
    return this.host.watchRun(run, options);
  }

  /** Waits until the run that this one's failure has started here, if any, has ended or is waiting. */
  async awaitFailureRun({ state }: HostedRun): Promise<void> {
    const run = state.owesFailureRun ? this.hosted(failureRunId(state.start)) : undefined;
    if (run) await this.watchRun(run, { until: 'rest', read: () => {} });
  }

  /** Adds `retried_by` to a run's view. A run that has ended here just now has no retry, which saves a read. */
  withRetry(run: HostedRun, view: RunView): Promise<RunView> {
    return run.hasEndedHere ? Promise.resolve(view) : this.reader.chains.withRetry(view);
  }

  /** Releases every run as `Host.close` describes. The store and the presence stay open. */
  close(graceMs?: number, isAwaited?: (id: string) => boolean): Promise<number> {
    return this.host.close(graceMs, isAwaited).finally(() => this.limiter.close());
  }
}
