import { getKey, setKey } from '#libs/expression';
import type { PlanCall, StepNode } from '#libs/flow';
import type { EventOf, Params } from '../events.js';
import { pin } from '../scope.js';
import { Approval, Call } from '../state/execution.js';
import { branchOf } from '../state/frame.js';
import { codePoints, measure } from '../state/measure.js';
import type { RunState } from '../state/run-state.js';
import { StepResult } from '../state/step-result.js';
import { announce, begin, hold, keepOpen, show, touch } from './executions.js';
import { charactersOf } from './pipeline.js';

export function stepStarted(state: RunState, event: EventOf<'step_started'>): void {
  const call = begin(state, event, Call);
  const { lane } = call;
  const node = call.node as StepNode;
  call.idempotencyKey = event.idempotency_key;
  enqueue(state, call, node, event);
  if (node.until_join) {
    call.role = 'monitor';
    ((branchOf(lane)?.fork ?? lane.frame).monitors ??= []).push(call);
    keepOpen(state, call);
    lane.push(node.edges.success);
    state.agenda.add(lane);
    return;
  }
  if (node.compensate) call.saw = pin(state, lane.frame, state.program.params(node.compensate).references);
  if (state.pipeline) setKey(state.pipeline.billed, call.key, charactersOf(state.pipeline.payload));
  hold(state, call);
}

export function noticeStarted(state: RunState, event: EventOf<'notice_started'>): void {
  const approval = state.execution(event.approval, Approval);
  const call = (approval.notice = new Call(event.key, approval.node, approval.lane));
  call.role = 'notice';
  enqueue(state, call, approval.node.notify!, event);
  keepOpen(state, call);
}

export function undoStarted(state: RunState, event: EventOf<'undo_started'>): void {
  const lane = state.lane(event.lane);
  const { frame } = lane;
  frame.compensating = true;
  const undo = frame.undos!.pop()!;
  const call = new Call(event.key, undo.node, lane);
  call.role = 'undo';
  call.undoes = undo;
  call.idempotencyKey = `${undo.idempotencyKey}:undo`;
  if ('params' in undo.call) enqueue(state, call, undo.node.compensate!, undo.call);
  announce(state, call);
  hold(state, call);
}

function enqueue(state: RunState, call: Call, spec: PlanCall, { params, late }: Params): void {
  call.spec = spec;
  call.params = params;
  call.late = late;
  state.queued.add(call);
}

export function attemptStarted(state: RunState, { key, attempt }: EventOf<'attempt_started'>): void {
  const call = state.execution(key, Call);
  // An attempt that runs again after a crash is not paid for again.
  if (attempt > call.attempt) charge(state, priceOf(state, call));
  if (call.role === 'step' && call.attempt === 0) state.lastStep = key;
  if (attempt > call.attempt) call.interrupted = false;
  call.attempt = attempt;
  call.begun = true;
  call.calling = true;
  call.line?.remove(call);
  state.calling.add(call);
  touch(state, call);
}

export function attemptEnded(state: RunState, fact: EventOf<'attempt_ended'>): void {
  const call = state.execution(fact.key, Call);
  const { output = null, error } = fact;
  call.interruptions = 0;
  if (error?.code === 'expression_error') {
    call.uncalled += 1;
    charge(state, -priceOf(state, call));
  }
  if (call.role !== 'monitor' || !error) call.output = output;
  if (call.role === 'monitor' && !error) {
    call.sample = new StepResult(call.key, output, 'success', undefined, measure(output));
    show(state, call.lane.frame, call.node.id, call.sample);
  }
  leaveSlot(state, call);
}

export function runClaimed(state: RunState, { owner }: EventOf<'run_claimed'>): void {
  for (const call of state.calling) {
    // An owner that left without releasing the run did not exit cleanly.
    if (state.owner !== null) call.interruptions += 1;
    call.interrupted ||= call.begun;
    call.begun = true;
  }
  state.owner = owner;
}

export function runReleased(state: RunState, { uncalled = [] }: EventOf<'run_released'>): void {
  for (const key of uncalled) state.execution(key, Call).begun = false;
  state.owner = null;
}

export function attemptIsolated(state: RunState, { key }: EventOf<'attempt_isolated'>): void {
  const call = state.execution(key, Call);
  leaveSlot(state, call);
  state.suspects.add(call);
}

export function callDelayed(state: RunState, event: EventOf<'retry_scheduled' | 'sample_scheduled'>): void {
  const call = state.execution(event.key, Call);
  leaveSlot(state, call);
  call.interruptions = 0;
  state.timers.set(call, state.now + event.delay_ms);
}

function leaveSlot(state: RunState, call: Call): void {
  call.calling = false;
  state.calling.delete(call);
  touch(state, call);
}

export function priceOf(state: RunState, call: Call): number {
  const price = getKey(state.plan.handlers, call.spec.handler)?.price;
  if (!price) return 0;
  const { per_call = 0, per_character = 0 } = price;
  if (per_character === 0) return per_call;
  const characters = state.pipeline ? charactersOf(state.pipeline.payload) : codePoints(JSON.stringify(call.params));
  return per_call + per_character * characters;
}

export function charge(state: RunState, credits: number): void {
  if (credits !== 0) state.credits = roundCredits(state.credits + credits);
}

/** So that ten charges of 0.1 reach a limit of 1. */
export function roundCredits(credits: number): number {
  return Math.round(credits * 1e9) / 1e9;
}
