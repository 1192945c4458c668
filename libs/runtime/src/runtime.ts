import { childOf, refusalOf, type Command, type RunStarted, type RunState, type RunView } from '#libs/engine';
import type { PlanBundle } from '#libs/flow';
import type { Admission } from './effects/admission.js';
import { cancelRun } from './commands/cancel.js';
import { Host, type RuntimeOptions } from './hosting/host.js';
import type { HostedRun } from './hosting/hosted-run.js';
import { accepted, launch, runWithId } from './commands/launch.js';
import type { Mailboxes } from './coordination/mailboxes.js';
import { Refusal } from './refusal.js';
import { retry, type RetryOptions } from './commands/retry.js';
import { rootOf } from './run-id.js';
import { demandSameInputs } from './commands/run-inputs.js';
import type { RunReader } from './reading/run-reader.js';
import type { SharedVars } from './coordination/shared-vars.js';
import { keyedId } from './retention/tombstones.js';

export interface StartOptions extends Pick<RunStarted, 'version' | 'request' | 'scheduled_at' | 'breakpoints'> {
  id?: string;
  /** Undefined is no inputs for a new run, and whatever it had for one that exists. */
  inputs?: unknown;
  /** Queues at a full concurrency key even if the flow says to skip. */
  alwaysQueue?: boolean;
}

type Answer = Extract<Command, { type: 'approval_answered' }>;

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
    const existing = await runWithId(this.host, id);
    if (existing) {
      demandSameInputs(existing, (await this.host.programs.load(existing.bundle, existing.plan)).plan, inputs);
      return accepted(await this.resume(existing.id));
    }
    const bundle = flow();
    const run = await launch(this.host, bundle, { id, plan: bundle.entry, inputs, ...given }, { alwaysQueue });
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

  /** Starts a run that goes on from the newest in a run's chain of retries, and reuses what the chain got done. */
  retry(id: string, options: RetryOptions = {}): Promise<HostedRun> {
    return retry(this.host, id, options);
  }

  /** A view of the run with its `retried_by`. A run that has ended here just now has no retry, so it costs no read. */
  async withRetry(run: HostedRun, view: RunView): Promise<RunView> {
    return run.isFollowing ? this.reader.chains.withRetry(view) : view;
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

  /** Without `compensate`, the compensations wait for whoever next carries the run on. */
  async cancel(id: string, compensate = true): Promise<HostedRun> {
    return cancelRun(this.host, await this.#peek(id), compensate);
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
}

function always(): true {
  return true;
}
