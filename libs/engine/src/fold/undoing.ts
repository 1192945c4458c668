import type { EventOf } from '../events.js';
import { Call, UndoLookup } from '../state/execution-kinds.js';
import { Frame } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { enqueue } from './calls.js';
import { handOverOne, leaveStanding, oweForChildsSteps, takeUndo } from './compensations.js';
import { announce, closeLane, hold, openLane, release } from './executions.js';
import { carry, dropResults } from './held-bytes.js';

export function undoStarted(state: RunState, event: EventOf<'undo_started'>): void {
  const lane = state.lane(event.lane);
  lane.frame.compensating = true;
  const undo = takeUndo(state, lane.frame.owed.steps);
  const call = new Call(event.key, undo.node, lane);
  call.role = 'undo';
  call.undoes = undo;
  call.idempotencyKey = `${undo.idempotency_key}:undo`;
  if ('params' in undo.call) enqueue(state, call, undo.spec, undo.call);
  carry(state, call, undo.bytes);
  announce(state, call);
  hold(state, call);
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
  release(state, lookup);
}

export function laneDetached(state: RunState, event: EventOf<'lane_detached'>): void {
  const loser = state.lane(event.lane);
  const { activation, index, vars } = loser.frame;
  const frame = new Frame(event.to, activation, index, vars);
  frame.detachedFrom = loser.id;
  frame.lane.cancelled = true;
  state.detachedLanes += 1;
  openLane(state, frame.lane, []);

  const execution = loser.current;
  loser.current = loser.lastOwed = undefined;
  if (!execution) return handOverOne(loser.frame, frame, event.key);
  execution.lane = frame.lane;
  hold(state, execution);
}

export function laneClosed(state: RunState, event: EventOf<'lane_closed'>): void {
  const lane = state.lane(event.lane);
  leaveStanding(state, lane.frame);
  closeLane(state, lane);
  dropResults(state, lane.frame.steps);
  if (--state.detachedLanes === 0 && !state.root.lane.current) state.agenda.add(state.root.lane);
}
