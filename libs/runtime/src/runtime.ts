import { childOf, refusalOf, type Command, type Recall, type RunStarted, type RunState } from '#libs/engine';
import type { PlanBundle } from '#libs/flow';
import type { Admission } from './admission.js';
import { demandHandlers, missingHandlers } from './demand-handlers.js';
import { Host, type Birth, type RuntimeOptions } from './host.js';
import { letGo, type HostedRun } from './hosted-run.js';
import { Inbox } from './inbox.js';
import type { Mailboxes } from './mailboxes.js';
import { precedentsOf, waitsAgain } from './precedents.js';
import { Refusal } from './refusal.js';
import { checkRunId, newRunId, rootOf } from './run-id.js';
import { demandSameInputs, inputsFor } from './run-inputs.js';
import { unknownRun, type RunReader } from './run-reader.js';
import type { SharedVars } from './shared-vars.js';
import { keyedId, refuseIfPruned } from './tombstones.js';

export interface StartOptions extends Pick<RunStarted, 'version' | 'request' | 'scheduled_at' | 'breakpoints'> {
  id?: string;
  /** Undefined is no inputs for a new run, and whatever it had for one that exists. */
  inputs?: unknown;
  /** Queues at a full concurrency key even if the flow says to skip. */
  alwaysQueue?: boolean;
}

interface RetryOptions extends Pick<RunStarted, 'version' | 'breakpoints'> {
  id?: string;
  bundle?: PlanBundle;
  from?: string;
}

type Answer = Extract<Command, { type: 'approval_answered' }>;

/** How many ids are drawn in the hope of one that is this server's, which saves handing the run over. */
const ID_DRAWS = 50;

/** The commands for one organisation's runs. Each resolves once what it did is stored. */
export class Runtime {
  readonly host: Host;
  readonly reader: RunReader;
  readonly mailboxes: Mailboxes;
  readonly admission: Admission;
  readonly vars: SharedVars;

  constructor(options: RuntimeOptions) {
    this.host = new Host(options);
    this.reader = this.host.reader;
    this.mailboxes = this.host.mailboxes;
    this.admission = this.host.admission;
    this.vars = this.admission.vars;
  }

  /** The run with this id, if it is in memory. */
  hosted(id: string): HostedRun | undefined {
    return this.host.runs.get(id);
  }

  /**
   * With an id that exists, it carries that run on instead, and never calls `flow`.
   * @throws Refusal `invalid_input`, `unknown_handler`, `conflict`, `no_credits`, `skipped` or `pruned`.
   */
  async start(flow: () => PlanBundle, { id, inputs, alwaysQueue, ...given }: StartOptions = {}): Promise<HostedRun> {
    const existing = id === undefined ? undefined : await this.reader.startOf(checkRunId(id));
    if (existing) {
      demandSameInputs(existing, (await this.host.programs.load(existing.bundle, existing.plan)).plan, inputs);
      return accepted(await this.resume(existing.id));
    }
    if (id !== undefined) await refuseIfPruned(this.host.store, id);
    const bundle = flow();
    const birth = {
      id: id ?? this.#newId(),
      plan: bundle.entry,
      inputs: inputsFor(bundle.plans[bundle.entry]!, inputs),
      ...given,
    };
    const run = await this.#admit(bundle, birth, { alwaysQueue });
    // Someone else may have taken the id in the meantime.
    if (id !== undefined) demandSameInputs(run.state.start, run.state.plan, inputs);
    return run;
  }

  /** Starts one run for a key, such as an `Idempotency-Key` with its flow's name, however often it is asked. */
  async startOnce(key: string, flow: () => PlanBundle, options: Omit<StartOptions, 'id'> = {}): Promise<HostedRun> {
    // A run that a gate turned away keeps its id, so the next try takes the next.
    for (let tries = 0; ; tries++) {
      const id = keyedId(key, tries);
      const state = (await this.reader.startOf(id))?.gates && (await this.#peek(id));
      if (state?.stop?.status !== 'refused') return this.start(flow, { ...options, id });
    }
  }

  /** Starts a new run that reuses what an ended one got done. */
  async retry(retry_of: string, { id, bundle, from, version, breakpoints }: RetryOptions = {}): Promise<HostedRun> {
    const existing = id === undefined ? undefined : await this.reader.startOf(checkRunId(id));
    if (existing?.retry_of === retry_of) return accepted(await this.resume(existing.id));
    if (existing)
      throw Refusal.of('conflict', `The id ${existing.id} belongs to a run that is no retry of ${retry_of}.`);

    const precedents = await precedentsOf(this.reader, { retry_of, from });
    const old = precedents.latest;
    if (!old || old.stop?.status === 'refused') throw unknownRun(retry_of);
    if (!old.ending) throw Refusal.of('conflict', `Run ${retry_of} has not ended. Resume or cancel it first.`);
    await waitsAgain(this.reader, precedents);

    const { request, scheduled_at } = old.start;
    const [plan, pinned] = bundle ? [bundle.entry, bundle] : [old.start.plan, old.program.bundle];
    const inputs = inputsFor(pinned.plans[plan]!, old.start.inputs);
    const birth = { id: id ?? this.#newId(), plan, inputs, retry_of, from, request, scheduled_at, breakpoints };
    return this.#admit(
      pinned,
      { ...birth, version: bundle ? version : old.start.version },
      { recall: precedents.recall },
    );
  }

  /** Carries a run on, and with it the run that it is a child of. It does not end a pause. */
  async resume(id: string): Promise<HostedRun> {
    if (rootOf(id) !== id) await this.resume(rootOf(id));
    const run = await this.host.open(id);
    await run.when(always, always);
    return run;
  }

  /** Answers an approval. A key such as `sub/ask` reaches into child runs. */
  async answer(id: string, answer: Answer): Promise<HostedRun> {
    let state = await this.#peek(id);
    const path = answer.key.split('/');
    while (path.length > 1) {
      const child = childOf(state, path[0]!);
      if (!child) break;
      state = await this.#peek(child);
      path.shift();
    }
    await this.#command(state, { ...answer, key: path.join('/') });
    return this.resume(id);
  }

  /** `step` starts one execution of a paused run. */
  async steer(id: string, how: 'pause' | 'resume' | 'step'): Promise<HostedRun> {
    const step = how === 'step' || undefined;
    return this.#command(
      await this.#peek(id),
      how === 'pause' ? { type: 'pause_requested' } : { type: 'resume_requested', step },
    );
  }

  /** Without `compensate`, or without the handlers, the compensations wait for whoever next carries the run on. */
  async cancel(id: string, compensate = true): Promise<HostedRun> {
    const { host } = this;
    const { ending, program } = await this.#peek(id);
    const passive = !compensate || missingHandlers(program.bundle, host.handlers).length > 0;
    // Left before the run is claimed, so that it is cancelled before any step is called again.
    const revision = ending ? 0 : await new Inbox(host.store, id).append({ type: 'cancel_requested' });
    const run = passive ? await host.open(id, true) : await this.resume(id);
    run.readInbox();
    await run.verdict(revision);
    return run;
  }

  /** Waits until a run has ended or is held by the outside, and so is the run that it is a child of. */
  async settle<Result>(run: HostedRun, read: (state: RunState) => Result): Promise<Result> {
    const root = this.hosted(rootOf(run.id));
    // The run is watched first, which keeps it in memory while its root settles.
    const unlisten = run.listen(always);
    try {
      if (root && root !== run) await root.when(() => root.atRest, always);
      return await run.when(() => run.atRest, read);
    } finally {
      unlisten();
    }
  }

  /** Waits until a run has ended, whoever comes to own it; or until the signal aborts or the runtime closes. */
  async wait<Result>(run: HostedRun, read: (state: RunState) => Result, signal?: AbortSignal): Promise<Result> {
    for (;;) {
      const over = ({ ending }: RunState): boolean =>
        ending !== undefined || signal?.aborted === true || this.host.closed;
      const outcome = await run.when(over, (state) => (over(state) ? { result: read(state) } : undefined), signal);
      if (outcome) return outcome.result;
      run = await this.resume(run.id);
    }
  }

  /** What `read` gives of the run as it is stored now, without taking the run on. */
  async look<Result>(id: string, read: (state: RunState) => Result): Promise<Result> {
    const run = this.hosted(id);
    if (run?.isOwned && run.state.accepted && !run.error) return run.when(always, read);
    return read(await this.reader.find(id));
  }

  /** Aborts the handlers in flight and releases every run, ready to be carried on. The store and presence stay open. */
  close(): Promise<void> {
    return this.host.close();
  }

  /** The run as it is stored, and no older than this call, since a refusal may rest on it. */
  async #peek(id: string): Promise<RunState> {
    const run = this.hosted(id);
    if (this.host.isClustered) await run?.confirm();
    return run?.isOwned ? run.when(always, (state) => state) : this.reader.load(id);
  }

  async #command(state: RunState, command: Command): Promise<HostedRun> {
    const { id } = state.start;
    const now = this.host.clock.now();
    let refusal = refusalOf(state, command, now);
    if (!refusal) {
      const run = await this.resume(id);
      refusal = await run.command(command);
      if (!refusal) return run;
    } else if (state.nextDue <= now && !this.host.serves) {
      // With no server to do it, a deadline that has passed is applied even though the command is refused.
      await this.settle(await this.resume(id), always);
    }
    throw Refusal.of(refusal.code, refusal.message);
  }

  async #admit(
    bundle: PlanBundle,
    birth: Omit<Birth, 'bundle'>,
    options: { recall?: Recall; alwaysQueue?: boolean },
  ): Promise<HostedRun> {
    const { programs, handlers } = this.host;
    demandHandlers(bundle, handlers);
    const hash = await programs.pin(bundle);
    const program = await programs.load(hash, birth.plan);
    const unknown = birth.breakpoints?.find((node) => !program.nodes.has(node));
    if (unknown !== undefined)
      throw Refusal.of('usage', `The breakpoint ${unknown} is not a node of ${program.plan.name}.`);
    return accepted(await this.host.create(program, { ...birth, bundle: hash }, options));
  }

  #newId(): string {
    for (let draws = 1; ; draws++) {
      const id = newRunId(this.host.clock.now());
      if (draws === ID_DRAWS || this.host.isAssigned(id)) return id;
    }
  }
}

function always(): true {
  return true;
}

/** Waits until the run is stored and past its gates' refusals. */
async function accepted(run: HostedRun): Promise<HostedRun> {
  const { stop, accepted, ending } = await run.when(
    (state) => state.accepted || state.ending !== undefined,
    (state) => state,
  );
  if (stop?.status === 'refused') throw Refusal.of(stop.error.code, stop.error.message);
  if (!accepted && !ending) throw letGo(run.id);
  return run;
}
