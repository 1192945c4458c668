import type { StepError } from '../attempt.js';
import { INTERRUPTIONS_ALONE_MAX, type Call } from '../state/execution-kinds.js';
import { cancelCall, failCall } from './attempts.js';
import type { Decider } from './decider.js';

/** An attempt that was in flight at this many unclean exits is suspected of causing them. */
export const INTERRUPTIONS_TO_SUSPECT = 2;

/** Follows a change of owner. An attempt that is left in flight is simply called again. */
export function judgeInterrupted(decider: Decider): void {
  for (const call of [...decider.state.calling]) {
    if (!call.interrupted || (call.lane.cancelled && call.role !== 'undo')) continue;
    // Steps on workers are kept apart by whoever hands them out, and a change of owner does not interrupt them.
    if (call.sought) continue;
    const error = interruptionError(call, 'The process');
    if (error) failCall(decider, call, error);
    else if (call.interruptions >= INTERRUPTIONS_TO_SUSPECT) decider.emit({ type: 'attempt_isolated', key: call.key });
  }
}

export function judgeLost(decider: Decider, call: Call): void {
  const error = call.cancelled ? undefined : interruptionError(call, 'The worker');
  if (error) failCall(decider, call, error);
  else startSuspect(decider, call);
}

export function startSuspect(decider: Decider, call: Call): void {
  if (call.cancelled) cancelCall(decider, call);
  else decider.emit({ type: 'attempt_started', key: call.key, attempt: call.attempt });
}

function interruptionError(
  { role, node, interruptions, interruptionsAlone }: Call,
  subject: string,
): StepError | undefined {
  const code = 'step_interrupted';
  if (role === 'step' && node.type === 'step' && node.on_interrupt === 'fail') {
    return { code, message: `${subject} ended while this step was in flight, so whether it took effect is unknown.` };
  }
  if (interruptionsAlone < INTERRUPTIONS_ALONE_MAX) return undefined;
  return { code, message: `${subject} died ${interruptions} times while this step was in flight.` };
}
