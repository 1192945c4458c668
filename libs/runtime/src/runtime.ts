import { randomUUID } from 'node:crypto';
import {
  childOf,
  refusalOf,
  RunActor,
  sameJson,
  type ChildEffect,
  type Command,
  type Program,
  type Recall,
  type RunLimits,
  type RunStarted,
  type RunState,
} from '#libs/engine';
import type { EventStore, Presence } from '#libs/event-store';
import type { JsonObject } from '#libs/expression';
import { checkInputs, type Plan, type PlanBundle } from '#libs/flow';
import { Alarms } from './alarms.js';
import { systemClock, type Clock } from './clock.js';
import { demandHandlers, missingHandlers } from './demand-handlers.js';
import type { HostedRun } from './hosted-run.js';
import { HostedRuns } from './hosted-runs.js';
import { Inbox } from './inbox.js';
import { Mailboxes } from './mailboxes.js';
import { Programs } from './programs.js';
import { Refusal } from './refusal.js';
import { checkRunId, newRunId, rootOf } from './run-id.js';
import { RunReader, unknownRun } from './run-reader.js';
import { SharedVars } from './shared-vars.js';
import { INBOX_PREFIX } from './streams.js';
import type { Handlers, Surroundings } from './surroundings.js';

export const DEFAULT_LIMITS: RunLimits = {
  turn_events: 1000,
  turn_bytes: 16 * 1024 * 1024,
  open_iterations: 250_000,
  bytes_held: 1024 * 1024 * 1024,
};

const IDLE_RUNS_MAX = 1000;

export interface RuntimeOptions {
  store: EventStore;
  presence: Presence;
  handlers: Handlers;
  clock?: Clock;
  /** From 0 to 1, for the jitter of retries. */
  random?: () => number;
  limits?: Partial<RunLimits>;
  /** How many idle runs stay in memory. */
  idleRuns?: number;
  /** The outputs of a flow's latest completed run. */
  previousOutputs?: (flow: string) => Promise<JsonObject | undefined>;
  /** Told when a run that nobody is waiting on cannot go on. It stays as it was stored. */
  onError?: (error: Error, runId: string) => void;
}

export interface StartOptions {
  id?: string;
  /** Undefined is no inputs for a new run, and whatever it had for one that exists. */
  inputs?: unknown;
}

export interface RetryOptions {
  id?: string;
  bundle?: PlanBundle;
  from?: string;
}

export type Answer = Extract<Command, { type: 'approval_answered' }>;

type Birth = Pick<RunStarted, 'id' | 'bundle' | 'plan' | 'inputs' | 'retry_of' | 'from' | 'parent'>;

/** Hosts runs: admits them, carries them on after a crash, and takes commands for them. */
export class Runtime implements Surroundings {
  readonly store: EventStore;
  readonly presence: Presence;
  readonly handlers: Handlers;
  readonly clock: Clock;
  readonly random: () => number;
  readonly reader: RunReader;
  readonly alarms: Alarms;
  readonly mailboxes: Mailboxes;
  readonly vars: SharedVars;
  readonly #programs: Programs;
  readonly #runs: HostedRuns;
  readonly #limits: RunLimits;
  #unwatch: (() => void) | undefined;
  #closed = false;

  constructor(private readonly options: RuntimeOptions) {
    ({
      store: this.store,
      presence: this.presence,
      handlers: this.handlers,
      clock: this.clock = systemClock,
      random: this.random = Math.random,
    } = options);
    this.#limits = { ...DEFAULT_LIMITS, ...options.limits };
    this.#programs = new Programs(this.store);
    this.#runs = new HostedRuns(this, options.idleRuns ?? IDLE_RUNS_MAX);
    this.reader = new RunReader(this.store, this.#programs);
    this.mailboxes = new Mailboxes(this.store, this.clock);
    this.vars = new SharedVars(this.store);
    this.alarms = new Alarms(this.clock, (id) => {
      const run = this.#runs.get(id);
      if (run) run.tellTime();
      else this.wake(id);
    });
  }

  /** The run with this id, if it is in memory. */
  hosted(id: string): HostedRun | undefined {
    return this.#runs.get(id);
  }

  /** Resolves once the run is stored. With an id that exists, it carries that run on instead, and never calls `flow`. */
  async start(flow: () => PlanBundle, { id, inputs }: StartOptions = {}): Promise<HostedRun> {
    let run: HostedRun;
    const existing = id === undefined ? undefined : await this.reader.startOf(checkRunId(id));
    if (existing) {
      demandSameInputs(existing, (await this.#programs.load(existing.bundle, existing.plan)).plan, inputs);
      run = await this.resume(existing.id);
    } else {
      const bundle = flow();
      const checked = inputsFor(bundle.plans[bundle.entry]!, inputs);
      run = await this.#admit(bundle, { id: id ?? newRunId(this.clock.now()), plan: bundle.entry, inputs: checked });
    }
    // Someone else may have taken the id in the meantime.
    if (id !== undefined && !existing) demandSameInputs(run.state.start, run.state.plan, inputs);
    return run;
  }

  /** Starts a new run that reuses what an ended one got done. */
  async retry(retry_of: string, { id, bundle, from }: RetryOptions = {}): Promise<HostedRun> {
    const existing = id === undefined ? undefined : await this.reader.startOf(checkRunId(id));
    if (existing?.retry_of === retry_of) return this.resume(existing.id);
    if (existing)
      throw Refusal.of('conflict', `The id ${existing.id} belongs to a run that is no retry of ${retry_of}.`);

    const precedents = await this.reader.precedents(retry_of, from);
    const old = precedents.latest;
    if (!old) throw unknownRun(retry_of);
    if (!old.ending) throw Refusal.of('conflict', `Run ${retry_of} has not ended. Resume or cancel it first.`);
    for (let { below } = precedents; below;) ({ below } = await this.reader.precedents(below.child, below.from));

    const plan = bundle?.entry ?? old.start.plan;
    bundle ??= old.program.bundle;
    const inputs = inputsFor(bundle.plans[plan]!, old.start.inputs);
    return this.#admit(
      bundle,
      { id: id ?? newRunId(this.clock.now()), plan, inputs, retry_of, from },
      precedents.recall,
    );
  }

  /** Carries a run on, and with it the run that it is a child of. */
  async resume(id: string): Promise<HostedRun> {
    if (rootOf(id) !== id) await this.resume(rootOf(id));
    const run = await this.#open(id, false, (opened) => opened.carryOn());
    await run.when(always, always);
    return run;
  }

  /** Answers an approval. A key such as `sub/ask` reaches into child runs. */
  async answer(id: string, answer: Answer): Promise<HostedRun> {
    let state = await this.#peek(id);
    const path = answer.key.split('/');
    for (let child; path.length > 1 && (child = childOf(state, path[0]!)); path.shift())
      state = await this.#peek(child);
    const command = { ...answer, key: path.join('/') };
    const target = state.start.id;

    let refusal = refusalOf(state, command, this.clock.now());
    if (!refusal) refusal = await (await this.resume(target)).command(command);
    // A deadline that has passed is applied even though the answer is refused.
    else if (state.nextDue <= this.clock.now()) await this.settle(await this.resume(id), always);
    if (refusal) throw Refusal.of(refusal.code, refusal.message);
    return this.resume(id);
  }

  /** Without `compensate`, or without the handlers, the compensations wait for whoever next carries the run on. */
  async cancel(id: string, compensate = true): Promise<HostedRun> {
    const state = await this.#peek(id);
    const passive = !compensate || missingHandlers(state.program.bundle, this.handlers).length > 0;
    const command = { type: 'cancel_requested' } as const;
    const present = this.#runs.get(id);
    if (present) {
      await present.command(command);
      return present;
    }
    // Left before the run is claimed, so that it is cancelled before any step is called again.
    const revision = state.ending ? 0 : await new Inbox(this.store, id).append(command);
    const run = passive ? await this.#open(id, true, (opened) => opened.carryOn()) : await this.resume(id);
    run.readInbox();
    await run.when(() => run.state.inboxRead >= revision || run.state.ending !== undefined, always);
    return run;
  }

  /** Waits until a run has ended or only waits for the outside, and so does the run that it is a child of. */
  async settle<Result>(run: HostedRun, read: (state: RunState) => Result): Promise<Result> {
    const root = this.#runs.get(rootOf(run.id));
    // The run is watched first, which keeps it in memory while its root settles.
    const unlisten = run.listen(always);
    try {
      if (root && root !== run) await root.when(() => root.atRest, always);
      return await run.when(() => run.atRest, read);
    } finally {
      unlisten();
    }
  }

  async child(parent: RunState, { key, plan, started, cancel }: ChildEffect, passive: boolean): Promise<HostedRun> {
    const { child: id, inputs, retry_of, from } = started;
    if (this.#runs.get(id) || (await this.reader.startOf(id))) {
      if (cancel && !this.#runs.get(id)) await new Inbox(this.store, id).append({ type: 'cancel_requested' });
      return this.#open(id, passive, (run) => run.carryOn());
    }
    const { bundle, id: parentId, parent: above } = parent.start;
    const birth = {
      id,
      bundle,
      plan,
      inputs,
      retry_of,
      from,
      parent: { id: parentId, key, depth: (above?.depth ?? 0) + 1 },
    };
    const recall = retry_of === undefined ? undefined : (await this.reader.precedents(retry_of, from)).recall;
    const actor = await this.#bear(await this.#programs.load(bundle, plan), birth, recall);
    return this.#open(id, passive, (run) => run.start(actor, cancel ? [{ type: 'cancel_requested' }] : []));
  }

  release(run: HostedRun): void {
    this.#runs.release(run);
  }

  wake(id: string): void {
    if (this.#closed) return;
    this.#open(rootOf(id), false, (run) => run.carryOn()).catch((error: Error) => this.options.onError?.(error, id));
  }

  changed(run: HostedRun): void {
    if (run.error && run.watchers === 0 && this.#runs.get(run.id) === run) this.options.onError?.(run.error, run.id);
    this.#runs.changed(run);
  }

  /** Aborts the handlers in flight and releases every run, ready to be carried on. The store stays open. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#unwatch?.();
    await this.#runs.releaseAll();
    this.alarms.close();
    this.presence.close();
  }

  async #admit(bundle: PlanBundle, birth: Omit<Birth, 'bundle'>, recall?: Recall): Promise<HostedRun> {
    demandHandlers(bundle, this.handlers);
    const hash = await this.#programs.pin(bundle);
    const actor = await this.#bear(await this.#programs.load(hash, birth.plan), { ...birth, bundle: hash }, recall);
    const run = await this.#open(birth.id, false, (opened) => opened.start(actor, []));
    await run.when(always, always);
    return run;
  }

  async #bear(program: Program, birth: Birth, recall: Recall | undefined): Promise<RunActor> {
    const { name: flow, reads_previous } = program.plan;
    const vars = await this.vars.all();
    const previous = reads_previous ? await this.options.previousOutputs?.(flow) : undefined;
    const fact = { seed: randomUUID(), owner: this.presence.enter(), limits: this.#limits, at: this.clock.now() };
    return RunActor.start(program, { type: 'run_started', flow, ...birth, vars, previous, ...fact }, recall);
  }

  async #open(id: string, passive: boolean, begin: (run: HostedRun) => void): Promise<HostedRun> {
    if (this.#closed) throw Refusal.of('usage', 'The engine was closed.');
    this.#unwatch ??= this.store.watch((stream) => {
      if (stream.startsWith(INBOX_PREFIX)) this.#runs.get(stream.slice(INBOX_PREFIX.length))?.readInbox();
      else this.mailboxes.changed(stream).catch((error: Error) => this.options.onError?.(error, stream));
    });
    return this.#runs.open(id, passive, begin);
  }

  /** The run's state, without taking the run on. */
  async #peek(id: string): Promise<RunState> {
    const run = this.#runs.get(id);
    return run?.isOwned ? run.state : this.reader.load(id);
  }
}

function always(): true {
  return true;
}

function inputsFor(plan: Plan, given: unknown): JsonObject {
  const checked = checkInputs(plan, given);
  if ('diagnostics' in checked) throw new Refusal(checked.diagnostics);
  return checked.inputs;
}

function demandSameInputs(start: RunStarted, plan: Plan, given: unknown): void {
  if (given === undefined) return;
  const checked = checkInputs(plan, given);
  if ('inputs' in checked && sameJson(checked.inputs, start.inputs)) return;
  throw Refusal.of(
    'conflict',
    `The run ${start.id} exists, and has other inputs. Use a new id, or leave the inputs out.`,
  );
}
