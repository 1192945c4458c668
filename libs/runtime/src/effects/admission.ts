import type { AdmissionEffect, Gates, News, Program, Readings, RunStarted, RunState, StepError } from '#libs/engine';
import type { Plan } from '#libs/flow';
import type { Clock } from '../clock.js';
import { FlowLimits } from '../coordination/flow-limits.js';
import { FoldCache } from '../coordination/fold-cache.js';
import { recordSkip, type Skipped } from '../coordination/skips.js';
import { Gate, type Limit } from '../coordination/gate.js';
import { Ledger } from '../coordination/ledger.js';
import { newLineage } from '../coordination/lineage.js';
import type { Streams } from '../streams/organisation-store.js';
import type { PastRuns } from '../reading/past-runs.js';
import { creditLimitOf, keyOf, labelsOf } from './early-templates.js';
import { PreviousOutputs, type Beginner } from './previous-outputs.js';
import { Refusal } from '../refusal.js';
import { rootOf } from '../run-id.js';
import type { RunReader } from '../reading/run-reader.js';
import { SharedVars } from '../coordination/shared-vars.js';
import { digest } from '../streams/streams.js';
import type { Notify } from '../coordination/waiting-room.js';

type Applicant = Pick<
  RunStarted,
  'id' | 'inputs' | 'request' | 'scheduled_at' | 'parent' | 'retry_of' | 'version' | 'bundle' | 'lineage' | 'labels'
>;

/**
 * What stands between a run and its beginning: a retry's place in its chain, the organisation's credits and limit, and the
 * flow's concurrency key.
 */
export class Admission {
  readonly ledger: Ledger;
  /** This gate limits the organisation's active runs. */
  readonly active: Gate;
  readonly limits: FlowLimits;
  readonly vars: SharedVars;
  readonly #previous: PreviousOutputs;
  readonly #gates = new FoldCache((stream) => new Gate(this.store, stream, this.notify));

  constructor(
    private readonly store: Streams,
    private readonly clock: Clock,
    private readonly notify: Notify,
    private readonly reader: RunReader,
    pastRuns: () => Promise<PastRuns>,
  ) {
    this.#previous = new PreviousOutputs(reader, pastRuns);
    this.ledger = new Ledger(store);
    this.active = new Gate(store, 'gate', notify);
    this.limits = new FlowLimits(store);
    this.vars = new SharedVars(store);
  }

  /** What a new run reads and which gates it must pass. One that would be turned away is refused here, with no run made. */
  async prepare(
    program: Program,
    applicant: Applicant,
    alwaysQueue = false,
  ): Promise<Readings & Pick<RunStarted, 'gates' | 'lineage' | 'max_credits' | 'labels'>> {
    const { plan } = program;
    const isRoot = !applicant.parent;
    const { id, retry_of } = applicant;
    const [vars] = await Promise.all([
      this.vars.all(),
      isRoot && this.ledger.sync(),
      isRoot && this.active.sync(),
      isRoot && this.limits.learn(program.bundle, applicant),
    ]);
    const gates: Gates = {};
    const max_credits = creditLimitOf(program, applicant, vars);
    if (isRoot && this.ledger.balance !== null) gates.reserve = max_credits ?? plan.estimated_credits ?? 0;
    if (isRoot && this.active.limit !== null) gates.active = true;
    if (plan.concurrency) {
      const { limit, on_limit } = plan.concurrency;
      gates.key = {
        value: keyOf(program, applicant, vars),
        limit,
        on_limit: alwaysQueue ? 'queue' : on_limit,
      };
    }
    const beginner = { plan, key: gates.key?.value, retry_of };
    // A child is refused in its own stream, which is where its parent looks.
    if (isRoot) await this.#refuseEarly(beginner, applicant, gates);
    return {
      vars,
      labels: labelsOf(program, applicant, vars),
      max_credits: typeof plan.max_credits === 'string' ? max_credits : undefined,
      previous: plan.reads_previous ? await this.#previous.seenBy(beginner) : undefined,
      lineage: isRoot ? (applicant.lineage ?? newLineage(id)) : applicant.lineage,
      // A retry always has a gate to pass: that of its chain.
      gates: retry_of !== undefined || Object.keys(gates).length > 0 ? gates : undefined,
    };
  }

  /** Does what the run's stage asks for, any number of times to the same effect, and gives what the run should hear. */
  async visit(state: RunState, { stage, requested }: AdmissionEffect): Promise<News | undefined> {
    const { start, plan, credits } = state;
    const { id, seed, gates = {} } = start;
    if (stage === 'entering') {
      const refusal = await this.#claim(state);
      return refusal ? { type: 'run_refused', ...refusal } : this.#enter(plan, start, gates);
    }
    if (stage === 'inside') {
      if (requested === undefined) return undefined;
      return { type: 'credits_granted', requested, allowance: await this.ledger.draw(rootOf(id), id, requested) };
    }
    // A retry that was cancelled before it got in is shown, so it has a place in its chain too.
    if (state.stop?.status === 'cancelled') await this.#claim(state);
    // The credits are settled first, so that whoever is let in next can use them.
    if (gates.reserve !== undefined) await this.ledger.append({ type: 'credits_settled', run: id, seed, credits });
    const left = { type: 'gate_left', run: id, seed } as const;
    await Promise.all([
      gates.key && this.#gateOf(plan, gates.key.value).record(left),
      gates.active && this.active.record(left),
    ]);
    return { type: 'run_settled' };
  }

  /** Gives one key's gate a flow's limit. */
  follow(name: string, key: string, limit: Limit): Promise<void> {
    return this.#gateOf({ name }, key).follow(limit);
  }

  gate(stream: string): Gate {
    return stream === this.active.name ? this.active : this.#gates.get(stream);
  }

  /** Lists a start that was turned away among its flow's skips. */
  listSkip(skip: Omit<Skipped, 'type' | 'at'>): Promise<void> {
    return recordSkip(this.store, { type: 'run_skipped', ...skip, at: this.clock.now() });
  }

  async #claim({ start, accepted }: RunState): Promise<StepError | undefined> {
    return start.retry_of === undefined || accepted ? undefined : this.reader.chains.claim(start, start.retry_of);
  }

  async #enter(plan: Plan, start: RunStarted, { reserve, key, active }: Gates): Promise<News> {
    const ticket = { run: start.id, seed: start.seed };
    if (reserve !== undefined && !(await this.ledger.reserve(ticket, reserve)))
      return { type: 'run_refused', ...this.#noCredits(reserve) };
    const limit = key && (await this.limits.of(plan));
    const atKey = key && (await this.#gateOf(plan, key.value).enter(ticket, key.on_limit === 'queue', limit));
    if (atKey === 'refused') return { type: 'run_refused', ...(await this.#skip(plan, start, key!)) };
    if (atKey === 'queued' || (active && (await this.active.enter(ticket, true)) === 'queued'))
      return { type: 'run_queued' };
    const beginner = { plan, key: key?.value, retry_of: start.retry_of };
    // This is asked again, since a run that was ahead of it in a queue may have done its work.
    const conflict = await this.#previous.conflictOf(beginner);
    if (conflict) return { type: 'run_refused', ...conflict };
    // With subflows the reserve is shared, so each run draws what it needs.
    const allowance = plan.nodes.some(({ type }) => type === 'subflow') ? undefined : reserve;
    const previous = plan.reads_previous ? await this.#previous.seenBy(beginner) : undefined;
    return { type: 'run_admitted', allowance, vars: await this.vars.all(), previous };
  }

  async #refuseEarly(beginner: Beginner, applicant: Applicant, { reserve, key }: Gates): Promise<void> {
    const { plan, retry_of } = beginner;
    let refusal = retry_of === undefined ? undefined : await this.#previous.conflictOf(beginner);
    if (reserve !== undefined && reserve > this.ledger.available) refusal ??= this.#noCredits(reserve);
    if (!refusal && key?.on_limit === 'skip') {
      const gate = this.#gateOf(plan, key.value);
      const isFull = await gate.isFull(await this.limits.of(plan));
      // One that is inside under this very id is this run, started by someone else just now.
      if (isFull && !gate.inside.has(applicant.id)) refusal = await this.#skip(plan, applicant, key);
    }
    if (refusal) throw Refusal.of(refusal.code, refusal.message);
  }

  #noCredits(reserve: number): StepError {
    return {
      code: 'no_credits',
      message: `The run needs ${reserve} credits, and the organisation has ${this.ledger.available} available.`,
    };
  }

  async #skip(plan: Plan, { id, scheduled_at }: Applicant, { value }: NonNullable<Gates['key']>): Promise<StepError> {
    const gate = this.#gateOf(plan, value);
    await Promise.all([gate.sync(), this.listSkip({ run: id, flow: plan.name, key: value, scheduled_at })]);
    const [holder] = gate.inside;
    const forKey = value === '' ? '' : ` for the key ${JSON.stringify(value.slice(0, 200))}`;
    const example = holder ? `, such as ${holder}` : '';
    return {
      code: 'skipped',
      message: `The run was skipped: ${plan.name} is at its limit of ${gate.limit} unfinished${forKey}${example}.`,
    };
  }

  #gateOf(plan: Pick<Plan, 'name'>, key: string): Gate {
    return this.gate(`gate-${digest(JSON.stringify([plan.name, key]))}`);
  }
}
