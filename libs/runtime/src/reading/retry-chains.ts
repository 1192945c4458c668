import { LRUCache } from 'lru-cache';
import {
  redoOf,
  type EventOf,
  type Redo,
  type RunStarted,
  type RunState,
  type RunView,
  type StepError,
} from '#libs/engine';
import { ConflictError } from '#libs/event-store';
import { isExtant, Lineage, lineageOf } from '../coordination/lineage.js';
import type { Streams } from '../streams/organisation-store.js';
import type { PastRuns } from './past-runs.js';

type Start = EventOf<'run_started'>;

interface Reader {
  startOf(id: string): Promise<Start | undefined>;
  begin(id: string): Promise<RunState>;
  fold(state: RunState, options: { after: () => boolean }): Promise<RunState>;
  load(id: string): Promise<RunState>;
}

const LINEAGES_KEPT = 1000;

/**
 * A run has one retry, so its retries form a chain. A retry is stored first and then claims its place as it would enter
 * a gate, so no crash leaves a claim without a run. The claim of a run that was turned away counts for nothing.
 */
export class RetryChains {
  readonly #lineages = new LRUCache<string, Lineage>({ max: LINEAGES_KEPT });

  constructor(
    private readonly store: Streams,
    private readonly reader: Reader,
    private readonly pastRuns: () => Promise<PastRuns>,
  ) {}

  /** The chain from its first run to this one, as far as it is stored. */
  async lineTo(id: string): Promise<Start[]> {
    const line = new Map<string, Start>();
    for (let next: string | undefined = id; next !== undefined && !line.has(next);) {
      const start: Start | undefined = await this.reader.startOf(next);
      if (start) line.set(next, start);
      next = start?.retry_of;
    }
    return [...line.values()].reverse();
  }

  /** The run as it was when its gates let it in or turned it away, or as it is if it is still before them. */
  async atGates(id: string): Promise<RunState> {
    const state = await this.reader.begin(id);
    const isPast = (): boolean => state.phase !== 'queued';
    return isPast() ? state : this.reader.fold(state, { after: isPast });
  }

  /** The last run in the chain that this one is in. */
  async newest(id: string): Promise<string> {
    const [first] = await this.lineTo(id);
    if (!first) return id;
    const lineage = await this.#lineageOf(first);
    let newest = await this.#newestUnclaimed(first);
    for (let next; (next = lineage && (await this.#holder(lineage.claimsOn(newest))));) newest = next;
    return newest;
  }

  /** A run's own stream ends before its retry begins, so the view gets `retried_by` here. */
  async withRetry(view: RunView): Promise<RunView> {
    const start = view.ended_at === null ? undefined : await this.reader.startOf(view.id);
    if (!start) return view;
    const claims = (await this.#lineageOf(start))?.claimsOn(start.id) ?? [];
    const retried_by = (await this.#holder(claims)) ?? (await this.#unclaimedRetries(start)).at(-1)?.start.id;
    return { ...view, retried_by: retried_by ?? null };
  }

  /** Where a new child descends from. The child that it redoes may have been retried by itself. */
  async descentOf(parent: RunStarted, started: Redo): Promise<Redo & Pick<RunStarted, 'lineage'>> {
    const lineage = await lineageOf(this.store, parent);
    const { retry_of, from, from_run } = started;
    if (retry_of === undefined) return { lineage };
    const newest = await this.newest(retry_of);
    return { ...redoOf(started), lineage, retry_of: newest, from_run: from ? (from_run ?? retry_of) : undefined };
  }

  /** The name of the lineage that a retry of this run would join, unless `prune` has taken it. */
  async lineageToJoin(start: RunStarted): Promise<string | undefined> {
    const name = await lineageOf(this.store, start);
    return name === undefined || (await this.#synced(name)).isSealed ? undefined : name;
  }

  /** Makes a stored retry the next in its chain, any number of times to the same effect, or says why it cannot be. */
  async claim(start: RunStarted, of: string): Promise<StepError | undefined> {
    const { id, parent } = start;
    const name = await lineageOf(this.store, start);
    if (name === undefined) return prunedSource(of);
    const lineage = await this.#synced(name);
    // A claim that loses a race is judged again, since the winner may have been turned away by now.
    for (let claims; !(claims = lineage.claimsOn(of)).includes(id);) {
      if (lineage.isSealed) return prunedSource(of);
      const newest = await this.newest(of);
      if (newest === id) break;
      if (newest !== of) return { code: 'conflict', message: `Run ${of} has just been retried as ${newest}.` };
      if ((await this.reader.startOf(of)) && !(await this.reader.load(of)).ending) return unendedSource(of);
      try {
        await lineage.append({ type: 'retry_claimed', of, run: id, after: claims.length });
      } catch (error) {
        // Only a stream that has been deleted gives this.
        if (error instanceof ConflictError) return prunedSource(of);
        throw error;
      }
    }
    // A claim may have begun the stream anew after `prune` deleted it. A child is covered by its root's claim.
    return parent || (await isExtant(this.store, name)) ? undefined : prunedSource(of);
  }

  async #holder(claims: string[]): Promise<string | undefined> {
    const last = claims.at(-1);
    // `prune` may be deleting it.
    if (last === undefined || !(await this.reader.startOf(last))) return undefined;
    return (await this.atGates(last)).stop?.status === 'refused' ? undefined : last;
  }

  /** Retries that made no claim can branch. One that has not ended counts as the newest, since it must end first. */
  async #newestUnclaimed(first: Start): Promise<string> {
    const runs = [{ start: first, ended: true }];
    for (const { start } of runs)
      runs.push(...(await this.#unclaimedRetries(start)).filter((retry) => retry.start.id !== first.id));
    const retries = runs.slice(1).sort((a, b) => a.start.at - b.start.at);
    return (retries.find(({ ended }) => !ended) ?? retries.at(-1))?.start.id ?? first.id;
  }

  /** Oldest first. Only runs that name no lineage have such retries, and only the read models know of them. */
  async #unclaimedRetries(source: Start): Promise<{ start: Start; ended: boolean }[]> {
    if (source.lineage !== undefined) return [];
    const retries = [];
    for (const { id, ended } of await (await this.pastRuns()).retriesOf(source.id)) {
      const start = await this.reader.startOf(id);
      if (start && start.lineage === undefined) retries.push({ start, ended });
    }
    return retries;
  }

  async #lineageOf(start: RunStarted): Promise<Lineage | undefined> {
    const name = await lineageOf(this.store, start);
    return name === undefined ? undefined : this.#synced(name);
  }

  async #synced(name: string): Promise<Lineage> {
    const lineage = this.#lineages.get(name) ?? new Lineage(this.store, name);
    this.#lineages.set(name, lineage);
    await lineage.sync();
    return lineage;
  }
}

export function prunedSource(id: string): StepError {
  return { code: 'pruned', message: `Run ${id} cannot be retried: prune has taken it, or a run that it goes back to.` };
}

export function unendedSource(id: string, given = id): StepError {
  const subject = id === given ? `Run ${id}` : `Run ${given} has been retried, and the newest retry, ${id},`;
  return { code: 'conflict', message: `${subject} has not ended. Resume or cancel it first.` };
}
