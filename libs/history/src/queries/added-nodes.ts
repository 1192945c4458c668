import type { Kysely } from 'kysely';
import type { EventOf } from '#libs/engine';
import type { EventStore } from '#libs/event-store';
import { firstEventOf, organisationStore, Programs, RUN_PREFIX } from '#libs/runtime';
import type { ExecutionCountRow, Tables } from '../projection/tables.js';

export type Place = Pick<ExecutionCountRow, 'flow' | 'version' | 'node'>;

/** Tells which nodes the compiler added to a nested flow. Events do not say, so it asks the plan of the version's latest run. */
export function addedNodesIn(
  database: Kysely<Tables>,
  store: EventStore,
  organisation: string,
): (place: Place) => Promise<boolean> {
  const streams = organisationStore(store, organisation);
  const programs = new Programs(streams);
  const known = new Map<string, Set<string>>();

  async function addedTo({ flow, version }: Place): Promise<Set<string>> {
    const run = await database
      .selectFrom('runs')
      .select('id')
      .where('organisation', '=', organisation)
      .where('flow', '=', flow)
      .where('version', version ? '=' : 'is', version || null)
      .where('status', '!=', 'pruned')
      .orderBy('started_at', 'desc')
      .limit(1)
      .executeTakeFirst();
    const start = run && (await firstEventOf<EventOf<'run_started'>>(streams, RUN_PREFIX + run.id));
    const nodes = start ? (await programs.load(start.bundle, start.plan)).plan.nodes : [];
    return new Set(nodes.filter(({ added_for }) => added_for !== undefined).map(({ id }) => id));
  }

  return async (place) => {
    const name = `${place.version}/${place.flow}`;
    if (!known.has(name)) known.set(name, await addedTo(place));
    return known.get(name)!.has(place.node);
  };
}
