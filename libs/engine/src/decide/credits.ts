import { priceOf, roundCredits } from '../fold/calls.js';
import type { Call } from '../state/execution-kinds.js';
import type { Decider } from './decider.js';

/** Halts the run if it is at its flow's limit, and says whether it did. */
export function haltsForCredits(decider: Decider): boolean {
  const { credits, plan, phase, start } = decider.state;
  const limit = start.max_credits ?? plan.max_credits;
  if (typeof limit !== 'number' || credits < limit || phase !== 'running') return false;
  decider.stop({ status: 'halted', reason: 'max_credits' }, true);
  return true;
}

/** Whether the call's next attempt may start. If not, the run has asked for credits or is halting. */
export function canPayFor(decider: Decider, call: Call): boolean {
  const { state } = decider;
  if (haltsForCredits(decider)) return false;
  if (!state.start.metered) return true;
  let wanted = state.credits - state.childCredits + priceOf(state, call);
  if (roundCredits(wanted) <= state.allowance) return true;

  if (state.wasGrantedLess) {
    decider.stop({ status: 'halted', reason: 'no_credits' }, true);
  } else if (state.requested === undefined) {
    // One request covers every call that has a slot waiting for it, and no more, so that nothing is hoarded.
    let slots = state.plan.max_parallelism - state.calling.size - state.awaitingTurn.size;
    for (let next = call.after; next && --slots > 0; next = next.after) wanted += priceOf(state, next);
    decider.emit({ type: 'credits_requested', allowance: roundCredits(wanted) });
  }
  return false;
}
