import type { RunStarted } from '#libs/engine';
import type { Plan, PlanBundle } from '#libs/flow';
import type { Limit } from './gate.js';
import type { Streams } from '../streams/organisation-store.js';
import { CheckpointedStream } from './checkpointed-stream.js';
import { firstEventOf, RUN_PREFIX } from '../streams/streams.js';

type LimitEvent =
  /** A server has stored a version of a flow. The limit is null if that version has no `concurrency`. */
  | { type: 'limit_committed'; flow: string; version: number; limit: number | null }
  /** The gates at which runs were queued have all been given this version's limit. */
  | { type: 'limit_applied'; flow: string; version: number }
  /** A flow that has no versions was started. Such flows may share a name, so the key's template tells them apart. */
  | { type: 'limit_declared'; flow: string; key: string; limit: number };

interface LimitsState {
  committed: [flow: string, limit: Limit & { version: number }][];
  declared: [flowAndKey: string, limit: Limit][];
  applied: [flow: string, version: number][];
}

/** The concurrency limit that is in force for each flow: that of its latest definition, whichever one a run was started on. */
export class FlowLimits extends CheckpointedStream<LimitEvent, LimitsState> {
  #committed = new Map<string, Limit & { version: number }>();
  #declared = new Map<string, Limit>();
  #applied = new Map<string, number>();

  constructor(store: Streams) {
    super(store, 'limits');
  }

  /** The plan must have `concurrency`. */
  async of(plan: Plan): Promise<Limit> {
    await this.sync();
    return this.#inForce(plan);
  }

  /** The answer is as of the last sync. */
  isApplied(flow: string, version: number): boolean {
    return version <= (this.#applied.get(flow) ?? 0);
  }

  /** Gives the limit of the flow's latest version, which may be later than this one. */
  async commit(flow: string, version: number, limit: number | null): Promise<Limit> {
    await this.sync();
    if (version > (this.#committed.get(flow)?.version ?? 0))
      await this.append({ type: 'limit_committed', flow, version, limit });
    const { version: _, ...latest } = this.#committed.get(flow)!;
    return latest;
  }

  /** Takes up the limits that a new root run brings, unless they come from an earlier definition. */
  async learn(
    { entry, plans }: PlanBundle,
    { version, retry_of, bundle }: Pick<RunStarted, 'version' | 'retry_of' | 'bundle'>,
  ): Promise<void> {
    const limited = (version === undefined ? Object.values(plans) : [plans[entry]!]).filter((plan) => plan.concurrency);
    if (limited.length === 0) return;
    if (version === undefined && retry_of !== undefined) {
      const original = await firstEventOf<RunStarted>(this.store, RUN_PREFIX + retry_of);
      if (original?.bundle === bundle) return;
    }
    await this.sync();
    for (const plan of limited) {
      const { name: flow, concurrency } = plan;
      const { key, limit } = concurrency!;
      const known = this.#inForce(plan);
      const isNews = known.limit !== limit || known.revision === 0;
      const latest = this.#committed.get(flow)?.version ?? 0;
      if (version === undefined) {
        if (isNews) await this.append({ type: 'limit_declared', flow, key, limit });
      } else if (version > latest || (version === latest && isNews)) {
        await this.append({ type: 'limit_committed', flow, version, limit });
      }
    }
  }

  protected apply(event: LimitEvent): void {
    const { revision } = this;
    if (event.type === 'limit_declared') {
      this.#declared.set(JSON.stringify([event.flow, event.key]), { limit: event.limit, revision });
    } else if (event.type === 'limit_applied') {
      if (!this.isApplied(event.flow, event.version)) this.#applied.set(event.flow, event.version);
    } else if (event.version >= (this.#committed.get(event.flow)?.version ?? 0)) {
      this.#committed.set(event.flow, { limit: event.limit, revision, version: event.version });
    }
  }

  protected save(): LimitsState {
    return { committed: [...this.#committed], declared: [...this.#declared], applied: [...this.#applied] };
  }

  protected restore({ committed, declared, applied }: LimitsState): void {
    [this.#committed, this.#declared, this.#applied] = [new Map(committed), new Map(declared), new Map(applied)];
  }

  #inForce({ name, concurrency }: Plan): Limit {
    const own: Limit = { limit: concurrency!.limit, revision: 0 };
    const committed = this.#committed.get(name) ?? own;
    const declared = this.#declared.get(JSON.stringify([name, concurrency!.key])) ?? own;
    const { limit, revision } = declared.revision > committed.revision ? declared : committed;
    return { limit, revision };
  }
}
