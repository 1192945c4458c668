import { measure, type Json, type JsonObject } from '#libs/json';
import type { EventOf, Failure } from '../events.js';
import { Activation } from '../state/activation.js';
import { Frame } from '../state/tree.js';
import { placeOf } from '../state/place.js';
import type { RunState } from '../state/run-state.js';
import { handOver, leaveStanding } from './compensations.js';
import { begin, cancelLanes, closeLane, hold, openLane, show, touch } from './executions.js';

/** What a list costs for each item, when the items themselves are held by something else. */
const POINTER_BYTES = 8;

export function loopOpened(state: RunState, event: EventOf<'loop_opened'>): void {
  const activation = begin(state, event, Activation);
  const { node, lane } = activation;
  activation.place = placeOf(activation);
  activation.items = event.items ?? node.items;
  activation.count = activation.items?.length ?? event.count;
  if (activation.count === undefined) activation.latest = new Map();
  if (node.width > 1) activation.base = lane.frame.vars.branch();
  state.bytesHeld += itemBytes(activation);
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
  state.bytesHeld -= frame.bytes;

  if (activation.latest) for (const [id, result] of frame.steps) activation.latest.set(id, result);
  if (event.status === 'failed') leaveStanding(state, frame);
  else handOver(frame, activation.lane.frame);
  if (event.status === 'failed') keepFailure(state, activation, index, event.error);
  else if (event.status !== 'cancelled') keepSuccess(state, activation, frame);
  if (event.status === 'returned' && event.value !== undefined) {
    activation.collected[index] = event.value;
    retain(state, activation, event.value);
  }
  if (event.status === 'broke' || event.status === 'cancelled') activation.cutShort.set(index, event.status);
  if (event.status === 'broke') keepBreak(activation, { index, tokens: frame.lane.stack.at(-1), steps: frame.steps });
  touch(state, activation);
}

function keepSuccess(state: RunState, activation: Activation, { index, steps, vars }: Frame): void {
  for (const [id, result] of steps) {
    if (index > (activation.kept.get(id)?.index ?? -1)) activation.kept.set(id, { index, result });
  }
  if (activation.base && vars.buffer!.length > 0) {
    activation.buffers[index] = vars.buffer;
    retain(state, activation, vars.buffer!);
  }
}

function keepFailure(state: RunState, activation: Activation, index: number, error: Failure): void {
  activation.failed.push(index);
  if (index < (activation.lowestFailure?.index ?? Infinity)) activation.lowestFailure = { index, error };
  if (activation.node.on_failure === 'break') keepBreak(activation, { index });
  if (!activation.node.keeps_errors) return;
  const entry = { index, node: error.node, code: error.code, message: error.message };
  activation.errors.push(activation.items ? { ...entry, item: activation.items[index]! } : entry);
  retain(state, activation, entry);
}

function keepBreak(activation: Activation, broke: NonNullable<Activation['broke']>): void {
  if (broke.index < (activation.broke?.index ?? Infinity)) activation.broke = broke;
}

function retain(state: RunState, activation: Activation, value: Json): void {
  const bytes = measure(value);
  activation.bytes += bytes;
  state.bytesHeld += bytes;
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

/** The barrier: what the iterations did becomes visible to the frame that owns them. */
export function loopClosed(state: RunState, { key, merged }: EventOf<'loop_closed'>): void {
  const activation = state.execution(key, Activation);
  const { lane, broke } = activation;
  state.bytesHeld -= activation.bytes + itemBytes(activation);
  if (lane.cancelled) return;

  if (merged) for (const buffer of activation.buffers) for (const write of buffer ?? []) lane.frame.vars.write(write);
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

function itemBytes({ items }: Activation): number {
  return (items?.length ?? 0) * POINTER_BYTES;
}
