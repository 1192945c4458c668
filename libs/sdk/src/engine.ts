import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { resolve } from 'node:path';
import { nodeOf, progressOf, type LoopProgress, type RunStarted, type RunState, type RunView } from '#libs/engine';
import {
  DEFAULT_DATA_FOLDER,
  folderPresence,
  localPresence,
  openMemoryStore,
  openSqliteStore,
  type EventStore,
  type Presence,
} from '#libs/event-store';
import { toText } from '#libs/expression';
import { copyJson, plainJson, type Json, type JsonObject } from '#libs/json';
import {
  breaksOf,
  upcomingTicks,
  type Break,
  type Compilation,
  type Plan,
  type PlanBundle,
  type SubflowNode,
} from '#libs/flow';
import { activeTraceparent, type HandlerRegistry } from '#libs/handlers';
import type { History, RunFilter, RunSummary, Stats, StatsFilter } from '#libs/history';
import {
  copyOf,
  DEFAULT_ORGANISATION,
  missingHandlers,
  organisationStore,
  Refusal,
  rootOf,
  RunMemory,
  Runtime,
  systemClock,
  Tracing,
  type HostedRun,
  type NumberedEvent,
  type RetryFlow,
  type ShowOptions,
  type StepProgress,
} from '#libs/runtime';
import { brokenRuns, type BrokenRuns } from './broken-runs.js';
import type {
  AnswerOptions,
  EmitOptions,
  EngineOptions,
  FollowOptions,
  RetryOptions,
  StartOptions,
} from './engine-options.js';
import { FlowLoader, type FlowSource } from './flow-loader.js';
import { plainEvents } from './plain-events.js';
import { RecoveredCalls } from './recovered-calls.js';
import { Recovery } from './recovery.js';
import { registryOf } from './registry-of.js';

const PROGRESS_LOOPS_MAX = 8;
const ALL_RUNS = 2 ** 31;
/** The program does not know of the steps that recovery began, so closing gives those this long to finish. */
const RECOVERED_GRACE_MS = 5000;

/**
 * The engines of a process share its heap. Their runs sleep only when room is short, since a sleeping run has no owner, and
 * another engine on the same folder could take it.
 */
let memory: RunMemory | undefined;

interface Opened {
  store: EventStore;
  presence: Presence;
  runtime: Runtime;
}

/**
 * Runs flows inside this process. The calls that carry a run on resolve when it has ended, or has only approvals and
 * outside events left. A run that fails is a result; a call that is turned down throws a `Refusal`.
 */
export class Engine {
  readonly #handlers: HandlerRegistry;
  readonly #flows: FlowLoader;
  readonly #folder: string | undefined;
  readonly #recovery: Recovery | undefined;
  #open: Opened | undefined;
  #history: Promise<History> | undefined;
  #closing: Promise<void> | undefined;
  readonly #warnedOf = new Set<string>();
  #unwatchClock: (() => void) | undefined;

  constructor(private readonly options: EngineOptions = {}) {
    this.#handlers = registryOf(options);
    this.#flows = new FlowLoader(this.#handlers.declarations, options.flows ?? {});
    this.#folder = options.memory || options.store ? undefined : resolve(options.data ?? DEFAULT_DATA_FOLDER);
    if (this.#folder === undefined || options.recover === false) return;
    this.#recovery = new Recovery(this.#folder, {
      runtime: () => this.#runtime,
      history: () => this.#readModels(),
      onError: this.#onError,
      onWarning: this.#warn,
    });
  }

  /** Reports every problem of a flow, and runs nothing. */
  validate(flow: FlowSource, options: { unknownHandlers?: 'error' | 'warning' } = {}): Compilation {
    const compilation = this.#flows.load(flow, options.unknownHandlers);
    const schedules = upcomingTicks(compilation.bundle, Date.now());
    return plainJson({ ...compilation, ...(schedules && { schedules }) } as never);
  }

  async run(flow: FlowSource, options: StartOptions & FollowOptions = {}): Promise<RunView> {
    return this.#follow(await this.#start(flow, options), options);
  }

  /** Resolves as soon as the run is stored. It goes on in the background. */
  async start(flow: FlowSource, options: StartOptions = {}): Promise<RunView> {
    const run = await this.#start(flow, options);
    this.#recovery?.adopt(run);
    return this.#runtime.withRetry(run, await this.#runtime.watchRun(run, { read: copyOf }));
  }

  async resume(runId: string, options: FollowOptions = {}): Promise<RunView> {
    const run = await this.#runtime.resume(runId);
    return this.#follow(run.state.phase === 'paused' ? await this.#runtime.steer(runId, 'resume') : run, options);
  }

  /** Replaces the nodes that a run pauses before. A paused run stays paused. */
  async setBreakpoints(runId: string, breakpoints: string[]): Promise<RunView> {
    const run = await this.#runtime.setBreakpoints(runId, nodesOf(breakpoints));
    this.#recovery?.adopt(run);
    return this.#runtime.watchRun(run, { read: copyOf });
  }

  /** Carries a run on until it has ended, through any wait for an approval or event; or until `signal` aborts. */
  async wait(runId: string, options: { signal?: AbortSignal } = {}): Promise<RunView> {
    const run = await this.#runtime.resume(runId);
    this.#recovery?.adopt(run);
    // The answer may come from another process, and nothing else would keep this one alive for it.
    const alive = setInterval(() => {}, 2 ** 30);
    const view = await this.#runtime
      .watchRun(run, { until: 'end', read: copyOf, signal: options.signal })
      .finally(() => clearInterval(alive));
    return this.#runtime.withRetry(run, view);
  }

  approve(runId: string, key: string, options: AnswerOptions = {}): Promise<RunView> {
    return this.#answer(runId, key, 'approved', options);
  }

  reject(runId: string, key: string, options: AnswerOptions = {}): Promise<RunView> {
    return this.#answer(runId, key, 'rejected', options);
  }

  /** It needs only the handlers of the compensations. With `compensate: false`, those wait until the run is resumed. */
  async cancel(runId: string, options: FollowOptions & { compensate?: boolean } = {}): Promise<RunView> {
    if (options.compensate === false) this.#recovery?.putOff(runId);
    return this.#follow(await this.#runtime.cancel(runId, options.compensate), options);
  }

  /** Redoes an ended run as a new one, calling only the handlers whose results cannot be reused. */
  async retry(runId: string, options: RetryOptions = {}): Promise<RunView> {
    const { flow, runId: id, from, keep, breakpoints, unlessRetried } = options;
    const fixed = flow === undefined ? undefined : (): RetryFlow => ({ bundle: this.#bundleOf(flow) });
    return this.#follow(
      await this.#runtime.retry(runId, {
        id,
        flow: fixed,
        from,
        keep,
        breakpoints: breakpoints && nodesOf(breakpoints),
        traceparent: activeTraceparent(),
        unlessRetried,
      }),
      options,
    );
  }

  /** Stores an event for the oldest `wait_event` that wants it, now or within seven days. */
  async emit(event: string, { correlation, data, id }: EmitOptions): Promise<{ id: string; repeated: boolean }> {
    if (!event) throw Refusal.of('usage', 'An event needs a name.');
    if (correlation === undefined || correlation === null) throw Refusal.of('usage', 'An event needs a correlation.');
    const text = toText(jsonOf(correlation, 'usage'));
    // By a wrong time, the event would seem to come too late for its waiter.
    await systemClock.doubt();
    return this.#runtime.mailboxes.emit({ event, correlation: text, data: jsonOf(data, 'invalid_payload'), id });
  }

  /** The run as it is stored, or as it was after its first `to` events. Nothing is carried on. */
  async show(runId: string, options: ShowOptions = {}): Promise<RunView> {
    return this.#runtime.reader.show(runId, options);
  }

  /** The same, but decided again from the run's facts. Refuses with `replay_diverged` if a decision differs. */
  async replay(runId: string, options: ShowOptions = {}): Promise<RunView> {
    return this.#runtime.reader.replay(runId, options);
  }

  /** Large values are shared between the events, so treat them as read-only. */
  events(runId: string, options: { after?: number } = {}): AsyncIterable<NumberedEvent> {
    return plainEvents(this.#runtime.reader.events(runId, options.after));
  }

  /** The handlers that a stored run's flow names, and that this engine does not have. */
  async missingHandlers(runId: string): Promise<string[]> {
    return missingHandlers((await this.#runtime.reader.begin(runId)).program.bundle, this.#handlers);
  }

  /** Says which unfinished runs this engine's handlers would break. It carries no run on. */
  async checkHandlers(): Promise<{ ok: boolean; runs: BrokenRuns[] }> {
    const judge = ({ program }: RunState): Break[] => breaksOf(program.bundle, this.#handlers.declarations, true);
    const runs = await brokenRuns(await this.#readModels(), DEFAULT_ORGANISATION, this.#runtime.reader, judge);
    return { ok: runs.length === 0, runs };
  }

  /** @internal Gives the plan that holds the node with this key, which is a child's for a key such as `pay/ask`. */
  async planAt(runId: string, key: string): Promise<Plan> {
    const { bundle, plan } = (await this.#runtime.reader.begin(runId)).program;
    const enter = ({ nodes }: Plan, subflow: string): Plan =>
      bundle.plans[(nodes.find(({ id }) => id === nodeOf(subflow)) as SubflowNode).flow]!;
    return key.split('/').slice(0, -1).reduce(enter, plan);
  }

  /** Newest first. */
  async runs(filter: Omit<RunFilter, 'cursor'> = {}): Promise<RunSummary[]> {
    const history = await this.#readModels();
    const page = await history.runs(DEFAULT_ORGANISATION, { ...filter, limit: filter.limit ?? ALL_RUNS });
    return page.items;
  }

  /** Each node's counts, durations and causes of failure. */
  async stats(filter: StatsFilter = {}): Promise<Stats> {
    return (await this.#readModels()).stats(DEFAULT_ORGANISATION, filter);
  }

  /** How far the open loops of a run that this engine is carrying on have got, outermost first. */
  progress(runId: string): LoopProgress[] {
    const state = this.#open?.runtime.hosted(runId)?.state;
    return state ? progressOf(state, PROGRESS_LOOPS_MAX) : [];
  }

  /** Lists the keys of shared limits that are in use, with their queues. */
  async limits(): ReturnType<Runtime['limiter']['list']> {
    return this.#runtime.limiter.list();
  }

  /** The variables that all flows share, as `vars`. */
  readonly vars = {
    all: async (): Promise<JsonObject> => plainJson(await this.#runtime.vars.all()),
    set: async (name: string, value: unknown): Promise<void> => this.#runtime.vars.set(name, jsonOf(value, 'usage')),
    /** Says whether there was one. */
    delete: async (name: string): Promise<boolean> => this.#runtime.vars.delete(name),
  };

  /** Aborts the handlers in flight and leaves every unfinished run ready to resume. Calls under way give it as it is. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    const looking = this.#recovery?.close();
    const runtime = this.#open?.runtime;
    await runtime?.close(RECOVERED_GRACE_MS, (id) => runtime.host.alarms.isInBackground(id));
    await looking;
    this.#unwatchClock?.();
    this.#open?.presence.close();
    const history = await this.#history?.catch(() => undefined);
    await history?.close();
    await (this.#open ?? this.options).store?.close();
  }

  get #runtime(): Runtime {
    return (this.#open ?? this.#openStore()).runtime;
  }

  readonly #warn = (message: string): void =>
    this.options.onWarning ? this.options.onWarning(message) : process.emitWarning(message);

  /** A listener that throws must not fail the step that it listens to. */
  readonly #onProgress = (progress: StepProgress): void => {
    try {
      if (rootOf(progress.run_id) === progress.run_id)
        this.options.onProgress!({ ...progress, data: plainJson(progress.data) });
    } catch (error) {
      this.#warn(`onProgress threw: ${String(error)}`);
    }
  };

  /** By default a missing handler is told once, since recovery may find it in thousands of runs. */
  readonly #onError = (error: Error, runId: string): void => {
    if (this.options.onError) return this.options.onError(error, runId);
    if (this.#warnedOf.has(error.message)) return;
    if (error instanceof Refusal) this.#warnedOf.add(error.message);
    process.emitWarning(`Run ${runId} cannot go on: ${error.message}`);
  };

  #openStore(): Opened {
    if (this.#closing) throw Refusal.of('usage', 'The engine was closed.');
    const folder = this.#folder;
    const store = this.options.store ?? (folder === undefined ? openMemoryStore() : openSqliteStore(folder));
    const streams = organisationStore(store, DEFAULT_ORGANISATION);
    const presence = folder === undefined ? localPresence() : folderPresence(folder);
    const calls =
      this.#recovery &&
      new RecoveredCalls(
        this.#handlers,
        (id) => runtime.host.alarms.isInBackground(id),
        (id) => presence.excuse?.(id),
      );
    const runtime: Runtime = new Runtime({
      store: this.#recovery?.follow(streams) ?? streams,
      presence,
      handlers: calls ?? this.#handlers,
      startedBy: this.options.startedBy ?? 'library',
      flags: this.options.flags,
      limits: this.options.limits,
      memory: (memory ??= new RunMemory({ idleMs: Infinity, environment: process.env })),
      inspect: this.options.inspect,
      tracing: new Tracing(),
      onProgress: this.options.onProgress && this.#onProgress,
      pastRuns: async () => (await this.#readModels()).pastRuns(DEFAULT_ORGANISATION),
      onError: this.#onError,
    });
    this.#unwatchClock = systemClock.watch((message) => {
      this.#warn(message);
      runtime.mailboxes.correctTime().catch((error: Error) => this.#warn(error.message));
    });
    return (this.#open = { store, presence, runtime });
  }

  /** Loaded on first use, since most runs never need them. */
  #readModels(): Promise<History> {
    const { store } = this.#open ?? this.#openStore();
    return (this.#history ??= import('#libs/history').then(({ openSqliteHistory }) =>
      openSqliteHistory(this.#folder, store),
    ));
  }

  #bundleOf(flow: FlowSource): PlanBundle {
    const { bundle, diagnostics } = this.#flows.load(flow);
    if (!bundle) throw new Refusal(diagnostics);
    return bundle;
  }

  #start(flow: FlowSource, { runId: id, inputs, labels, breakpoints }: StartOptions): Promise<HostedRun> {
    const checkExisting = (start: RunStarted): void => {
      // A run needs no flow file to carry on, so a flow that is gone or no longer compiles is not held against it.
      if (typeof flow === 'string' && !existsSync(flow)) return;
      const { bundle } = this.#flows.load(flow);
      const name = bundle?.plans[bundle.entry]!.name ?? start.flow;
      if (name !== start.flow)
        throw Refusal.of(
          'conflict',
          `The id ${start.id} belongs to a run of ${start.flow}, not of ${name}. Use a new id.`,
        );
    };
    return this.#runtime.start(() => this.#bundleOf(flow), {
      id,
      inputs,
      labels,
      breakpoints: breakpoints && nodesOf(breakpoints),
      checkExisting,
      traceparent: activeTraceparent(),
    });
  }

  async #answer(
    runId: string,
    key: string,
    decision: 'approved' | 'rejected',
    options: AnswerOptions,
  ): Promise<RunView> {
    const { payload, by = userName(), onBehalfOf: on_behalf_of } = options;
    const answer = {
      type: 'approval_answered',
      key,
      decision,
      payload: jsonOf(payload, 'invalid_payload'),
      by,
      on_behalf_of,
    } as const;
    return this.#follow(await this.#runtime.answer(runId, answer), options);
  }

  async #follow(run: HostedRun, { steps, onStart }: FollowOptions): Promise<RunView> {
    this.#recovery?.adopt(run);
    onStart?.(run.id);
    const { view, to } = await this.#runtime.watchRun(run, {
      until: 'rest',
      read: (state) => ({ view: copyOf(state), to: state.revision }),
    });
    if (view.ended_at !== null) await this.#runtime.awaitFailureRun(run);
    if (this.#closing) return view;
    return steps ? this.show(run.id, { steps, to }) : this.#runtime.withRetry(run, view);
  }
}

export function createEngine(options?: EngineOptions): Engine {
  return new Engine(options);
}

function jsonOf(given: unknown, code: string): Json {
  const copy = copyJson(given ?? null);
  if ('problem' in copy) throw Refusal.of(code, copy.problem);
  return copy.value;
}

function nodesOf(breakpoints: unknown): string[] {
  if (Array.isArray(breakpoints) && breakpoints.every((id) => typeof id === 'string')) return [...breakpoints];
  throw Refusal.of('usage', "The breakpoints must be a list of nodes' ids.");
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no entry in the password file.
    return `uid ${process.getuid?.()}`;
  }
}
