import { Activation } from '../state/activation.js';
import type { Conclusion } from '../events.js';
import { NodeRecord, type ExecutionStatus, type UndoCount } from '../state/node-record.js';
import type { StepResult } from '../state/step-result.js';
import type { Execution, Frame } from '../state/tree.js';

/** No revision is as high as this. */
const TIER = 2 ** 40;

interface Ended {
  status: ExecutionStatus;
  result: StepResult;
  edge: Conclusion['edge'];
  /** Whether no edge took the execution's error. */
  isFatal: boolean;
}

/** Notes how an execution ended in its frame and in the frames round it, so that nothing is lost when an iteration closes. */
export function recordEnd(execution: Execution, { status, result, edge, isFatal }: Ended): void {
  const { node, lane, revision } = execution;
  const { outcome, error } = result;
  // A node that the compiler added is told of only if it skips its entry, or if it fails, which counts as the entry's failure.
  if (node.added_for !== undefined && !error && outcome !== 'else') return;
  const id = error ? (node.added_for ?? node.id) : node.id;
  const own = lane.frame.origin;
  // The first failure outranks work that was cancelled with its whole iteration, and that outranks the latest.
  const isCutShort = status === 'cancelled' && own.lane.cancelled;
  const rank = isFatal ? 3 * TIER - revision : isCutShort ? TIER + revision : revision;
  for (let frame: Frame | undefined = own; frame; frame = frame.outer) {
    const record = recordIn(frame, id);
    if (frame !== own) {
      if (outcome !== null && !(record.outcomes ??= []).includes(outcome)) record.outcomes.push(outcome);
      if (rank < record.rank) continue;
      record.rank = rank;
    }
    record.key = execution.key;
    record.status = status;
    record.outcome = outcome;
    record.error = error;
    record.edge = edge;
    record.iterated = execution instanceof Activation ? execution.iterated : undefined;
  }
}

/** Notes that an execution has left so many more things to undo. */
export function recordOwed(execution: Execution, more: number): void {
  for (const undos of undoCountsOf(execution)) undos.owed += more;
}

export function recordUndo(compensation: Execution, succeeded: boolean): void {
  for (const undos of undoCountsOf(compensation)) {
    if (undos.failed === 0) undos.key = compensation.key;
    if (succeeded) undos.undone += 1;
    else undos.failed += 1;
  }
}

function undoCountsOf({ node, lane }: Execution): UndoCount[] {
  const counts: UndoCount[] = [];
  for (let frame: Frame | undefined = lane.frame.origin; frame; frame = frame.outer)
    counts.push((recordIn(frame, node.id).undos ??= { owed: 0, undone: 0, failed: 0, key: null }));
  return counts;
}

function recordIn(frame: Frame, id: string): NodeRecord {
  let record = (frame.records ??= new Map<string, NodeRecord>()).get(id);
  if (!record) frame.records.set(id, (record = new NodeRecord()));
  return record;
}
