import type { RunEvent } from '#libs/engine';
import { forEachLimited } from '../streams/batched.js';
import type { Streams } from '../streams/organisation-store.js';
import { eventsOf, RUN_PREFIX } from '../streams/streams.js';

// A shared stream forgets the runs that are done with it. An ousted owner may still come back for one of those, so these
// functions ask the run's own stream how far the run has got. They only scan it, which needs no plan and holds no state.

/** A run, told by its seed from an earlier one that had its id and has been pruned. Format 1 stored no seed. */
export type Ticket = { run: string; seed?: string };

/** One execution of a `wait_event`, which began at the revision `since` of its run or later. */
export type Wait = { run: string; key: string; since?: number };

const PAST_GATES = new Set<RunEvent['type']>(['run_admitted', 'run_settling', 'run_ended']);

export function idOf({ run, seed = run }: Ticket): string {
  return seed;
}

/** Whether the run is stored as no longer asking to be let in, or is gone. */
export async function isPastGates(store: Streams, { run, seed }: Ticket): Promise<boolean> {
  let exists = false;
  for await (const batch of store.read<RunEvent>(RUN_PREFIX + run)) {
    exists = true;
    for (const event of eventsOf(batch))
      if (event.type === 'run_started' ? event.seed !== seed : PAST_GATES.has(event.type)) return true;
  }
  return !exists;
}

/** Says for each wait whether its run has stored its end, or is gone. The waits of one run share one read. */
export async function areOver(store: Streams, waits: Wait[]): Promise<boolean[]> {
  const runs = new Map<string, { open: Set<string>; since: number }>();
  for (const { run, key, since = 0 } of waits) {
    const known = runs.get(run) ?? { open: new Set(), since };
    runs.set(run, { open: known.open.add(key), since: Math.min(known.since, since) });
  }
  await forEachLimited([...runs], ([run, { open, since }]) => removeEnded(store, run, since, open));
  return waits.map(({ run, key }) => !runs.get(run)!.open.has(key));
}

async function removeEnded(store: Streams, run: string, since: number, open: Set<string>): Promise<void> {
  let exists = false;
  for await (const batch of store.read<RunEvent>(RUN_PREFIX + run, Math.max(0, since - 1))) {
    exists = true;
    for (const event of eventsOf(batch)) {
      if (event.type === 'node_ended') open.delete(event.key);
      if (event.type === 'run_ended') open.clear();
    }
    if (open.size === 0) return;
  }
  if (!exists) open.clear();
}
