import type { RunState } from '#libs/engine';
import type { RunReader } from '#libs/runtime';

/**
 * A fold from which to go on until `holds`, which must stay true once it is: the latest snapshot at which it is still
 * false, found by halving, or else the run's start.
 */
export async function before(reader: RunReader, runId: string, holds: (state: RunState) => boolean): Promise<RunState> {
  const [first, snapshots] = await Promise.all([reader.begin(runId), reader.snapshots(runId)]);
  let best = first;
  for (let low = 0, high = snapshots.revisions.length - 1; low <= high;) {
    const middle = (low + high) >> 1;
    const state = await snapshots.restore(first, snapshots.revisions[middle]!);
    // Snapshots of another release are the oldest, so any that can be used lie further on.
    if (state && holds(state)) high = middle - 1;
    else {
      low = middle + 1;
      best = state ?? best;
    }
  }
  return best;
}

/** Folds on until `holds`, or to the end of the stream. */
export function until(reader: RunReader, state: RunState, holds: (state: RunState) => boolean): Promise<RunState> {
  return holds(state) ? Promise.resolve(state) : reader.fold(state, { after: () => holds(state) });
}
