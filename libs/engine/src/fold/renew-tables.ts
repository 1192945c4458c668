import { Activation } from '../state/activation.js';
import type { RunState } from '../state/run-state.js';

const EVENTS_MIN = 512;
/** Copying the tables costs their size, so it is put off for this many events for each open execution. */
const EVENTS_PER_ENTRY = 4;

/**
 * Replaces the maps that entries pass through with equal copies. Once V8 has moved a map to its old heap, every table that
 * the map outgrows is made there too, and keeps its entries alive until a full collection. That would carry each short-lived
 * frame and call of a long loop into the old heap. This is called only between decisions, so no one is holding a map.
 */
export function renewTables(state: RunState): void {
  if (state.revision < state.renewAt) return;
  state.renewAt = state.revision + Math.max(EVENTS_MIN, state.open.size * EVENTS_PER_ENTRY);
  state.lanes = new Map(state.lanes);
  state.open = new Map(state.open);
  state.calling = new Set(state.calling);
  state.awaitingTurn = new Set(state.awaitingTurn);
  for (const execution of state.open.values())
    if (execution instanceof Activation) execution.open = new Map(execution.open);
}
