import type { Json } from '#libs/json';
import type { PlanNode } from '#libs/flow';
import type { Identity, Params, Redo, UndoCall, UndoParams } from '../events.js';
import type { Frame } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { timeOf } from '../views/time.js';

/** What an execution in a redone run takes from the one at the same place before. */
export interface Precedent {
  reuse?: { outcome: string; output: Json; made_by?: Identity; child?: string; undo?: UndoParams };
  idempotency_key?: string;
  /** A call under that key may have taken effect. */
  unsure?: true;
  /** Such a call saved this last. */
  checkpoint?: Json;
  /** This compensation ended unsure, and must succeed before the step is called as new. */
  undo_first?: UndoCall;
  /** A subflow that is not reused whole redoes its child in this way. */
  redo?: Redo;
}

/** A node that is about to run. */
export interface Question {
  state: RunState;
  frame: Frame;
  node: PlanNode;
  key: string;
  /** All of this must be the same for the earlier answer to stand. */
  asked: Json;
  /** Gives what the node would ask with the id and times of an earlier run, or undefined if evaluating that fails. */
  askAs: (identity: Identity) => Json | undefined;
}

export type Recall = (question: Question) => Precedent | undefined;

export function askedOfHandler(handler: string, { params, late }: Params): Json {
  return late ? [handler, params, late.scope] : [handler, params];
}

/** A duration that has passed is not waited for again, whatever it is now. Another time of day is. */
export function askedOfWait(until: number | undefined): Json {
  return until === undefined ? null : timeOf(until);
}

/** Picks the fields of an event that say what it redoes. */
export function redoOf({ retry_of, from, from_run, keep, undone, alike, by_vars }: Redo): Redo {
  return { retry_of, from, from_run, keep, undone, alike, by_vars };
}
