import type { StepNode } from '#libs/flow';
import type { EventOf } from '../events.js';
import type { StepUndo } from '../state/compensations.js';
import { Call, Fork, UndoLookup } from '../state/execution-kinds.js';
import { sizeOf } from '../state/sizes.js';
import { Frame, lanesRound, type Lane } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { enqueue } from './calls.js';
import { handOverSome, leaveStanding, oweForChildsSteps, takeUndo } from './compensations.js';
import { announce, closeLane, hold, openLane, release } from './executions.js';
import { carry, dropResults } from './held-bytes.js';
import { recordOwed, recordUndo } from './records.js';

export function undoStarted(state: RunState, event: EventOf<'undo_started'>): void {
  const lane = state.lane(event.lane);
  lane.frame.compensating = true;
  beginUndo(state, event.key, lane, takeUndo(state, lane.frame.owed.steps));
}

/** Starts the compensation that must succeed before a step that has just started may be called. */
export function undoFirst(state: RunState, step: Call): void {
  const { key, lane, node } = step;
  const { path, activation } = lane.frame;
  const action = step.undoFirst!;
  const place = { key, node: node as StepNode, path, within: activation?.key ?? null };
  const undo = { ...action, ...place, order: 0, bytes: 'params' in action.call ? sizeOf(action.call.params) : 0 };
  step.queue?.remove(step);
  beginUndo(state, `${key}:undo_first`, lane, undo).precedes = step;
}

function beginUndo(state: RunState, key: string, lane: Lane, undo: StepUndo): Call {
  const call = new Call(key, undo.node, lane);
  call.role = 'undo';
  call.undoes = undo;
  call.idempotencyKey = `${undo.idempotency_key}:undo`;
  if ('params' in undo.call) enqueue(state, call, undo.spec, undo.call);
  carry(state, call, undo.bytes);
  announce(state, call);
  hold(state, call);
  return call;
}

export function undoEnded(state: RunState, call: Call, succeeded: boolean): void {
  const { undoes, precedes, unsure } = call;
  if (succeeded) state.unsure.delete(undoes!.key);
  else state.uncompensated.push(undoes!.key);
  if (!precedes) {
    state.compensated ||= succeeded || unsure;
    return recordUndo(call, succeeded);
  }
  hold(state, precedes);
  if (!succeeded) return;
  precedes.undoFirst = undefined;
  state.queued.add(precedes);
}

export function undosRequested(state: RunState, event: EventOf<'undos_requested'>): void {
  const lane = state.lane(event.lane);
  lane.frame.compensating = true;
  const undo = takeUndo(state, lane.frame.owed.children);
  const lookup = new UndoLookup(event.key, undo.node as UndoLookup['node'], lane);
  lookup.undo = undo;
  hold(state, lookup);
}

export function undosRead(state: RunState, fact: EventOf<'undos_read'>): void {
  const lookup = state.execution(fact.key, UndoLookup);
  oweForChildsSteps(state, lookup.lane.frame, lookup.undo, fact);
  // The child was counted as one thing to undo, and its steps take its place.
  recordOwed(lookup, fact.undos.length + fact.unsure.length - 1);
  release(state, lookup);
}

export function laneDetached(state: RunState, event: EventOf<'lane_detached'>): void {
  const loser = state.lane(event.lane);
  const frame = detach(state, loser, event.to);
  for (const { fork } of lanesRound(loser)) if (fork instanceof Fork) fork.stragglers.push(frame);

  const execution = loser.current;
  loser.current = loser.lastOwed = undefined;
  if (!execution) return handOverSome(loser.frame, frame, new Set([event.key]));
  execution.lane = frame.lane;
  hold(state, execution);
}

export function losersDetached(state: RunState, event: EventOf<'losers_detached'>): void {
  const fork = state.execution(event.key, Fork);
  const frame = detach(state, fork.lane, event.to);
  handOverSome(fork.lane.frame, frame, fork.owedByLosers);
  // The last step to succeed is undone first, and a step that is still in flight is later than all of these.
  const ahead = fork.stragglers.filter(({ lane }) => state.lanes.has(lane.id));
  for (const { detached } of ahead) detached!.behind.push(frame);
  frame.detached!.ahead = ahead.length;
  if (ahead.length > 0) state.agenda.remove(frame.lane);
}

function detach(state: RunState, from: Lane, to: number): Frame {
  const { activation, index, vars } = from.frame;
  const frame = new Frame(to, activation, index, vars);
  frame.detached = { lane: from.id, from: from.frame, ahead: 0, behind: [] };
  frame.lane.cancelled = true;
  state.detachedLanes += 1;
  openLane(state, frame.lane, []);
  return frame;
}

export function laneClosed(state: RunState, event: EventOf<'lane_closed'>): void {
  const lane = state.lane(event.lane);
  leaveStanding(state, lane.frame);
  closeLane(state, lane);
  dropResults(state, lane.frame.steps);
  for (const next of lane.frame.detached!.behind) if (--next.detached!.ahead === 0) state.agenda.add(next.lane);
  if (--state.detachedLanes === 0 && !state.root.lane.current) state.agenda.add(state.root.lane);
}
