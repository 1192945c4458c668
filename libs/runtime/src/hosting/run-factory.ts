import { randomUUID } from 'node:crypto';
import { getHeapStatistics } from 'node:v8';
import {
  mayKnowSecrets,
  RunActor,
  secretsReadOf,
  type Command,
  type Inspect,
  type Program,
  type Recall,
  type RunLimits,
  type RunStarted,
  type SecretsRead,
} from '#libs/engine';
import type { Clock } from '../clock.js';
import { leaveCommand } from '../coordination/inbox.js';
import type { Admission } from '../effects/admission.js';
import type { HandlerSource } from '../effects/calls.js';
import type { OpenChild } from '../effects/child-link.js';
import { handlersOnWorkers } from '../effects/worker-calls.js';
import type { Programs } from '../reading/programs.js';
import type { RunReader } from '../reading/run-reader.js';
import type { Streams } from '../streams/organisation-store.js';
import { beginStream, digest, RUN_PREFIX } from '../streams/streams.js';
import type { Tracing } from '../tracing.js';
import type { Host } from './host.js';
import type { HostedRun } from './hosted-run.js';

const MIB = 1024 * 1024;
const DEFAULT_LIMITS: RunLimits = {
  turn_events: 1000,
  turn_bytes: 16 * MIB,
  turn_operations: 1_000_000,
  open_iterations: 250_000,
  // A run must be stopped by its ceiling before it can use up the heap, which would end every run in the process.
  bytes_held: Math.min(1024 * MIB, Math.floor(getHeapStatistics().heap_size_limit / 2 / MIB) * MIB),
};

/** The fields of a run's first event that whoever starts the run chooses. Here, `traceparent` is the caller's. */
export type NewRun = Omit<RunStarted, 'type' | 'flow' | 'seed' | 'owner' | 'limits' | 'vars' | 'previous' | 'gates'>;

export interface CreateOptions {
  recall?: Recall;
  alwaysQueue?: boolean;
  cancel?: Command;
  passive?: boolean;
  seed?: string;
}

export interface RunFactoryOptions {
  store: Streams;
  clock: Clock;
  handlers: HandlerSource;
  host: Pick<Host, 'claims' | 'runs' | 'waker' | 'open' | 'create' | 'observer'>;
  programs: Programs;
  reader: RunReader;
  admission: Pick<Admission, 'prepare'>;
  failureRuns: { flowFor(plan: Program['plan'], run: NewRun): string | undefined } | undefined;
  limits: Partial<RunLimits> | undefined;
  startedBy: RunStarted['started_by'];
  flags: RunStarted['flags'];
  inspect: Inspect | undefined;
  tracing: Tracing | undefined;
}

/** Makes new runs, roots and children alike. */
export class RunFactory {
  readonly #limits: RunLimits;

  constructor(private readonly options: RunFactoryOptions) {
    this.#limits = { ...DEFAULT_LIMITS, ...options.limits };
  }

  /** Gives a new run, which may not be stored yet. If its id is taken, it gives the run that has the id. */
  async create(program: Program, given: NewRun, options: CreateOptions): Promise<HostedRun> {
    const { clock, host, admission, startedBy, flags, inspect } = this.options;
    const { id, retry_of, parent } = given;
    const prepared = await admission.prepare(program, given, options.alwaysQueue);
    const fact: RunStarted & { at: number } = {
      type: 'run_started',
      flow: program.plan.name,
      ...given,
      ...prepared,
      ...(retry_of && !parent && { secrets: await this.#secretsReadBy(retry_of) }),
      seed: options.seed ?? randomUUID(),
      started_by: startedBy,
      flags: parent ? undefined : flags,
      owner: host.claims.owner,
      limits: this.#limits,
      at: clock.now(),
    };
    if (prepared.gates?.reserve !== undefined) fact.metered = true;
    const onWorkers = handlersOnWorkers(program.bundle, this.options.handlers);
    if (onWorkers) fact.on_workers = onWorkers;
    const onFailure = this.options.failureRuns?.flowFor(program.plan, given);
    if (onFailure !== undefined) fact.on_failure = onFailure;
    const traceparent = this.options.tracing?.started(fact, given.traceparent);
    if (traceparent !== fact.traceparent) fact.traceparent = traceparent;
    const actor = RunActor.start(program, fact, options.recall, inspect);
    if (host.claims.isAssigned(id))
      return host.create(actor, options.cancel ? [{ ...options.cancel }] : [], options.passive);
    await this.#storeForAnother(actor);
    return host.open(id);
  }

  readonly openChild: OpenChild = async (parent, effect, passive) => {
    const { store, host, reader, programs } = this.options;
    const { key, plan, started, cancel, idempotencyKey } = effect;
    const { child: id, inputs } = started;
    if (host.runs.get(id) || (await reader.startOf(id))) {
      // The cancel is left before the child is claimed, so that it comes before any step is called again.
      if (cancel && !host.runs.get(id)) await leaveCommand(store, id, cancel);
      return host.open(id, passive);
    }
    const { bundle, id: parentId, parent: above, metered } = parent.start;
    // A child that is made again after a restore from backup gets the same idempotency keys.
    const keySeed = digest(idempotencyKey);
    const repeats = parent.start.key_seed !== undefined;
    const child = {
      id,
      bundle,
      plan,
      inputs,
      ...(await reader.chains.descentOf(parent.start, started)),
      metered,
      labels: parent.start.labels,
      traceparent: parent.start.traceparent,
      key_seed: repeats ? keySeed : undefined,
      secrets: secretsReadOf(parent),
      parent: { id: parentId, key, depth: (above?.depth ?? 0) + 1 },
    };
    return this.create(await programs.load(bundle, plan), child, {
      recall: await reader.recallFor(child),
      cancel,
      passive,
      seed: repeats ? digest(parent.start.seed + keySeed) : keySeed,
    });
  };

  /** Stores a new run that another server is to own, as started and at once released. */
  async #storeForAnother(actor: RunActor): Promise<void> {
    const { store, clock, host } = this.options;
    const { id } = actor.state.start;
    const uncalled = actor.takeEffects().flatMap(({ type, key }) => (type === 'call' ? [key] : []));
    actor.feed({ type: 'run_released', uncalled, at: clock.now() });
    const isNew = await beginStream(store, RUN_PREFIX + id, actor.takeEvents());
    if (isNew && actor.state.ending) host.observer?.ended(actor.state);
    else if (isNew) await host.waker.notify(id, '');
  }

  /** A retry inherits the secrets that the retried run has read. */
  async #secretsReadBy(id: string): Promise<SecretsRead> {
    const { reader } = this.options;
    return (mayKnowSecrets(await reader.begin(id)) && secretsReadOf(await reader.load(id))) || {};
  }
}
