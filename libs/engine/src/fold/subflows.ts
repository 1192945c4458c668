import type { EventOf } from '../events.js';
import { Subflow } from '../state/execution-kinds.js';
import type { RunState } from '../state/run-state.js';
import { sizeOfWaiting } from '../state/sizes.js';
import { ownSizeOfRendered } from './borrowed.js';
import { charge } from './calls.js';
import { oweForChild } from './compensations.js';
import { begin, touch } from './executions.js';
import { carry } from './held-bytes.js';
import { ask } from './waits.js';

export function subflowStarted(state: RunState, event: EventOf<'subflow_started'>): void {
  const subflow = begin(state, event, Subflow);
  subflow.started = event;
  carry(state, subflow, ownSizeOfRendered(state, subflow, event.inputs, subflow.node.params));
  subflow.mayCompensate = state.program.reach(subflow.node.flow).compensates;
  ask(state, subflow, undefined);
}

export function childReported(state: RunState, fact: EventOf<'child_reported'>): void {
  const subflow = chargeFor(state, fact);
  subflow.idle = fact.idle;
  for (const key of fact.removed) {
    carry(state, subflow, -sizeOfWaiting(subflow.waiting.get(key)));
    subflow.waiting.delete(key);
    state.waitingChanges?.add(`${subflow.key}/${key}`);
  }
  for (const entry of fact.added) {
    carry(state, subflow, sizeOfWaiting(entry) - sizeOfWaiting(subflow.waiting.get(entry.key)));
    subflow.waiting.set(entry.key, entry);
    state.waitingChanges?.add(`${subflow.key}/${entry.key}`);
  }
  touch(state, subflow);
}

export function childEnded(state: RunState, fact: EventOf<'child_ended'>): void {
  const subflow = chargeFor(state, fact);
  for (const key of fact.uncompensated ?? []) state.uncompensated.push(`${subflow.key}/${key}`);
  for (const key of fact.unsure ?? []) state.unsure.add(`${subflow.key}/${key}`);
  subflow.leftStanding = (fact.uncompensated ?? fact.unsure) !== undefined;
  if (fact.compensated && subflow.mayCompensate) state.compensated = subflow.compensated = true;
  subflow.wasMade = fact.ending.status !== 'refused';
  if (fact.ending.status !== 'completed') return;
  subflow.output = fact.ending.outputs;
  oweForChild(state, subflow, subflow.started.child);
}

/** `credits` is all that the child has spent so far. */
function chargeFor(state: RunState, { key, credits }: { key: string; credits: number }): Subflow {
  const subflow = state.execution(key, Subflow);
  charge(state, credits - subflow.credits);
  state.childCredits += credits - subflow.credits;
  subflow.credits = credits;
  return subflow;
}
