import { timeOf, type RunStatus } from '#libs/engine';
import type { EventStore } from '#libs/event-store';
import type { WorkIndex } from '#libs/runtime';
import { storable } from '../projection/texts.js';
import { labelsIn } from '../projection/label-rows.js';
import { statsOf, type Stats, type StatsFilter } from './node-stats.js';
import { overviewOf, type Overview, type OverviewFilter } from './overview.js';
import { PAGE_SIZE, pageOf, placeOf, type Page, type PageOptions } from './page.js';
import { ProjectedPastRuns } from './past-runs.js';
import { findRuns, type RunFilter } from './run-list.js';
import { workIndexOn } from './work-index.js';
import type { Projection } from '../projection/projection.js';
import type { Feed } from '../projection/store-feed.js';
import { UNLISTED, type RunRow } from '../projection/tables.js';

export interface RunSummary extends Pick<
  RunRow,
  'id' | 'flow' | 'version' | 'outcome' | 'error_code' | 'error_node' | 'parent_id' | 'retry_of'
> {
  labels: Record<string, string>;
  status: RunStatus;
  failed_items: boolean;
  uncompensated: boolean;
  retried_by: string | null;
  started_at: string;
  ended_at: string | null;
}

export type { RunFilter };

export interface WaitingApproval {
  run_id: string;
  flow: string;
  key: string;
  /** The first 2,000 characters of the prompt. */
  prompt: string;
  since: string;
}

export interface Skip {
  key: string;
  at: string;
  scheduled_at: string | null;
  /** The code of the refusal: `skipped` at a full concurrency key, or whatever else refused a tick. */
  reason: string;
  message: string | null;
}

/** Queries on the read models. Those lag behind the store, so each query waits for them to catch up first. */
export class History {
  constructor(
    readonly projection: Projection,
    readonly feed: Feed,
    private readonly store: EventStore,
  ) {}

  /** Lists runs, newest first. */
  async runs(organisation: string, filter: RunFilter = {}): Promise<Page<RunSummary>> {
    const { limit = PAGE_SIZE } = filter;
    await this.feed.catchUp();
    const rows = await findRuns(this.projection.database, organisation, filter, limit + 1);
    const retries = await this.pastRuns(organisation).retryRows(rows.map(({ id }) => id));
    const retriedBy = new Map(retries.map(({ id, retry_of }) => [retry_of, id]));
    return pageOf(
      rows,
      limit,
      (row) => [row.started_at, row.id],
      (row) => summaryOf(row, retriedBy.get(row.id) ?? null),
    );
  }

  /** Gives the chain of retries that a run is in, from its first run to its newest. It is empty for an unlisted run. */
  async chain(organisation: string, id: string): Promise<RunSummary[]> {
    await this.feed.catchUp();
    const runs = this.projection.database.selectFrom('runs').selectAll().where('organisation', '=', organisation);
    const seen = new Set<string>();
    async function take(wanted: string | null | undefined): Promise<RunRow | undefined> {
      // A new run may have taken the id of a pruned one, which could close a circle.
      if (!wanted || seen.has(wanted)) return undefined;
      seen.add(wanted);
      const row = await runs.where('id', '=', wanted).executeTakeFirst();
      return row && !UNLISTED.includes(row.status) ? row : undefined;
    }
    const chain: RunRow[] = [];
    for (let row = await take(id); row; row = await take(row.retry_of)) chain.unshift(row);
    while (chain.length > 0) {
      const retries = await this.pastRuns(organisation).retryRows([chain.at(-1)!.id]);
      const row = await take(retries.at(-1)?.id);
      if (!row) break;
      chain.push(row);
    }
    return chain.map((row, index) => summaryOf(row, chain[index + 1]?.id ?? null));
  }

  /** Every approval that waits, in child runs too, oldest first. */
  async approvals(
    organisation: string,
    { cursor, limit = PAGE_SIZE }: PageOptions = {},
  ): Promise<Page<WaitingApproval>> {
    const place = placeOf(cursor, 2);
    await this.feed.catchUp();
    let query = this.projection.database
      .selectFrom('approvals')
      .innerJoin('runs', (join) =>
        join.onRef('runs.organisation', '=', 'approvals.organisation').onRef('runs.id', '=', 'run_id'),
      )
      .select(['run_id', 'flow', 'key', 'prompt', 'since', 'turn'])
      .where('approvals.organisation', '=', organisation);
    if (place)
      query = query.where((eb) =>
        eb(eb.refTuple('since', 'run_id', 'turn'), '>', eb.tuple(place[0], place[1]!, place[2]!)),
      );
    const rows = await query
      .orderBy('since')
      .orderBy('run_id')
      .orderBy('turn')
      .limit(limit + 1)
      .execute();
    return pageOf(
      rows,
      limit,
      (row) => [row.since, row.run_id, row.turn],
      ({ run_id, flow, key, prompt, since }) => ({ run_id, flow, key, prompt, since: timeOf(since) }),
    );
  }

  /** The starts that a flow's concurrency key turned away and the ticks that were refused, newest first. */
  async skips(
    organisation: string,
    flow: string,
    { cursor, limit = PAGE_SIZE }: PageOptions = {},
  ): Promise<Page<Skip>> {
    const place = placeOf(cursor, 1);
    await this.feed.catchUp();
    let query = this.projection.database
      .selectFrom('skips')
      .selectAll()
      .where('organisation', '=', organisation)
      .where('flow', '=', storable(flow));
    if (place) query = query.where((eb) => eb(eb.refTuple('at', 'run_id'), '<', eb.tuple(place[0], place[1]!)));
    const rows = await query
      .orderBy('at', 'desc')
      .orderBy('run_id', 'desc')
      .limit(limit + 1)
      .execute();
    return pageOf(
      rows,
      limit,
      (row) => [row.at, row.run_id],
      ({ key, at, scheduled_at, reason, message }) => ({
        key,
        at: timeOf(at),
        scheduled_at: timeOrNull(scheduled_at),
        reason,
        message,
      }),
    );
  }

  /** Each node's counts, durations and causes of failure. */
  async stats(organisation: string, filter: StatsFilter = {}): Promise<Stats> {
    await this.feed.catchUp();
    return statsOf(this.projection.database, this.store, organisation, filter);
  }

  /** Runs over time, the commonest causes of their failure, and what is open now. */
  async overview(organisation: string, filter: OverviewFilter = {}): Promise<Overview> {
    await this.feed.catchUp();
    return overviewOf(this.projection.database, organisation, filter);
  }

  pastRuns(organisation: string): ProjectedPastRuns {
    return new ProjectedPastRuns(this.projection.database, this.feed, this.store, organisation);
  }

  workIndex(): WorkIndex {
    return workIndexOn(this.projection, this.feed);
  }

  close(): Promise<void> {
    return this.projection.database.destroy();
  }
}

function summaryOf(row: RunRow, retried_by: string | null): RunSummary {
  const { id, flow, version, outcome, error_code, error_node, parent_id, retry_of } = row;
  const times = { started_at: timeOf(row.started_at), ended_at: timeOrNull(row.ended_at) };
  return {
    id,
    flow,
    version,
    labels: labelsIn(row),
    status: row.status as RunStatus,
    outcome,
    error_code,
    error_node,
    failed_items: row.failed_items !== null,
    uncompensated: row.uncompensated !== null,
    parent_id,
    retry_of,
    retried_by,
    ...times,
  };
}

function timeOrNull(at: number | null): string | null {
  return at === null ? null : timeOf(at);
}
