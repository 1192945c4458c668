import type { SelectQueryBuilder } from 'kysely';
import type { EventStore } from '#libs/event-store';
import {
  INBOX_PREFIX,
  isKeyed,
  leaveTombstone,
  organisationStore,
  rootOf,
  RUN_PREFIX,
  Snapshots,
  streamIn,
} from '#libs/runtime';
import { storable } from './changes.js';
import type { History } from './history.js';
import { inChunks } from './projection.js';
import type { Tables } from './tables.js';

export interface PruneOptions {
  /** Only runs that ended before this time, in milliseconds. */
  before: number;
  flow?: string;
  /** Counts, and changes nothing. */
  dryRun?: boolean;
}

export interface Pruned {
  runs: number;
  /** The runs of their subflows. */
  children: number;
  /** Old enough, but needed for `run.previous` or by a retry that stays. */
  kept: number;
  /** Large values that nothing referred to any more. */
  values: number;
}

/** Deletes old ended runs of every organisation, each with its children. Whatever stops it, the next call finishes. */
export async function prune(history: History, store: EventStore, options: PruneOptions): Promise<Pruned> {
  await history.feed.catchUp();
  const pruned: Pruned = { runs: 0, children: 0, kept: 0, values: 0 };
  const organisations = await history.projection.database
    .selectFrom('runs')
    .select('organisation')
    .distinct()
    .execute();
  for (const { organisation } of organisations) await new Pruner(history, store, organisation).prune(options, pruned);
  if (!options.dryRun) pruned.values = await store.sweep();
  return pruned;
}

/** Works on families, each named by its root's id. */
class Pruner {
  #doomed = new Set<string>();
  /** The families whose results a family has reused. */
  readonly #precedents = new Map<string, Set<string>>();

  constructor(
    private readonly history: History,
    private readonly store: EventStore,
    private readonly organisation: string,
  ) {}

  async prune(options: PruneOptions, pruned: Pruned): Promise<void> {
    const old = await this.#oldRoots(options);
    this.#doomed = new Set(old);
    await this.#spareUnfinishedAndLatest();
    let newest = await this.#sparePrecedents(0);
    for (const some of inChunks(old)) {
      // A server may have begun a retry in the meantime.
      await this.history.feed.catchUp();
      newest = await this.#sparePrecedents(Math.max(newest, options.before));
      const roots = some.filter((id) => this.#doomed.has(id));
      const generations = await this.#generationsOf(roots);
      if (!options.dryRun) await this.#delete(generations);
      pruned.runs += roots.length;
      pruned.children += generations.flat().length - roots.length;
      pruned.kept += some.length - roots.length;
    }
  }

  get #runs(): SelectQueryBuilder<Tables, 'runs', object> {
    return this.history.projection.database.selectFrom('runs').where('organisation', '=', this.organisation);
  }

  /** Newest first, so that a retry goes before the run that it needs. */
  async #oldRoots({ before, flow }: PruneOptions): Promise<string[]> {
    const rows = await this.#runs
      .select(['id', 'status'])
      .where('parent_id', 'is', null)
      .where('ended_at', '<', before)
      .$if(flow !== undefined, (query) => query.where('flow', '=', storable(flow!)))
      .orderBy('started_at', 'desc')
      .execute();
    // A keyed run that a gate turned away is what leads its key on to the real one.
    return rows.filter(({ id, status }) => status !== 'refused' || !isKeyed(id)).map(({ id }) => id);
  }

  async #spareUnfinishedAndLatest(): Promise<void> {
    const unfinished = await this.#runs.select('id').where('ended_at', 'is', null).execute();
    const latest = await this.#runs
      .select('id')
      .where((eb) =>
        eb(
          eb.refTuple('flow', 'completed_position'),
          'in',
          this.#runs
            .select(({ fn }) => ['flow', fn.max('completed_position').as('last')])
            .groupBy('flow')
            .$asTuple('flow', 'last'),
        ),
      )
      .execute();
    for (const { id } of [...unfinished, ...latest]) this.#doomed.delete(rootOf(id));
  }

  /** Spares all that the retries which stay go back to, and gives the time of the latest retry. */
  async #sparePrecedents(since: number): Promise<number> {
    const retries = await this.#runs
      .select(['id', 'retry_of', 'started_at'])
      .where('started_at', '>=', since)
      .where('retry_of', 'is not', null)
      .execute();
    const staying = new Set<string>();
    for (const { id, retry_of } of retries) {
      const root = rootOf(id);
      this.#precedents.set(root, (this.#precedents.get(root) ?? new Set<string>()).add(rootOf(retry_of!)));
      if (!this.#doomed.has(root)) staying.add(root);
    }
    for (const root of staying) {
      for (const precedent of this.#precedents.get(root) ?? [])
        if (this.#doomed.delete(precedent)) staying.add(precedent);
    }
    return retries.reduce((latest, { started_at }) => Math.max(latest, started_at), since);
  }

  /** The roots, their children, and so on. */
  async #generationsOf(ids: string[]): Promise<string[][]> {
    if (ids.length === 0) return [];
    const children: string[] = [];
    for (const some of inChunks(ids)) {
      for (const { id } of await this.#runs.select('id').where('parent_id', 'in', some).execute()) children.push(id);
    }
    return [ids, ...(await this.#generationsOf(children))];
  }

  /** What leads to a thing is deleted after it, so that nothing is left which the next call cannot find. */
  async #delete(generations: string[][]): Promise<void> {
    const { database } = this.history.projection;
    const { organisation } = this;
    const streams = organisationStore(this.store, organisation);
    const remove = (names: string[]): Promise<void> =>
      this.store.delete(names.map((name) => streamIn(organisation, name)));

    for (const ids of generations.toReversed().flatMap((generation) => [...inChunks(generation)])) {
      await Promise.all(ids.map((id) => leaveTombstone(streams, id)));
      // At revision 0, the row gives way to a new run that takes the id.
      const rows = await database
        .updateTable('runs')
        .set({ status: 'pruned', revision: 0 })
        .where('organisation', '=', organisation)
        .where('id', 'in', ids)
        .returning('ended_at')
        .execute();
      const lists = ids.map((id) => new Snapshots(streams, id));
      await Promise.all(lists.map((list) => list.sync()));
      await remove(lists.flatMap((list) => list.revisions.map((revision) => list.streamOf(revision))));
      await remove([...lists.map(({ name }) => name), ...ids.map((id) => INBOX_PREFIX + id)]);
      await remove(ids.map((id) => RUN_PREFIX + id));
      // A rebuild may have taken the marks off meanwhile. A new run with one of the ids ends later than these.
      await database
        .deleteFrom('runs')
        .where('organisation', '=', organisation)
        .where('id', 'in', ids)
        .where('ended_at', '<=', Math.max(0, ...rows.map(({ ended_at }) => ended_at ?? 0)))
        .execute();
    }
  }
}
