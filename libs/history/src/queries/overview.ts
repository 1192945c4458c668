import { sql, type Kysely, type SelectQueryBuilder } from 'kysely';
import { timeOf, type RunStatus } from '#libs/engine';
import { digest } from '#libs/runtime';
import { HOUR_MS } from '../projection/executions.js';
import type { Awaited, Tables } from '../projection/tables.js';
import { UNFINISHED } from './bulk-filter.js';
import { HOURS, spanOf, type Span, type StatsFilter } from './node-stats.js';
import { findRuns } from './run-list.js';

export type OverviewFilter = Pick<StatsFilter, 'since' | 'until' | 'interval'>;

export interface RunCause {
  flow: string;
  node: string | null;
  code: string;
  count: number;
  /** The beginning of the message of the newest such run, if it failed at a node. */
  message: string | null;
}

export interface OpenNode {
  flow: string;
  node: string;
  awaits: Awaited;
  count: number;
  /** When the oldest of the executions began. */
  since: string;
}

export interface Overview {
  since: string;
  until: string;
  interval: Span['interval'];
  periods: { start: string; status: RunStatus; count: number }[];
  causes: RunCause[];
  unfinished: { status: RunStatus; count: number }[];
  open: OpenNode[];
}

type Counts = SelectQueryBuilder<Tables, 'run_counts', object>;

const CAUSES_MAX = 10;
const OPEN_MAX = 20;
const TOTAL = sql<number>`sum(count)`;

/** Reads only counts that the projection keeps, and a few rows by index, so that its cost does not follow the runs. */
export async function overviewOf(
  database: Kysely<Tables>,
  organisation: string,
  filter: OverviewFilter,
): Promise<Overview> {
  const span = spanOf(filter);
  const hours = HOURS[span.interval];
  const all = database.selectFrom('run_counts').where('organisation', '=', organisation);
  const counts = all.where('hour', '>=', span.first).where('hour', '<', span.end);
  const periods = await counts
    .select([sql<number>`hour / ${sql.lit(hours)}`.as('period'), 'status', TOTAL.as('total')])
    .groupBy(['period', 'status'])
    .orderBy('period')
    .orderBy('status')
    .execute();
  const unfinished = all.select(['status', TOTAL.as('count')]).where('status', 'in', UNFINISHED);
  return {
    since: timeOf(span.first * HOUR_MS),
    until: timeOf(span.end * HOUR_MS),
    interval: span.interval,
    periods: periods.map(({ period, status, total }) => ({
      start: timeOf(period * hours * HOUR_MS),
      status,
      count: total,
    })),
    causes: await causesOf(database, organisation, counts),
    unfinished: await unfinished.groupBy('status').orderBy('status').execute(),
    open: await openNodesOf(database, organisation),
  };
}

async function causesOf(database: Kysely<Tables>, organisation: string, counts: Counts): Promise<RunCause[]> {
  const groups = await counts
    .select(({ fn }) => ['flow', 'error_node', 'error_code', TOTAL.as('total'), fn.max('hour').as('last')])
    .where('error_code', '!=', '')
    .groupBy(['flow', 'error_node', 'error_code'])
    .orderBy(sql`total desc, flow, error_node, error_code`)
    .limit(CAUSES_MAX)
    .execute();
  const causes: RunCause[] = [];
  for (const { flow, error_node, error_code, total, last } of groups) {
    const hour = { since: last * HOUR_MS, until: (last + 1) * HOUR_MS };
    const [run] = error_node
      ? await findRuns(database, organisation, { flow, error_node, error_code, ...hour }, 1)
      : [];
    const failure = await (run &&
      database
        .selectFrom('failures')
        .select('message')
        .where((eb) => eb.and({ organisation, run: digest(run.id), node: error_node, code: error_code }))
        .orderBy('revision', 'desc')
        .limit(1)
        .executeTakeFirst());
    causes.push({ flow, node: error_node || null, code: error_code, count: total, message: failure?.message ?? null });
  }
  return causes;
}

async function openNodesOf(database: Kysely<Tables>, organisation: string): Promise<OpenNode[]> {
  const groups = await database
    .selectFrom('open_counts')
    .select(['flow', 'node', 'awaits', 'count'])
    .where('organisation', '=', organisation)
    .orderBy(sql`count desc, flow, node, awaits`)
    .limit(OPEN_MAX)
    .execute();
  const nodes: OpenNode[] = [];
  for (const { count, ...place } of groups) {
    const oldest = await database
      .selectFrom('open_executions')
      .select('started_at')
      .where((eb) => eb.and({ organisation, ...place }))
      .orderBy('started_at')
      .limit(1)
      .executeTakeFirst();
    if (oldest) nodes.push({ ...place, count, since: timeOf(oldest.started_at) });
  }
  return nodes;
}
