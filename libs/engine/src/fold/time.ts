import { Approval, Call, Wait } from '../state/execution.js';
import type { RunState } from '../state/run-state.js';
import { touch } from './executions.js';

/** Every fact tells the time, so deadlines are applied before whatever else it says. */
export function passTime(state: RunState, at: number): void {
  if (at > state.now) state.now = at;
  for (let execution; (execution = state.timers.takeDue(state.now));) {
    if (execution instanceof Call) state.queued.add(execution);
    if (execution instanceof Wait) execution.output = { data: execution.passed, wait_ms: state.now - execution.since };
    if (execution instanceof Approval) execution.output = { decision: 'expired', payload: null, decided_by: null };
    touch(state, execution);
  }
}
