import type { Streams } from '../streams/organisation-store.js';
import { Refusal } from '../refusal.js';
import { beginStream, digest } from '../streams/streams.js';

const PREFIX = 'pruned-';

/** The id of the run for a key, after so many that a gate turned away. */
export function keyedId(key: string, tries: number): string {
  return `k-${digest(`${tries}:${key}`)}`;
}

export function isKeyed(id: string): boolean {
  return /^k-[\w-]{27}$/.test(id);
}

/** A keyed run is its key's only record, so one event stays in its place when it is deleted. */
export async function leaveTombstone(store: Streams, id: string): Promise<void> {
  if (isKeyed(id)) await beginStream(store, PREFIX + id, [{ type: 'run_pruned' }]);
}

export async function refuseIfPruned(store: Streams, id: string): Promise<void> {
  if (!isKeyed(id)) return;
  for await (const { events } of store.read(PREFIX + id)) {
    if (events.length > 0) throw Refusal.of('pruned', `This was done before, as the run ${id}, which has been pruned.`);
  }
}
