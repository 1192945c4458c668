import { Call } from '../state/execution-kinds.js';
import type { RunState } from '../state/run-state.js';

/** Whether the run still waits for the result of an attempt that had been interrupted so often when it was called. */
export function holdsAttempt(state: RunState, key: string, attempt: number, interruptions: number): boolean {
  const call = state.open.get(key);
  if (!(call instanceof Call) || !call.calling || call.cancelled) return false;
  return call.attempt === attempt && call.interruptions === interruptions;
}
