import type { EventOf } from '../events.js';
import { Approval, EventWait, Wait } from '../state/execution-kinds.js';
import type { Execution } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { begin, hold, noteWaiting, touch } from './executions.js';

export function waitStarted(state: RunState, event: EventOf<'wait_started'>): void {
  const wait = begin(state, event, Wait);
  wait.passed = event.data;
  state.timers.set(wait, state.now + event.wait_ms);
  hold(state, wait);
}

export function approvalRequested(state: RunState, event: EventOf<'approval_requested'>): void {
  const approval = begin(state, event, Approval);
  approval.prompt = event.prompt;
  ask(state, approval, approval.node.timeout_seconds);
}

export function approvalAnswered(state: RunState, { key, decision, payload, by }: EventOf<'approval_answered'>): void {
  state.execution(key, Approval).output = { decision, payload, decided_by: by };
}

export function eventWaitStarted(state: RunState, event: EventOf<'event_wait_started'>): void {
  const wait = begin(state, event, EventWait);
  wait.correlation = event.correlation;
  ask(state, wait, wait.node.timeout_seconds);
  wait.deadline = wait.due;
}

export function eventAwaited(state: RunState, { key }: EventOf<'event_awaited'>): void {
  const wait = state.execution(key, EventWait);
  wait.registered = true;
  touch(state, wait);
}

export function eventReceived(state: RunState, { key, data }: EventOf<'event_received'>): void {
  state.execution(key, EventWait).output = { data };
}

export function ask(state: RunState, execution: Execution, timeoutSeconds: number | undefined): void {
  if (timeoutSeconds !== undefined) state.timers.set(execution, state.now + Math.ceil(timeoutSeconds * 1000));
  state.asking.add(execution);
  noteWaiting(state, execution);
  hold(state, execution);
}
