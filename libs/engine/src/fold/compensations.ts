import type { SubflowNode } from '#libs/flow';
import type { Conclusion, EventOf, UndoAction } from '../events.js';
import { Compensations, type Undo, type Undos } from '../state/compensations.js';
import { Call, Fork } from '../state/execution-kinds.js';
import { lanesRound, type Execution, type Frame } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { ownSizeOfParams, type Read } from './borrowed.js';
import { recordOwed } from './records.js';

/** Notes in its frame what a step that has ended leaves to be undone. */
export function oweForStep(
  state: RunState,
  execution: Execution,
  { undo, error }: Conclusion,
  cancelled = false,
): void {
  const { node, lane, key } = execution;
  if (node.type !== 'step' || !node.compensate) return;
  const call = execution instanceof Call ? execution : undefined;
  const isUnsure = (error !== undefined || cancelled) && (call?.unsure || call?.mustFinish);
  if (isUnsure) state.unsure.add(key);
  if (undo) {
    const idempotency_key = call?.idempotencyKey ?? undo.idempotency_key ?? state.idempotencyKey(execution);
    owe(state, execution, { spec: node.compensate, call: undo, idempotency_key });
  } else if (isUnsure) {
    lane.frame.owed.unsure.push(key);
    lane.lastOwed = key;
    recordOwed(execution, 1);
  }
}

export function oweForChild(state: RunState, execution: Execution, child: string): void {
  if (state.program.reach((execution.node as SubflowNode).flow).compensates) owe(state, execution, { child });
}

function owe(state: RunState, execution: Execution, action: UndoAction): void {
  const { key, node, lane, reused } = execution;
  const { frame } = lane;
  const within = frame.activation?.key ?? null;
  // A compensation outlives its iteration and its step's result, so it can borrow only what the root frame holds.
  const reads = (): Read[] =>
    frame !== state.root && node.type === 'step' ? state.program.params(node.compensate!).references : [];
  const bytes = key.length + sizeOfAction(state, frame, action, reads);
  addUndo(state, frame, {
    ...action,
    key,
    node: node as Undo['node'],
    path: frame.path,
    within,
    order: state.undosOwed++,
    bytes,
  });
  recordOwed(execution, 1);
  if (!reused) lane.lastOwed = key;
  for (const { id, fork } of lanesRound(lane)) {
    if (!(fork instanceof Fork) || !state.program.isRace(fork.node)) continue;
    if (!fork.owing.has(id)) fork.owing.set(id, []);
    fork.owing.get(id)!.push(key);
  }
}

function sizeOfAction(state: RunState, frame: Frame, action: UndoAction, reads: () => Read[]): number {
  if ('child' in action) return action.child.length;
  const { call, idempotency_key } = action;
  return (
    idempotency_key.length +
    ('error' in call ? call.error.message.length : ownSizeOfParams(state, state.root, call, reads, frame))
  );
}

/** A child's compensations take the place that the child had among its frame's, which was the first. */
export function oweForChildsSteps(state: RunState, frame: Frame, child: Undo, read: EventOf<'undos_read'>): void {
  const { node, path, within } = child;
  for (const undo of read.undos) {
    const key = `${child.key}/${undo.key}`;
    const bytes = key.length + sizeOfAction(state, frame, undo, () => []);
    addUndo(state, frame, { ...undo, key, node, path, within, order: state.undosOwed++, bytes });
  }
  for (const key of read.unsure) frame.owed.unsure.push(`${child.key}/${key}`);
}

function addUndo(state: RunState, frame: Frame, undo: Undo): void {
  frame.owed.add(undo);
  state.countedBytes += undo.bytes;
}

/** Takes the latest of a frame's compensations of one kind, to carry it out. */
export function takeUndo<Kind extends Undo>(state: RunState, undos: Undos<Kind>): Kind {
  const undo = undos.pop()!;
  state.countedBytes -= undo.bytes;
  return undo;
}

export function handOver(from: Frame, to: Frame): void {
  if (from.compensations) to.owed.inherit(from.compensations);
}

/** Moves what the executions with these keys left. */
export function handOverSome(from: Frame, to: Frame, keys: ReadonlySet<string>): void {
  const all = from.owed;
  to.owed.inherit(all, (key) => keys.has(key));
  from.compensations = new Compensations();
  from.compensations.inherit(all, (key) => !keys.has(key));
}

/** Lists as uncompensated what a frame still owes, once it has stopped short and undone all that it will. */
export function leaveStanding(state: RunState, frame: Frame): void {
  for (const key of frame.compensations?.keys ?? []) state.uncompensated.push(key);
  for (const undo of frame.compensations?.undos ?? []) state.countedBytes -= undo.bytes;
  frame.compensations = undefined;
}
