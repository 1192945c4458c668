import { codePoints, setKey, type Json } from '#libs/json';
import { parameterInputName, type StepNode } from '#libs/flow';
import type { CallSpec, EventOf, Params } from '../events.js';
import { pin } from '../scope.js';
import { Approval, Call } from '../state/execution-kinds.js';
import { branchOf } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { sizeOf } from '../state/sizes.js';
import { StepResult } from '../state/step-result.js';
import { ownSizeOfParams, type Read } from './borrowed.js';
import { begin, endWaitForTurn, hold, keepOpen, noteWaiting, show, touch } from './executions.js';
import { carry, dropResult, keepResult, keepResults } from './held-bytes.js';
import { charactersOf } from './pipeline.js';

export function stepStarted(state: RunState, event: EventOf<'step_started'>): void {
  const call = begin(state, event, Call);
  const { lane } = call;
  const node = call.node as StepNode;
  call.idempotencyKey = event.idempotency_key;
  call.unsure = event.unsure ?? false;
  call.undoFirst = event.undo_first;
  if (event.checkpoint !== undefined) keepCheckpoint(state, call, event.checkpoint);
  enqueue(state, call, node, event);
  carry(
    state,
    call,
    ownSizeOfParams(state, lane.frame, event, () => readsOf(state, node)),
  );
  if (node.until_join) {
    call.role = 'monitor';
    ((branchOf(lane)?.fork ?? lane.frame).monitors ??= []).push(call);
    keepOpen(state, call);
    lane.push(node.edges.success);
    state.agenda.add(lane);
    return;
  }
  if (node.compensate) call.saw = pin(state, lane.frame, state.program.params(node.compensate).references);
  keepResults(state, call.saw?.steps);
  if (state.pipeline) setKey(state.pipeline.billed, call.key, charactersOf(state.pipeline.payload));
  hold(state, call);
}

/** Lists what a step's parameters are made from. A pipeline's parameters are not templates. */
function readsOf({ program, pipeline }: RunState, node: StepNode): Read[] {
  if (pipeline) return [];
  return [
    ...program.params(node).references,
    ...node.open_params.map((name) => ({ root: 'inputs', path: [parameterInputName(node.id, name)] })),
    ...node.data_edges.map(({ from, output }) => ({ root: 'steps', path: [from, 'output', ...output] })),
  ];
}

export function noticeStarted(state: RunState, event: EventOf<'notice_started'>): void {
  const approval = state.execution(event.approval, Approval);
  const call = (approval.notice = new Call(event.key, approval.node, approval.lane));
  call.role = 'notice';
  const notify = approval.node.notify!;
  enqueue(state, call, notify, event);
  carry(
    state,
    call,
    ownSizeOfParams(state, call.lane.frame, event, () => state.program.params(notify).references),
  );
  keepOpen(state, call);
}

export function enqueue(state: RunState, call: Call, spec: CallSpec, { params, late, limit_key }: Params): void {
  call.spec = spec;
  call.params = params;
  call.late = late;
  call.limitKey = limit_key;
  awaitSlot(state, call);
}

export function awaitSlot(state: RunState, call: Call): void {
  call.queuedAt = state.now;
  state.queued.add(call);
}

export function attemptStarted(state: RunState, { key, attempt }: EventOf<'attempt_started'>): void {
  const call = state.execution(key, Call);
  // An attempt that runs again after a crash is not paid for again.
  if (attempt > call.attempt) charge(state, priceOf(state, call));
  if (call.role === 'step' && call.attempt === 0) state.lastStep = key;
  if (attempt > call.attempt) call.interrupted = false;
  if (call.queue === state.queued) call.queuedMs += Math.max(0, state.now - call.queuedAt);
  call.calledAt ??= state.now;
  call.attempt = attempt;
  call.repeats = false;
  call.begun = true;
  call.offeredAt = state.now;
  call.charged = 0;
  call.calling = true;
  call.queue?.remove(call);
  state.calling.add(call);
  touch(state, call);
}

export function attemptEnded(state: RunState, fact: EventOf<'attempt_ended'>): void {
  const call = state.execution(fact.key, Call);
  const { output = null, error, queued_ms = 0 } = fact;
  call.queuedMs += queued_ms;
  if (call.attempt === 1 && !call.interrupted) call.calledAt! += queued_ms;
  forgetInterruptions(call);
  if (fact.unsure || error?.code === 'step_timeout') call.unsure = true;
  if (error?.code === 'expression_error') {
    call.uncalled += 1;
    charge(state, -priceOf(state, call));
  }
  if (call.role !== 'monitor') {
    // A success ends the call at once, but a failure's output stays through the pause before the next attempt.
    if (error) carry(state, call, sizeOf(output) - sizeOf(call.output as Json));
    call.output = output;
  } else {
    // Each sample is new work, under a key of its own.
    keepCheckpoint(state, call, undefined);
    if (!error) takeSample(state, call, output);
  }
  leaveSlot(state, call);
}

export function checkpointSaved(state: RunState, { key, value }: EventOf<'checkpoint_saved'>): void {
  const call = state.execution(key, Call);
  keepCheckpoint(state, call, value);
  touch(state, call);
}

function keepCheckpoint(state: RunState, call: Call, value: Json | undefined): void {
  carry(state, call, sizeOf(value) - sizeOf(call.checkpoint));
  call.checkpoint = value;
}

function takeSample(state: RunState, monitor: Call, output: Json): void {
  dropResult(state, monitor.sample);
  monitor.output = output;
  monitor.sample = new StepResult(monitor.key, output, 'success', undefined, sizeOf(output));
  keepResult(state, monitor.sample);
  show(state, monitor.lane.frame, monitor.node.id, monitor.sample);
}

/** An attempt that has never been called is taken back, with its price. */
export function attemptQueued(state: RunState, { key, reason }: EventOf<'attempt_queued'>): void {
  const call = state.execution(key, Call);
  call.repeats = call.interrupted;
  if (!call.repeats) {
    call.attempt -= 1;
    if (call.attempt === 0) call.calledAt = undefined;
    charge(state, -priceOf(state, call));
  }
  call.queuedFor = reason;
  call.queuedAt = state.now;
  state.awaitingTurn.add(call);
  if (reason === 'worker') state.asking.add(call);
  noteWaiting(state, call);
  leaveSlot(state, call);
}

export function turnGranted(state: RunState, { key }: EventOf<'turn_granted'>): void {
  const call = state.execution(key, Call);
  endWaitForTurn(state, call);
  call.queuedAt = state.now;
  state.queued.addFirst(call);
  touch(state, call);
}

export function attemptDropped(state: RunState, { key }: EventOf<'attempt_dropped'>): void {
  leaveSlot(state, state.execution(key, Call));
}

export function runClaimed(state: RunState, { owner, on_workers }: EventOf<'run_claimed'>): void {
  for (const call of state.calling) {
    const { handler } = call.spec;
    if (on_workers?.includes(handler) && state.onWorkers?.includes(handler)) {
      call.sought ||= call.begun;
      call.begun = true;
      continue;
    }
    call.sought = false;
    call.charged = 0;
    // An owner that left without releasing the run did not exit cleanly.
    if (state.owner !== null) call.interruptions += 1;
    if (state.owner !== null && call.alone) call.interruptionsAlone += 1;
    call.interrupted ||= call.begun;
    call.unsure ||= call.interrupted;
    call.begun = true;
  }
  state.owner = owner;
  state.onWorkers = on_workers;
}

export function workerLost(state: RunState, { key, alone }: EventOf<'worker_lost'>): void {
  const call = state.execution(key, Call);
  call.interruptions += 1;
  if (alone) call.interruptionsAlone += 1;
  call.interrupted = call.unsure = true;
  leaveSlot(state, call);
}

export function creditsCharged(state: RunState, { key, credits }: EventOf<'credits_charged'>): void {
  const call = state.open.get(key);
  if (call instanceof Call) call.charged += credits;
  charge(state, credits);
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

export function isolationGranted(state: RunState, { key, alone }: EventOf<'isolation_granted'>): void {
  state.execution(key, Call).alone = alone;
}

export function callDelayed(state: RunState, event: EventOf<'retry_scheduled' | 'sample_scheduled'>): void {
  const call = state.execution(event.key, Call);
  leaveSlot(state, call);
  forgetInterruptions(call);
  state.timers.set(call, state.now + event.delay_ms);
}

function forgetInterruptions(call: Call): void {
  call.interruptions = call.interruptionsAlone = 0;
  call.alone = false;
}

function leaveSlot(state: RunState, call: Call): void {
  call.calling = call.sought = false;
  state.calling.delete(call);
  touch(state, call);
}

export function priceOf(state: RunState, call: Call): number {
  const price = state.program.declaration(call.spec.handler)?.price;
  if (!price) return 0;
  const { per_call = 0, per_character = 0 } = price;
  if (per_character === 0) return per_call;
  const characters = state.pipeline ? charactersOf(state.pipeline.payload) : codePoints(JSON.stringify(call.params));
  return per_call + per_character * characters;
}

export function charge(state: RunState, credits: number): void {
  if (credits !== 0) state.credits = roundCredits(state.credits + credits);
}

/** Credits are rounded so that ten charges of 0.1 reach a limit of 1. */
export function roundCredits(credits: number): number {
  return Math.round(credits * 1e9) / 1e9;
}
