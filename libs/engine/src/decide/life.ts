import type { Ending, Fact, Stop } from '../events.js';
import type { RunState } from '../state/run-state.js';
import { fillSlots } from './attempts.js';
import type { Decider, Signal } from './decider.js';

/** What made the run's chart take a transition. */
type Cause = Fact | Signal;

/** Results that come together move on together, so a wide loop admits once for them all. The wait counts as a yield. */
export function awaitsMoreResults({ signal, state }: Decider, cause: Cause): boolean {
  return 'more' in cause && !signal && state.hasYielded;
}

/** The steps that started before a breakpoint are called. A pause that is asked for starts nothing at all. */
export function pause(decider: Decider, cause: Cause): void {
  const before = cause.type === 'breakpoint_reached' ? cause.before : undefined;
  if (before !== undefined) fillSlots(decider);
  decider.emit({
    type: 'run_paused',
    before,
    by_parent: cause.type === 'pause_requested' ? cause.by_parent : undefined,
  });
}

export function resume(decider: Decider, cause: Cause): void {
  decider.emit({ type: 'run_resumed', step: cause.type === 'resume_requested' ? cause.step : undefined });
}

/** Why the run stops. The first reason stands, and any fact that gives no reason of its own came past the deadline. */
export function stopOf({ stop, accepted }: RunState, cause: Cause): Stop {
  if (stop) return stop;
  switch (cause.type) {
    case 'must_stop':
      return cause.stop;
    case 'cancel_requested':
      return cause.halt ? { status: 'halted', reason: cause.halt } : { status: 'cancelled' };
    case 'run_refused': {
      const error = { code: cause.code, message: cause.message };
      // The caller of a queued run has its id, so the run must stay in sight.
      return accepted ? { status: 'failed', error: { ...error, node: null, key: null } } : { status: 'refused', error };
    }
    default:
      return { status: 'halted', reason: 'max_ms' };
  }
}

export function endingOf({ outcome, over, stop }: RunState, cause: Cause): Ending {
  if (cause.type === 'completed') return { status: 'completed', outcome, outputs: cause.outputs };
  return over?.ending ?? stop!;
}

export function endRun(decider: Decider, ending: Ending): void {
  const { uncompensated, unsure, root } = decider.state;
  const standing = ending.status === 'completed' ? unsure.size : (root.compensations?.keys.length ?? 0);
  const leavesSteps = uncompensated.length + standing > 0;
  decider.emit(leavesSteps ? { type: 'run_ended', ending, uncompensated: true } : { type: 'run_ended', ending });
}
