import type { SelectQueryBuilder } from 'kysely';
import type { EventOf } from '#libs/engine';
import type { EventStore } from '#libs/event-store';
import {
  firstEventOf,
  INBOX_PREFIX,
  isExtant,
  isKeyed,
  leaveTombstone,
  Lineage,
  LINEAGE_PREFIX,
  lineageAt,
  organisationStore,
  parseStream,
  Programs,
  rootOf,
  RUN_PREFIX,
  Snapshots,
  streamIn,
  type Streams,
} from '#libs/runtime';
import { storable } from './projection/changes.js';
import type { History } from './queries/history.js';
import { inChunks } from './projection/projection.js';
import type { Tables } from './projection/tables.js';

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
  /** Old enough, but needed for `run.previous` or in a chain of retries of which some run stays. */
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
  if (options.dryRun) return pruned;
  await sweepLineages(store);
  return { ...pruned, values: await store.sweep() };
}

/** A lineage's stream keeps retries out until its first run has gone, so it goes last, and is found in the store. */
async function sweepLineages(store: EventStore): Promise<void> {
  const streams = new Set<string>();
  for await (const { stream } of store.readAll({ prefix: LINEAGE_PREFIX })) streams.add(stream);
  for (const some of inChunks([...streams])) {
    const extant = await Promise.all(
      some.map(parseStream).map(({ organisation, name }) => isExtant(organisationStore(store, organisation), name)),
    );
    await store.delete(some.filter((_, index) => !extant[index]));
  }
}

/**
 * Works on families, each named by its root's id. The families of one lineage go or stay together: a retry needs the runs
 * before it, and a run that had lost its retry could have that work done twice.
 */
class Pruner {
  readonly #streams: Streams;

  constructor(
    private readonly history: History,
    private readonly store: EventStore,
    private readonly organisation: string,
  ) {
    this.#streams = organisationStore(store, organisation);
  }

  async prune(options: PruneOptions, pruned: Pruned): Promise<void> {
    const old = await this.#oldRoots(options);
    const doomed = new Set(old);
    const unfinished = await this.#runs.select('id').where('ended_at', 'is', null).execute();
    for (const { id } of unfinished) doomed.delete(rootOf(id));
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

  get #runs(): SelectQueryBuilder<Tables, 'runs', object> {
    return this.history.projection.database.selectFrom('runs').where('organisation', '=', this.organisation);
  }

  async #oldRoots({ before, flow }: PruneOptions): Promise<string[]> {
    const rows = await this.#runs
      .select(['id', 'status'])
      .where('parent_id', 'is', null)
      .where('ended_at', '<', before)
      .$if(flow !== undefined, (query) => query.where('flow', '=', storable(flow!)))
      .execute();
    // A keyed run that a gate turned away is what leads its key on to the real one.
    return rows.filter(({ id, status }) => status !== 'refused' || !isKeyed(id)).map(({ id }) => id);
  }

  /** The runs that `run.previous` could read. A key such as an order's number would keep every run, were it not read. */
  async *#latest(): AsyncGenerator<string> {
    const pastRuns = this.history.pastRuns(this.organisation);
    const programs = new Programs(this.#streams);
    const readsPrevious = async (id: string): Promise<boolean> => {
      const start = await firstEventOf<EventOf<'run_started'>>(this.#streams, RUN_PREFIX + id);
      return start !== undefined && (await programs.load(start.bundle, start.plan)).plan.reads_previous;
    };
    const completed = this.#runs.where('completed_position', 'is not', null);
    for (const { flow } of await completed.select('flow').distinct().execute()) {
      const latest = await pastRuns.latestRow({ flow });
      if (!latest) continue;
      yield latest.id;
      const newest = this.#runs.select('id').where('flow', '=', flow).orderBy('started_at', 'desc').limit(1);
      const { id } = (await newest.executeTakeFirst()) ?? latest;
      if (!(await readsPrevious(latest.id)) && !(await readsPrevious(id))) continue;
      const keys = await completed.select('concurrency_key').distinct().where('flow', '=', flow).execute();
      for (const { concurrency_key } of keys) {
        const row = await pastRuns.latestRow({ flow, concurrency_key });
        if (row) yield row.id;
      }
    }
  }

  /** The lineages that these families are in: the id of each one's first run, which may be gone, and all its families. */
  async #lineagesOf(roots: string[]): Promise<[first: string, families: string[]][]> {
    const retries = await this.#runs
      .select(['id', 'retry_of'])
      .where('retry_of', 'is not', null)
      .where('parent_id', 'is', null)
      .execute();
    const sources = new Map(retries.map(({ id, retry_of }) => [id, rootOf(retry_of!)]));
    const firsts = [...new Set(sources.values())].filter((id) => !sources.has(id));
    const families = new Set([...roots, ...sources.keys()]);
    for (const some of inChunks(firsts))
      for (const { id } of await this.#runs.select('id').where('id', 'in', some).execute()) families.add(id);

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
    const streams = this.#streams;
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
