import type { SelectQueryBuilder } from 'kysely';
import type { EventStore } from '#libs/event-store';
import {
  digest,
  inChunks,
  pruneRuns,
  type CompletedFlow,
  type Pruned,
  type PruneOptions,
  type RunIndex,
} from '#libs/runtime';
import { storable } from './projection/texts.js';
import { shareOf, type Share } from './projection/execution-rows.js';
import { PRUNED, type Tables } from './projection/tables.js';
import type { History } from './queries/history.js';

type Runs = SelectQueryBuilder<Tables, 'runs', object>;

/** Prunes the runs of every organisation that the read models know, once those have caught up. */
export async function prune(history: History, store: EventStore, options: PruneOptions): Promise<Pruned> {
  await history.feed.catchUp();
  const rows = await history.projection.database.selectFrom('runs').select('organisation').distinct().execute();
  const indexes = rows.map(({ organisation }) => new ProjectedRunIndex(history, store, organisation));
  const pruned = await pruneRuns(store, indexes, options);
  if (options.dryRun || options.tidy === false) return pruned;
  // Another process may still be about to save a skip that it read before the skip was deleted.
  await history.feed.catchUp();
  await deleteSkipRows(history, options);
  await history.projection.eraseDeleted();
  return pruned;
}

async function deleteSkipRows({ projection: { database } }: History, options: PruneOptions): Promise<void> {
  const { before, beforeOf = (): number => before, flow: only } = options;
  const flows = database
    .selectFrom('skips')
    .select(['organisation', 'flow'])
    .distinct()
    .$if(only !== undefined, (query) => query.where('flow', '=', storable(only!)));
  for (const { organisation, flow } of await flows.execute()) {
    const own = database.selectFrom('skips').select('run_id').where('organisation', '=', organisation);
    const old = await own.where('flow', '=', flow).where('at', '<', beforeOf(organisation, flow)).execute();
    for (const some of inChunks(old.map(({ run_id }) => run_id)))
      await database.deleteFrom('skips').where('organisation', '=', organisation).where('run_id', 'in', some).execute();
  }
}

class ProjectedRunIndex implements RunIndex {
  constructor(
    private readonly history: History,
    private readonly store: EventStore,
    readonly organisation: string,
  ) {}

  endedRoots(before: number, flow?: string): ReturnType<RunIndex['endedRoots']> {
    return this.#runs
      .select(['id', 'status', 'flow', 'ended_at'])
      .$narrowType<{ ended_at: number }>()
      .where('parent_id', 'is', null)
      .where('ended_at', '<', before)
      .$if(flow !== undefined, (query) => query.where('flow', '=', storable(flow!)))
      .execute();
  }

  unfinished(): Promise<string[]> {
    return idsOf(this.#runs.where('ended_at', 'is', null));
  }

  async *completedFlows(): AsyncIterable<CompletedFlow> {
    const pastRuns = this.history.pastRuns(this.organisation);
    const completed = this.#runs.where('completed_position', 'is not', null);
    for (const { flow } of await completed.select('flow').distinct().execute()) {
      const latest = (await pastRuns.latestRow({ flow }))?.id;
      if (latest === undefined) continue;
      const [newest = latest] = await idsOf(this.#runs.where('flow', '=', flow).orderBy('started_at', 'desc').limit(1));
      async function* latestByKey(): AsyncIterable<string> {
        const keys = await completed.select('concurrency_key').distinct().where('flow', '=', flow).execute();
        for (const { concurrency_key } of keys) {
          const row = await pastRuns.latestRow({ flow, concurrency_key });
          if (row) yield row.id;
        }
      }
      yield { latest, newest, latestByKey };
    }
  }

  retries(): Promise<{ id: string; retry_of: string }[]> {
    return this.#runs
      .select(['id', 'retry_of'])
      .where('retry_of', 'is not', null)
      .where('parent_id', 'is', null)
      .$narrowType<{ retry_of: string }>()
      .execute();
  }

  existing(ids: string[]): Promise<string[]> {
    return this.#idsWhere('id', ids);
  }

  childrenOf(ids: string[]): Promise<string[]> {
    return this.#idsWhere('parent_id', ids);
  }

  async remove(ids: string[], deleteStreams: () => Promise<void>): Promise<void> {
    const { database } = this.history.projection;
    await this.#uncount(ids);
    const rows = await database
      .updateTable('runs')
      .set(PRUNED)
      .where('organisation', '=', this.organisation)
      .where('id', 'in', ids)
      .returning('ended_at')
      .execute();
    await deleteStreams();
    // A rebuild may have taken the marks off meanwhile. A new run with one of the ids ends later than these.
    const gone = this.#runs
      .select('id')
      .where('id', 'in', ids)
      .where('ended_at', '<=', Math.max(0, ...rows.map(({ ended_at }) => ended_at ?? 0)));
    const { organisation } = this;
    // The failures and labels go first, since only a run's row leads a later prune to them.
    await database
      .deleteFrom('failures')
      .where('organisation', '=', organisation)
      .where(
        'run',
        'in',
        ids.map((id) => digest(id)),
      )
      .where('run_id', 'in', gone)
      .execute();
    await database
      .deleteFrom('run_labels')
      .where('organisation', '=', organisation)
      .where('run_id', 'in', gone)
      .execute();
    await database.deleteFrom('runs').where('organisation', '=', organisation).where('id', 'in', gone).execute();
  }

  /** Leaves the counts of executions as a rebuild without these runs would make them. */
  async #uncount(ids: string[]): Promise<void> {
    const counted = this.#runs.select(['organisation', 'id', 'flow', 'version']).where('id', 'in', ids);
    const shares = new Map<string, Share>();
    for (const run of await counted.execute()) shares.set(run.id, await shareOf(this.store, run));
    if (shares.size > 0) await this.history.projection.uncount(this.organisation, shares);
  }

  get #runs(): Runs {
    return this.history.projection.database.selectFrom('runs').where('organisation', '=', this.organisation);
  }

  async #idsWhere(column: 'id' | 'parent_id', values: string[]): Promise<string[]> {
    const found: string[][] = [];
    for (const some of inChunks(values)) found.push(await idsOf(this.#runs.where(column, 'in', some)));
    return found.flat();
  }
}

async function idsOf(runs: Runs): Promise<string[]> {
  return (await runs.select('id').execute()).map(({ id }) => id);
}
