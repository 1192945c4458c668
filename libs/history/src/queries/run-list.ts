import { sql, type Kysely, type SelectQueryBuilder } from 'kysely';
import type { RunStatus } from '#libs/engine';
import { LABELS_MAX } from '#libs/flow';
import { quote } from '#libs/json';
import { Refusal } from '#libs/runtime';
import { storable, storedName } from '../projection/texts.js';
import { storedLabel } from '../projection/label-rows.js';
import { UNLISTED, type RunRow, type Tables } from '../projection/tables.js';
import { placeOf, type PageOptions } from './page.js';

export interface RunFilter extends PageOptions {
  flow?: string;
  flow_version?: number;
  status?: RunStatus;
  /** @internal A run must also have one of these statuses. */
  among?: RunStatus[];
  /** The children of this run. */
  parent?: string;
  /** Whether to list the runs of subflows among the rest. */
  children?: boolean;
  /** Bounds on `started_at` in milliseconds, the first included and the second not. */
  since?: number;
  until?: number;
  /** Each is `NAME=VALUE`, and a run must have them all. */
  label?: string | string[];
  error_code?: string;
  /** The id of the node at which the run failed. */
  error_node?: string;
  /** The id of a node at which the run has an execution that has not ended. */
  open_node?: string;
  retried?: boolean;
  /** Whether an iteration of any of the run's loops has failed. */
  failed_items?: boolean;
  /** Whether the run has left steps uncompensated. */
  uncompensated?: boolean;
}

type RunQuery = SelectQueryBuilder<Tables, 'runs' | 'run_labels', RunRow>;

/** An index with more rows than this is only known to be large. */
const COUNTED_MAX = 1000;

/** Gives the runs that pass a filter, newest first, from its cursor on. */
export async function findRuns(
  database: Kysely<Tables>,
  organisation: string,
  filter: RunFilter,
  limit: number,
): Promise<RunRow[]> {
  const { since, until, cursor, open_node } = filter;
  const place = placeOf(cursor, 1);
  const labels = labelsOf(filter);
  const label = open_node === undefined ? await rarest(database, organisation, labels, filter) : undefined;
  const others = labels.filter((other) => other !== label);
  // A label's own index gives the order. SQLite never reorders a cross join, so it starts from there.
  const [start, id] = label
    ? (['run_labels.started_at', 'run_labels.run_id'] as const)
    : (['runs.started_at', 'runs.id'] as const);
  const source = label
    ? database
        .selectFrom('run_labels')
        .crossJoin('runs')
        .where('run_labels.organisation', '=', organisation)
        .where('run_labels.label', '=', label)
        .whereRef('runs.id', '=', 'run_labels.run_id')
        .selectAll('runs')
    : runsOpenAt(database, organisation, open_node);
  let query = withTroubles(withKind(source.where('runs.organisation', '=', organisation), filter), filter);
  for (const other of others) {
    const rows = database.selectFrom('run_labels as other').select('other.run_id');
    const own = rows
      .where('other.organisation', '=', organisation)
      .where('other.run_id', '=', sql.ref<string>('runs.id'));
    query = query.where((eb) => eb.exists(own.where('other.label', '=', other)));
  }
  if (since !== undefined) query = query.where(start, '>=', since);
  if (until !== undefined) query = query.where(start, '<', until);
  if (place) query = query.where((eb) => eb(eb.refTuple(start, id), '<', eb.tuple(place[0], place[1]!)));
  return query.orderBy(start, 'desc').orderBy(id, 'desc').limit(limit).execute();
}

/** Without a node, gives all runs. */
function runsOpenAt(database: Kysely<Tables>, organisation: string, node: string | undefined): RunQuery {
  if (node === undefined) return database.selectFrom('runs').selectAll('runs');
  const open = database
    .selectFrom('open_executions')
    .select('run_id')
    .distinct()
    .where('organisation', '=', organisation)
    .where('node', '=', storedName(node));
  const runs = database.selectFrom(open.as('open')).crossJoin('runs').whereRef('runs.id', '=', 'open.run_id');
  return runs.selectAll('runs') as unknown as RunQuery;
}

/** Gives the label that the fewest runs have, unless even fewer runs have the trouble that is sought. */
async function rarest(
  database: Kysely<Tables>,
  organisation: string,
  labels: string[],
  filter: RunFilter,
): Promise<string | undefined> {
  const hasTrouble =
    (filter.error_code ?? filter.error_node) !== undefined || filter.failed_items || filter.uncompensated;
  if (labels.length === 0 || (labels.length === 1 && !hasTrouble)) return labels[0];
  const candidates: [string | undefined, SelectQueryBuilder<Tables, never, object>][] = labels.map((label) => [
    label,
    database
      .selectFrom('run_labels')
      .select('started_at')
      .where('organisation', '=', organisation)
      .where('label', '=', label),
  ]);
  if (hasTrouble) {
    const runs = database.selectFrom('runs').select('started_at').where('organisation', '=', organisation);
    candidates.push([undefined, withTroubles(runs as RunQuery, { ...filter, retried: undefined })]);
  }
  let best: [label: string | undefined, count: number] = [labels[0], COUNTED_MAX];
  for (const [label, rows] of candidates) {
    const counted = database.selectFrom(rows.limit(best[1]).as('found')).select((eb) => eb.fn.countAll().as('count'));
    const count = Number((await counted.executeTakeFirstOrThrow()).count);
    if (count < best[1]) best = [label, count];
  }
  return best[0];
}

function withKind(query: RunQuery, { flow, flow_version, status, among, parent, children }: RunFilter): RunQuery {
  query = status ? query.where('status', '=', status) : query.where('status', 'not in', UNLISTED);
  if (among) query = query.where('status', 'in', among);
  if (flow !== undefined) query = query.where('flow', '=', storable(flow));
  if (flow_version !== undefined) query = query.where('version', '=', sql<number>`CAST(${flow_version} AS bigint)`);
  if (parent !== undefined) return query.where('parent_id', '=', storable(parent));
  return children ? query : query.where('parent_id', 'is', null);
}

function withTroubles(query: RunQuery, filter: RunFilter): RunQuery {
  for (const column of ['error_code', 'error_node'] as const) {
    if (filter[column] !== undefined) query = query.where(column, '=', storedName(filter[column]));
  }
  for (const column of ['failed_items', 'uncompensated'] as const) {
    if (filter[column] !== undefined)
      query = filter[column] ? query.where(column, '=', 1) : query.where(column, 'is', null);
  }
  if (filter.retried === undefined) return query;
  return query.where((eb) => {
    const retries = eb
      .selectFrom('runs as retry')
      .select('retry.id')
      .whereRef('retry.organisation', '=', 'runs.organisation')
      .whereRef('retry.retry_of', '=', 'runs.id')
      .where('retry.status', 'not in', UNLISTED);
    return filter.retried ? eb.exists(retries) : eb.not(eb.exists(retries));
  });
}

function labelsOf({ label = [] }: RunFilter): string[] {
  const given = [label].flat();
  if (given.length > LABELS_MAX) throw Refusal.of('usage', `A list may be filtered by at most ${LABELS_MAX} labels.`);
  return given.map((text) => {
    const [, name, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
    if (name !== undefined) return storedLabel(name, value!);
    throw Refusal.of('usage', `A label is sought as NAME=VALUE, such as customer=c1, and not as ${quote(text)}.`);
  });
}
