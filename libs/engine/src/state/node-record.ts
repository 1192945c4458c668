import type { StepError } from '../attempt.js';
import type { Conclusion } from '../events.js';

export type ExecutionStatus = 'succeeded' | 'failed' | 'cancelled';

/** How far a loop got. `total` is unknown for `while` and `until`. */
export interface Iterated {
  started: number;
  failed: number;
  total: number | null;
}

/** Counts the compensations of a node's executions. */
export interface UndoCount {
  /** So many would have to succeed for all that the node did to be undone. */
  owed: number;
  undone: number;
  failed: number;
  /** The first compensation that failed has this key, or else the latest to end. */
  key: string | null;
}

/**
 * What one node did in a frame and in the iterations beneath it, as one execution that stands for them all. No decision
 * reads it: `steps` holds what an expression may read, which leaves out cancelled work and failed iterations.
 */
export class NodeRecord {
  key = '';
  status: ExecutionStatus = 'succeeded';
  outcome: string | null = null;
  error: StepError | undefined = undefined;
  edge: Conclusion['edge'] = undefined;
  iterated: Iterated | undefined = undefined;
  /** Of the executions in the iterations beneath, the one with the highest rank stands for the rest. */
  rank = 0;
  /** The executions in those iterations took these outcomes. */
  outcomes: string[] | undefined = undefined;
  undos: UndoCount | undefined = undefined;
}
