import type { EventOf } from '../events.js';
import { Approval, EventWait, Wait, type Call } from '../state/execution-kinds.js';
import type { Execution } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { sizeOf } from '../state/sizes.js';
import { ownSizeOfRendered } from './borrowed.js';
import { begin, hold, noteWaiting, touch } from './executions.js';
import { carry } from './held-bytes.js';

export function waitStarted(state: RunState, event: EventOf<'wait_started'>): void {
  const wait = begin(state, event, Wait);
  wait.passed = event.data;
  wait.until = event.until;
  carry(state, wait, ownSizeOfRendered(state, wait, event.data, wait.node.data));
  state.timers.set(wait, state.now + event.wait_ms);
  hold(state, wait);
}

export function approvalRequested(state: RunState, event: EventOf<'approval_requested'>): void {
  const approval = begin(state, event, Approval);
  approval.prompt = event.prompt;
  carry(state, approval, ownSizeOfRendered(state, approval, event.prompt, approval.node.prompt));
  ask(state, approval, approval.node.timeout_seconds);
}

/** An approval may wait for long, so it lets go of its notice's parameters. */
export function noticeEnded({ lane }: Call): void {
  (lane.current as Approval).notice = undefined;
}

export function approvalAnswered(state: RunState, event: EventOf<'approval_answered'>): void {
  const { key, decision, payload, by, on_behalf_of } = event;
  const output = { decision, payload, decided_by: by };
  state.execution(key, Approval).output = on_behalf_of === undefined ? output : { ...output, on_behalf_of };
}

export function eventWaitStarted(state: RunState, event: EventOf<'event_wait_started'>): void {
  const wait = begin(state, event, EventWait);
  wait.correlation = event.correlation;
  carry(state, wait, sizeOf(event.correlation));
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
