import type { EventOf } from '#libs/engine';
import type { EventStore } from '#libs/event-store';
import { failureRunId } from '../commands/failure-runs.js';
import { Lineage, lineageAt } from '../coordination/lineage.js';
import { Programs } from '../reading/programs.js';
import { unknownRun } from '../reading/run-reader.js';
import { Snapshots } from '../reading/snapshots.js';
import { Refusal } from '../refusal.js';
import { rootOf } from '../run-id.js';
import { inChunks } from '../streams/batched.js';
import { organisationStore, streamIn, type Streams } from '../streams/organisation-store.js';
import { firstEventOf, INBOX_PREFIX, RUN_PREFIX } from '../streams/streams.js';
import type { RunIndex } from './run-index.js';
import {
  compactLedgersAndVars,
  compactLimits,
  compactWaitingRooms,
  deleteEventCopies,
  deleteSkips,
  type BeforeOf,
  sweepLineages,
} from './shared-streams.js';
import { isKeyed, leaveTombstone } from './tombstones.js';

/** Runs whose lineages are deleted whatever their age. */
interface NamedRuns {
  organisation: string;
  ids: string[];
  /** Without this, a run that `run.previous` reads is refused. */
  force?: boolean;
  /** Is told of each run that stays, and the others go. By default the refusal is thrown. */
  onRefused?: (id: string, refusal: Refusal) => void;
}

export interface PruneOptions {
  /** Only runs that ended before this time, in milliseconds, are deleted. */
  before: number;
  /** Gives an earlier time in place of `before`, for one of an organisation's flows or for what belongs to none. */
  beforeOf?: BeforeOf;
  flow?: string;
  /** These are deleted in place of the old runs. */
  runs?: NamedRuns;
  /** With `false`, what the runs leave in shared streams and files stays for a later call, since that takes a pass over the store. */
  tidy?: boolean;
  /** An event that no run has taken is dropped only if it has expired by this time. */
  now?: number;
  /** A dry run counts, and changes nothing. */
  dryRun?: boolean;
}

export interface Pruned {
  runs: number;
  /** How many runs of their subflows went with them. */
  children: number;
  /** These runs are old enough, but are needed for `run.previous` or are in a chain of retries of which some run stays. */
  kept: number;
  /** Large values that nothing referred to any more. */
  values: number;
}

/** Deletes old ended runs of every organisation, each with its children. Whatever stops it, the next call finishes. */
export async function pruneRuns(store: EventStore, indexes: RunIndex[], options: PruneOptions): Promise<Pruned> {
  const pruned: Pruned = { runs: 0, children: 0, kept: 0, values: 0 };
  const { runs, before, beforeOf = (): number => before, now = Date.now() } = options;
  if (runs) {
    const index = indexes.find(({ organisation }) => organisation === runs.organisation);
    const refusals = index && (await new Pruner(store, index).erase(runs.ids, runs.force, pruned));
    for (const id of runs.ids) {
      const refusal = refusals ? refusals.get(id) : unknownRun(id);
      if (refusal && !runs.onRefused) throw refusal;
      if (refusal) runs.onRefused!(id, refusal);
    }
  } else for (const index of indexes) await new Pruner(store, index).prune(options, pruned);
  if (options.dryRun || options.tidy === false) return pruned;
  await sweepLineages(store);
  await compactWaitingRooms(store, beforeOf, now);
  await compactLedgersAndVars(store);
  await compactLimits(store, now);
  await deleteSkips(store, beforeOf, options.flow);
  await deleteEventCopies(store, runs ? now : before);
  return { ...pruned, values: await store.sweep() };
}

/**
 * Works on families, each named by its root's id. The families of one lineage go or stay together: a retry needs the runs
 * before it, and a run that had lost its retry could have that work done twice.
 */
class Pruner {
  readonly #streams: Streams;

  constructor(
    private readonly store: EventStore,
    private readonly index: RunIndex,
  ) {
    this.#streams = organisationStore(store, index.organisation);
  }

  async prune(options: PruneOptions, pruned: Pruned): Promise<void> {
    const old = await this.#oldRoots(options);
    const doomed = new Set(old);
    for (const id of await this.index.unfinished()) doomed.delete(rootOf(id));
    for await (const id of this.#latest()) doomed.delete(rootOf(id));
    const lineages = (await this.#lineagesOf(old)).filter(([, families]) => families.every((id) => doomed.has(id)));
    pruned.kept += old.length;
    for (const some of inChunks(lineages)) {
      const sealed = await Promise.all(
        some.map(async ([first, families]) => (options.dryRun || (await this.#seal(first, families)) ? families : [])),
      );
      const roots = sealed.flat();
      const generations = await this.#generationsOf(roots);
      if (!options.dryRun) await this.#delete(generations);
      pruned.runs += roots.length;
      pruned.children += generations.flat().length - roots.length;
      pruned.kept -= roots.length;
    }
  }

  /** Deletes the lineages that these runs are in, whatever their age. Gives the reason for each run that it leaves. */
  async erase(ids: string[], force: boolean | undefined, pruned: Pruned): Promise<Map<string, Refusal>> {
    const refusals = new Map<string, Refusal>();
    const existing = new Set(await this.index.existing(ids));
    for (const id of ids) {
      if (!existing.has(id)) refusals.set(id, unknownRun(id));
      else if (rootOf(id) !== id)
        refusals.set(id, Refusal.of('conflict', `Run ${id} is a child, and goes only with ${rootOf(id)}.`));
    }
    const named = new Set(ids.filter((id) => !refusals.has(id)));
    if (named.size === 0) return refusals;
    const lineages = (await this.#lineagesOf([...named])).filter(([, families]) =>
      families.some((id) => named.has(id)),
    );
    const obstacles = await this.#obstacles(new Set(lineages.flatMap(([, families]) => families)), force);
    const obstacleTo = (families: string[]): Refusal | undefined =>
      families.map((id) => obstacles.get(id)).find(Boolean);

    for (const some of inChunks(lineages)) {
      const failureRuns = await Promise.all(
        some.map(async ([, families]) => (obstacleTo(families) ? [] : this.#failureRunsOf(families))),
      );
      // These go first, since only the runs that failed lead to them.
      const left = await this.erase(failureRuns.flat(), force, pruned);
      const sealed = await Promise.all(
        some.map(async ([first, families], index) => {
          const obstacle = obstacleTo(families) ?? failureRuns[index]!.map((id) => left.get(id)).find(Boolean);
          if (!obstacle && (await this.#seal(first, families))) return families;
          for (const id of families.filter((id) => named.has(id)))
            refusals.set(id, obstacle ?? Refusal.of('conflict', `Run ${id} has just been retried.`));
          return [];
        }),
      );
      const roots = sealed.flat();
      const generations = await this.#generationsOf(roots);
      // The runs that were named go last, so that naming them again finishes the work after a crash.
      const [last, others] = [roots.filter((id) => named.has(id)), roots.filter((id) => !named.has(id))];
      await this.#delete([last, others, ...generations.slice(1)]);
      pruned.runs += roots.length;
      pruned.children += generations.flat().length - roots.length;
    }
    return refusals;
  }

  /** Gives the reason for each of these families that must stay. */
  async #obstacles(families: Set<string>, force: boolean | undefined): Promise<Map<string, Refusal>> {
    const obstacles = new Map<string, Refusal>();
    for await (const latest of force ? [] : this.#latest(true)) {
      const message = `The flow's next run would read run.previous from ${latest}, and without it reads an earlier run.`;
      if (families.has(rootOf(latest))) obstacles.set(rootOf(latest), Refusal.of('read_as_previous', message));
    }
    for (const id of await this.index.unfinished())
      if (families.has(rootOf(id)))
        obstacles.set(rootOf(id), Refusal.of('conflict', `Run ${id} has not ended. Cancel it first.`));
    return obstacles;
  }

  async #failureRunsOf(roots: string[]): Promise<string[]> {
    const starts = await Promise.all(
      roots.map((id) => firstEventOf<EventOf<'run_started'>>(this.#streams, RUN_PREFIX + id)),
    );
    const ids = starts.flatMap((start) => (start?.on_failure === undefined ? [] : [failureRunId(start)]));
    return ids.length === 0 ? [] : this.index.existing(ids);
  }

  async #oldRoots({ before, beforeOf, flow }: PruneOptions): Promise<string[]> {
    const old = await this.index.endedRoots(before, flow);
    const rows = beforeOf ? old.filter((row) => row.ended_at < beforeOf(this.index.organisation, row.flow)) : old;
    // A keyed run that a gate turned away is what leads its key on to the real one.
    return rows.filter(({ id, status }) => status !== 'refused' || !isKeyed(id)).map(({ id }) => id);
  }

  /** The runs that `run.previous` could read. A key such as an order's number would keep every run, were it not read. */
  async *#latest(onlyIfRead = false): AsyncGenerator<string> {
    const programs = new Programs(this.#streams);
    const readsPrevious = async (id: string): Promise<boolean> => {
      const start = await firstEventOf<EventOf<'run_started'>>(this.#streams, RUN_PREFIX + id);
      return start !== undefined && (await programs.load(start.bundle, start.plan)).plan.reads_previous;
    };
    for await (const flow of this.index.completedFlows()) {
      const isRead = (await readsPrevious(flow.latest)) || (await readsPrevious(flow.newest));
      if (isRead || !onlyIfRead) yield flow.latest;
      if (isRead) yield* flow.latestByKey();
    }
  }

  /** The lineages that these families are in: the id of each one's first run, which may be gone, and all its families. */
  async #lineagesOf(roots: string[]): Promise<[first: string, families: string[]][]> {
    const retries = await this.index.retries();
    const sources = new Map(retries.map(({ id, retry_of }) => [id, rootOf(retry_of)]));
    const firsts = [...new Set(sources.values())].filter((id) => !sources.has(id));
    const families = new Set([...roots, ...sources.keys(), ...(await this.index.existing(firsts))]);

    const lineages = new Map<string, string[]>();
    for (const id of families) {
      const line = new Set([id]);
      for (const later of line) if (sources.has(later)) line.add(sources.get(later)!);
      const first = [...line].at(-1)!;
      (lineages.get(first) ?? lineages.set(first, []).get(first)!).push(id);
    }
    return [...lineages];
  }

  /** Says no if a retry that the read models had not seen came first. Without its first run, a lineage takes no retry. */
  async #seal(first: string, families: string[]): Promise<boolean> {
    const lineage = await lineageAt(this.#streams, first);
    return lineage === undefined || new Lineage(this.#streams, lineage).seal(new Set(families));
  }

  /** Gives the roots, then their children, and so on. */
  async #generationsOf(ids: string[]): Promise<string[][]> {
    if (ids.length === 0) return [];
    return [ids, ...(await this.#generationsOf(await this.index.childrenOf(ids)))];
  }

  /** What leads to a thing is deleted after it, so that nothing is left which the next call cannot find. */
  async #delete(generations: string[][]): Promise<void> {
    for (const ids of generations.toReversed().flatMap((generation) => [...inChunks(generation)])) {
      await Promise.all(ids.map((id) => leaveTombstone(this.#streams, id)));
      await this.index.remove(ids, () => this.#deleteStreams(ids));
    }
  }

  async #deleteStreams(ids: string[]): Promise<void> {
    const remove = (names: string[]): Promise<void> =>
      this.store.delete(names.map((name) => streamIn(this.index.organisation, name)));
    const lists = ids.map((id) => new Snapshots(this.#streams, id));
    await Promise.all(lists.map((list) => list.sync()));
    await remove(lists.flatMap((list) => list.revisions.map((revision) => list.streamOf(revision))));
    await remove([...lists.map(({ name }) => name), ...ids.map((id) => INBOX_PREFIX + id)]);
    await remove(ids.map((id) => RUN_PREFIX + id));
  }
}
