import { setImmediate } from 'node:timers/promises';
import { sql, type Kysely } from 'kysely';
import { timeOf } from '#libs/engine';
import type { EventStore } from '#libs/event-store';
import { Refusal } from '#libs/runtime';
import { HOUR_MS } from '../projection/executions.js';
import type { ExecutionCountRow, Tables } from '../projection/tables.js';
import { storedName } from '../projection/texts.js';
import { addedNodesIn, type Place } from './added-nodes.js';
import { PAGE_SIZE } from './page.js';

export interface StatsFilter {
  flow?: string;
  version?: number;
  node?: string;
  /** In milliseconds since 1970, and widened to whole hours. The default is the 24 hours up to `until`, or up to now. */
  since?: number;
  until?: number;
  /** The length of a period. The default is `hour` for up to three days. */
  interval?: 'hour' | 'day';
  /** The most nodes to give. */
  limit?: number;
}

export interface Figures {
  count: number;
  /** How many ended with an error. */
  failed: number;
  outcomes: Record<string, number>;
  mean_ms: number;
  p50_ms: number;
  p95_ms: number;
  p99_ms: number;
  max_ms: number;
}

export interface Cause {
  code: string;
  /** The beginning of the latest failure's message. */
  message: string;
  count: number;
  first_at: string;
  last_at: string;
  latest: { run_id: string; key: string; at: string }[];
}

export interface NodeStats extends Figures {
  flow: string;
  version: number | null;
  node: string;
  periods: (Figures & { start: string })[];
  causes: Cause[];
}

export interface Stats {
  since: string;
  until: string;
  interval: 'hour' | 'day';
  nodes: NodeStats[];
  /** Whether `limit` left nodes out. */
  truncated: boolean;
}

type Band = Pick<ExecutionCountRow, 'outcome' | 'band' | 'count' | 'failed' | 'total_ms'> & { period: number };
/** The hours since 1970 from `first` up to, and without, `end`. */
export type Span = { first: number; end: number; interval: Stats['interval'] };

export const HOURS = { hour: 1, day: 24 };
const HOURLY_MAX = 73;
const PERIODS_MAX = 750;
const CAUSES_MAX = 10;
const LATEST_MAX = 3;
const PLACE = ['flow', 'version', 'node'] as const;

/** Gives the nodes with the most failures first, and then those that took the most time. */
export async function statsOf(
  database: Kysely<Tables>,
  store: EventStore,
  organisation: string,
  filter: StatsFilter,
): Promise<Stats> {
  const { flow, version, node, limit = PAGE_SIZE } = filter;
  const span = spanOf(filter);
  const counts = database
    .selectFrom('execution_counts')
    .where('organisation', '=', organisation)
    .where('hour', '>=', span.first)
    .where('hour', '<', span.end)
    .$if(flow !== undefined, (query) => query.where('flow', '=', storedName(flow!)))
    .$if(version !== undefined, (query) => query.where('version', '=', sql<number>`CAST(${version} AS bigint)`))
    .$if(node !== undefined, (query) => query.where('node', '=', storedName(node!)));
  const ranked = await counts
    .select(PLACE)
    .select(sql<number>`sum(failed) + sum(total_ms)`.as('weight'))
    .groupBy(PLACE)
    .orderBy(sql`sum(failed) desc, sum(total_ms) desc, flow, version, node`)
    .execute();
  const isAdded = addedNodesIn(database, store, organisation);
  const places: Place[] = [];
  for (const { weight, ...place } of ranked) {
    // An added node takes no time, and is shown only if it has failed.
    if (weight > 0 || !(await isAdded(place))) places.push(place);
    if (places.length > limit) break;
  }

  const nodes: NodeStats[] = [];
  for (const place of places.slice(0, limit)) {
    // SQLite answers on this thread, which the runs need too.
    await setImmediate();
    const bands = await counts
      .where((eb) => eb.and(place))
      .select(['outcome', 'band', sql<number>`hour / ${sql.lit(HOURS[span.interval])}`.as('period')])
      .select(({ fn }) => (['count', 'failed', 'total_ms'] as const).map((sum) => fn.sum<number>(sum).as(sum)))
      .groupBy(['period', 'outcome', 'band'])
      .orderBy('period')
      .execute();
    // Its runs were deleted a moment ago.
    if (bands.length === 0) continue;
    const figures = figuresOf(bands);
    const causes = figures.failed > 0 ? await causesOf(database, organisation, place, span) : [];
    nodes.push({ ...place, version: place.version || null, ...figures, periods: periodsOf(bands, span), causes });
  }
  const [since, until] = [timeOf(span.first * HOUR_MS), timeOf(span.end * HOUR_MS)];
  return { since, until, interval: span.interval, nodes, truncated: places.length > limit };
}

export function spanOf({ until = Date.now() + 1, since = until - 24 * HOUR_MS, interval: given }: StatsFilter): Span {
  if (!(since < until)) throw Refusal.of('usage', 'since must be before until, which is now unless it is given.');
  const [first, end] = [Math.floor(since / HOUR_MS), Math.ceil(until / HOUR_MS)];
  const interval = given ?? (end - first > HOURLY_MAX ? 'day' : 'hour');
  if (end - first > PERIODS_MAX * HOURS[interval])
    throw Refusal.of('usage', `From since to until there may be at most ${PERIODS_MAX} ${interval}s.`);
  return { first, end, interval };
}

function periodsOf(bands: Band[], { interval }: Span): NodeStats['periods'] {
  const periods = new Map<number, Band[]>();
  for (const band of bands) periods.set(band.period, [...(periods.get(band.period) ?? []), band]);
  return [...periods].map(([period, own]) => ({
    start: timeOf(period * HOURS[interval] * HOUR_MS),
    ...figuresOf(own),
  }));
}

/** A percentile is the mean of the band in which it falls. */
function figuresOf(rows: Band[]): Figures {
  const outcomes = new Map<string, number>();
  const bands: { count: number; ms: number }[] = [];
  let [count, failed, ms] = [0, 0, 0];
  for (const row of rows) {
    outcomes.set(row.outcome, (outcomes.get(row.outcome) ?? 0) + row.count);
    const band = (bands[row.band] ??= { count: 0, ms: 0 });
    [band.count, band.ms] = [band.count + row.count, band.ms + row.total_ms];
    [count, failed, ms] = [count + row.count, failed + row.failed, ms + row.total_ms];
  }
  const percentile = (percent: number): number => {
    let reached = 0;
    const band = bands.find((band) => band && (reached += band.count) * 100 >= count * percent)!;
    return Math.round(band.ms / band.count);
  };
  const spread = { p50_ms: percentile(50), p95_ms: percentile(95), p99_ms: percentile(99), max_ms: percentile(100) };
  const commonest = [...outcomes].sort(([a, many], [b, more]) => more - many || (a < b ? -1 : 1));
  return { count, failed, outcomes: Object.fromEntries(commonest), mean_ms: Math.round(ms / count), ...spread };
}

async function causesOf(database: Kysely<Tables>, organisation: string, place: Place, span: Span): Promise<Cause[]> {
  const failures = database
    .selectFrom('failures')
    .where((eb) => eb.and({ organisation, ...place }))
    .where('at', '>=', span.first * HOUR_MS)
    .where('at', '<', span.end * HOUR_MS);
  const groups = await failures
    .select(({ fn }) => ['cause', fn.countAll<string>().as('count'), fn.min('at').as('first')])
    .groupBy('cause')
    .orderBy('count', 'desc')
    .orderBy('cause')
    .limit(CAUSES_MAX)
    .execute();
  const causes: Cause[] = [];
  for (const { cause, count, first } of groups) {
    const rows = await failures
      .select(['run_id', 'key', 'at', 'code', 'message'])
      .where('cause', '=', cause)
      .orderBy(sql`at desc, run desc, revision desc`)
      .limit(LATEST_MAX)
      .execute();
    if (!rows[0]) continue;
    const { code, message } = rows[0];
    const latest = rows.map(({ run_id, key, at }) => ({ run_id, key, at: timeOf(at) }));
    causes.push({ code, message, count: Number(count), first_at: timeOf(first), last_at: latest[0]!.at, latest });
  }
  return causes;
}
