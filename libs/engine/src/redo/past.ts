import type { Json, JsonObject } from '#libs/json';
import type { PlanNode } from '#libs/flow';
import type { Identity, Moment, Redo, UndoCall, UndoParams } from '../events.js';
import { Approval, Call, EventWait, Subflow, Wait } from '../state/execution-kinds.js';
import type { Execution } from '../state/tree.js';
import type { ExecutionStatus } from '../state/node-record.js';
import type { RunState } from '../state/run-state.js';
import type { StepResult } from '../state/step-result.js';
import type { Trail } from './origins.js';
import { askedOfHandler, askedOfWait } from './precedent.js';

/** What is kept of an earlier run once it has been read. */
export type Source = Pick<RunState, 'start' | 'program'> & { identity: Identity; vars: JsonObject };

/** The latest execution at one place. */
export interface Past {
  node: PlanNode;
  source: Source;
  asked: Json;
  /** The execution asked at this moment. */
  moment: Moment;
  /** `key` and `order` are those of the last run that came here. `order` counts starts through all the runs read. */
  key: string;
  order: number;
  /**
   * What is `void` is done again as new: it was compensated, or is to be redone. An event or approval is `withdrawn`
   * when what followed from it was undone.
   */
  status: 'succeeded' | 'unfinished' | 'void' | 'withdrawn';
  result?: { outcome: string; output: Json };
  idempotencyKey?: string;
  unsure?: true;
  checkpoint?: Json;
  /** A success gave its compensation these parameters. */
  undo?: UndoParams;
  /** This compensation of the step ended unsure. */
  undoFirst?: UndoCall;
  /** The last run that came here had this `trail` then. */
  trail?: Trail;
  /** A subflow's child is to be redone in this way. */
  redo?: Redo;
}

/** Gives nothing for the kinds of execution that always run again. */
export function pastOf(
  state: RunState,
  source: Source,
  execution: Execution,
  { order, moment }: Pick<Past, 'order' | 'moment'>,
  status: ExecutionStatus,
  result: StepResult,
): Past | undefined {
  const asked = askedOf(execution);
  if (asked === undefined) return undefined;
  const { node, key } = execution;
  const past: Past = {
    node,
    source,
    asked,
    moment,
    key,
    order,
    status: 'unfinished',
    result: undefined,
    idempotencyKey: undefined,
  };
  // A rejection or an expiry is no answer to keep, even when an edge took it.
  if (status === 'succeeded' && (!isAnswer(past) || result.outcome === 'approved' || result.outcome === 'received')) {
    past.status = 'succeeded';
    past.result = { outcome: result.outcome!, output: result.output };
  }
  if (execution instanceof Subflow) {
    past.redo = { retry_of: execution.started.child };
    // Reusing such a child whole would neither settle its steps nor list them again.
    if (execution.leftStanding) past.status = 'unfinished';
  }
  if (execution instanceof Call) {
    past.idempotencyKey = execution.idempotencyKey ?? state.idempotencyKey(execution);
    if (execution.unsure || execution.mustFinish) past.unsure = true;
    past.undoFirst = execution.undoFirst;
    if (!past.result) past.checkpoint = execution.checkpoint;
  }
  return past;
}

export function isAnswer({ node }: Past): boolean {
  return node.type === 'approval' || node.type === 'wait_event';
}

/** Whether the execution is a subflow in which someone may have given an answer. */
export function mayHoldAnswers({ node, source }: Past): boolean {
  return node.type === 'subflow' && source.program.reach(node.flow).asks;
}

/** Splits `pay/ask` into the key of an execution and the key within its child. */
export function splitKey(key: string): [own: string, below: string | undefined] {
  const slash = key.indexOf('/');
  return slash < 0 ? [key, undefined] : [key.slice(0, slash), key.slice(slash + 1)];
}

/** Gives what an execution asked for, in the form that the decider asks in. */
function askedOf(execution: Execution): Json | undefined {
  if (execution instanceof Call)
    return execution.role === 'step' ? askedOfHandler(execution.spec.handler, execution) : undefined;
  if (execution instanceof Subflow) return execution.wasMade ? execution.started.inputs : undefined;
  if (execution instanceof Approval) return execution.prompt;
  if (execution instanceof EventWait) return [execution.node.event, execution.correlation];
  return execution instanceof Wait ? askedOfWait(execution.until) : undefined;
}
