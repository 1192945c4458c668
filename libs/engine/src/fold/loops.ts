import type { JsonObject } from '#libs/json';
import type { EventOf, Failure } from '../events.js';
import { Activation } from '../state/activation.js';
import { Frame } from '../state/tree.js';
import { placeOf } from '../state/place.js';
import type { RunState } from '../state/run-state.js';
import { sizeOf } from '../state/sizes.js';
import { ownSizeOf } from './borrowed.js';
import { handOver, leaveStanding } from './compensations.js';
import { begin, cancelLanes, closeLane, hold, openLane, show, touch } from './executions.js';
import { carry, dropResult, dropResults, keepResult, keepResults, setResult, writeVariables } from './held-bytes.js';

export function loopOpened(state: RunState, event: EventOf<'loop_opened'>): void {
  const activation = begin(state, event, Activation);
  const { node, lane } = activation;
  activation.place = placeOf(activation);
  activation.items = event.items ?? node.items;
  activation.count = activation.items?.length ?? event.count;
  if (activation.count === undefined) activation.latest = new Map();
  if (node.width > 1) activation.base = lane.frame.vars.branch();
  // Items that are written in the flow belong to the plan, which all its runs share.
  carry(
    state,
    activation,
    ownSizeOf(state, lane.frame, event.items, () => state.program.expression(node.items_expr!).references),
  );
  hold(state, activation);
}

export function iterationStarted(state: RunState, { key, index, lane }: EventOf<'iteration_started'>): void {
  const activation = state.execution(key, Activation);
  const vars = activation.base?.branch([]) ?? activation.lane.frame.vars;
  const frame = new Frame(lane, activation, index, vars);
  activation.phase = 'admitting';
  activation.started = index + 1;
  activation.open.set(index, frame);
  if (activation.node.collect !== undefined) activation.collected.push(undefined);
  if (activation.base) activation.buffers.push(undefined);
  state.openIterations += 1;
  openLane(state, frame.lane, activation.node.body);
  touch(state, activation);
}

export function iterationEnded(state: RunState, event: EventOf<'iteration_ended'>): void {
  const activation = state.execution(event.key, Activation);
  const { index } = event;
  const frame = activation.open.get(index)!;
  activation.open.delete(index);
  closeLane(state, frame.lane);
  state.openIterations -= 1;

  if (activation.latest) for (const [id, result] of frame.steps) setResult(state, activation.latest, id, result);
  if (event.status === 'failed') leaveStanding(state, frame);
  else handOver(frame, activation.lane.frame);
  if (event.status === 'failed') keepFailure(state, activation, index, event.error);
  else if (event.status !== 'cancelled') keepSuccess(state, activation, frame);
  if (event.status === 'returned' && event.value !== undefined) {
    activation.collected[index] = event.value;
    carry(state, activation, sizeOf(event.value));
  }
  if (event.status === 'broke' || event.status === 'cancelled') activation.cutShort.set(index, event.status);
  if (event.status === 'broke')
    keepBreak(state, activation, { index, tokens: frame.lane.stack.at(-1), steps: frame.steps });
  dropResults(state, frame.steps);
  // A sequential iteration has the variables of the frame round it, whose buffer is not its own.
  if (activation.base) state.countedBytes -= frame.vars.bufferedBytes;
  touch(state, activation);
}

function keepSuccess(state: RunState, activation: Activation, { index, steps, vars }: Frame): void {
  for (const [id, result] of steps) {
    const old = activation.kept.get(id);
    if (old && old.index > index) continue;
    keepResult(state, result);
    dropResult(state, old?.result);
    activation.kept.set(id, { index, result });
  }
  if (activation.base && vars.buffer!.length > 0) {
    activation.buffers[index] = vars.buffer;
    carry(state, activation, vars.bufferedBytes);
  }
}

function keepFailure(state: RunState, activation: Activation, index: number, error: Failure): void {
  activation.failed.push(index);
  if (index < (activation.lowestFailure?.index ?? Infinity)) activation.lowestFailure = { index, error };
  if (activation.node.on_failure === 'break') keepBreak(state, activation, { index });
  if (!activation.node.keeps_errors) return;
  const entry = { index, node: error.node, code: error.code, message: error.message };
  activation.errors.push(activation.items ? { ...entry, item: activation.items[index]! } : entry);
  carry(state, activation, sizeOf(entry));
}

function keepBreak(state: RunState, activation: Activation, broke: NonNullable<Activation['broke']>): void {
  if (activation.broke && activation.broke.index < broke.index) return;
  keepResults(state, broke.steps);
  dropResults(state, activation.broke?.steps);
  activation.broke = broke;
}

export function loopDelayed(state: RunState, { key }: { key: string }): void {
  const activation = state.execution(key, Activation);
  activation.phase = 'delaying';
  state.timers.set(activation, state.now + Math.ceil(activation.node.delay_seconds * 1000));
  touch(state, activation);
}

export function loopDraining(state: RunState, { key, reason, error }: EventOf<'loop_draining'>): void {
  const activation = state.execution(key, Activation);
  activation.phase = 'draining';
  activation.reason = reason;
  activation.error = error;
  touch(state, activation);
}

export function loopCancelling(state: RunState, { key }: { key: string }): void {
  const activation = state.execution(key, Activation);
  activation.phase = 'cancelling';
  cancelLanes(
    state,
    [...activation.open.values()].map((frame) => frame.lane),
  );
  touch(state, activation);
}

export function loopClosed(state: RunState, { key, merged }: EventOf<'loop_closed'>): void {
  const activation = state.execution(key, Activation);
  if (!activation.lane.cancelled) passBarrier(state, activation, merged);
  for (const { result } of activation.kept.values()) dropResult(state, result);
  dropResults(state, activation.latest);
  dropResults(state, activation.broke?.steps);
}

/** At the barrier, what the iterations did becomes visible to the frame that owns them. */
function passBarrier(state: RunState, activation: Activation, merged: boolean): void {
  const { lane, broke } = activation;
  if (merged) for (const buffer of activation.buffers) if (buffer) writeVariables(state, lane.frame.vars, buffer);
  for (const [id, { result }] of activation.kept) show(state, lane.frame, id, result);
  for (const [id, result] of broke?.steps ?? []) show(state, lane.frame, id, result);
  if (broke?.tokens) lane.stack.push(broke.tokens);
  activation.output = outputOf(activation);
}

function outputOf({ started, exitReason, collected, errors, count }: Activation): JsonObject {
  const output = {
    iterations: started,
    exit_reason: exitReason,
    results: collected.filter((value) => value !== undefined),
    errors: errors.sort((a, b) => a.index - b.index),
  };
  return count === undefined ? output : { ...output, count, is_empty: count === 0 };
}
