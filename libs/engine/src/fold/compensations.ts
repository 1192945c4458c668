import type { SubflowNode } from '#libs/flow';
import type { Conclusion, EventOf, Remedy } from '../events.js';
import { Compensations, type Undo } from '../state/compensations.js';
import { Call } from '../state/execution-kinds.js';
import type { Execution, Frame } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';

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
  if (undo) {
    const idempotency_key = call?.idempotencyKey ?? undo.idempotency_key ?? state.idempotencyKey(execution);
    owe(state, execution, { spec: node.compensate, call: undo, idempotency_key });
  } else if ((error || cancelled) && (call?.unsure || call?.mustFinish)) {
    lane.frame.owed.unsure.push(key);
    lane.lastOwed = key;
  }
}

export function oweForChild(state: RunState, execution: Execution, child: string): void {
  if (state.program.reach((execution.node as SubflowNode).flow).compensates) owe(state, execution, { child });
}

function owe(state: RunState, { key, node, lane, reused }: Execution, remedy: Remedy): void {
  const { frame } = lane;
  const within = frame.activation?.key ?? null;
  frame.owed.add({ ...remedy, key, node: node as Undo['node'], path: frame.path, within, order: state.undosOwed++ });
  if (!reused) lane.lastOwed = key;
}

/** A child's compensations take the place that the child had among its frame's, which was the first. */
export function oweForChildsSteps(state: RunState, frame: Frame, child: Undo, read: EventOf<'undos_read'>): void {
  const { node, path, within } = child;
  for (const undo of read.undos)
    frame.owed.add({ ...undo, key: `${child.key}/${undo.key}`, node, path, within, order: state.undosOwed++ });
  for (const key of read.unsure) frame.owed.unsure.push(`${child.key}/${key}`);
}

export function handOver(from: Frame, to: Frame): void {
  if (from.compensations) to.owed.inherit(from.compensations);
}

/** Moves what one execution left. */
export function handOverOne(from: Frame, to: Frame, key: string): void {
  const all = from.owed;
  to.owed.inherit(all, (other) => other === key);
  from.compensations = new Compensations();
  from.compensations.inherit(all, (other) => other !== key);
}

/** For a frame that has stopped short and undone all that it will. */
export function leaveStanding(state: RunState, frame: Frame): void {
  for (const key of frame.compensations?.keys ?? []) state.uncompensated.push(key);
  frame.compensations = undefined;
}
