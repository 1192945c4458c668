import type { Fact } from '../events.js';
import { Approval, Call, Wait } from '../state/execution-kinds.js';
import type { RunState } from '../state/run-state.js';
import { awaitSlot } from './calls.js';
import { touch } from './executions.js';

/** Every fact tells the time, so deadlines are applied before whatever else it says. */
export function passTime(state: RunState, { type, at }: Fact): void {
  const { timers } = state;
  // A queued run has not begun, and will be given its beginning by the clock as it is then.
  if (type === 'clock_went_back') timers.goBack((state.now = at), state.phase === 'queued' ? at : state.begun.at);
  else if (at > state.now) timers.goOn((state.now = at));
  for (let timer; (timer = timers.takeDue());) {
    const { execution, since } = timer;
    if (execution instanceof Call) awaitSlot(state, execution);
    if (execution instanceof Wait) execution.output = { data: execution.passed, wait_ms: state.now - since };
    if (execution instanceof Approval) execution.output = { decision: 'expired', payload: null, decided_by: null };
    touch(state, execution);
  }
}
