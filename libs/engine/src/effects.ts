import type { PlanLimit } from '#libs/flow';
import type { Json, JsonObject } from '#libs/json';
import type { LateParams } from './attempt.js';
import type { Command, EventOf, WaitingEntry } from './events.js';
import { Call, EventWait, INTERRUPTIONS_ALONE_MAX, Subflow, UndoLookup } from './state/execution-kinds.js';
import type { Execution } from './state/tree.js';
import type { RunState } from './state/run-state.js';

export interface CallEffect {
  type: 'call';
  key: string;
  /** The handler is told this key. A notice is told the key of the approval to answer. */
  shownKey: string;
  attempt: number;
  idempotencyKey: string;
  /** A compensation has the idempotency key of its step here. */
  undoes?: string;
  handler: string;
  params: JsonObject;
  late: LateParams | undefined;
  timeoutSeconds: number;
  /** Its key has been rendered. */
  limit?: PlanLimit;
  /** This is the latest value that the execution has given to `ctx.checkpoint`. */
  checkpoint?: Json;
  /**
   * Only a step that is never abandoned in flight has a stage. Once its lane is cancelled it is `finishing`, or
   * `aborting` if its signal is to fire. Either way it is awaited if it has been called, and dropped if it has not.
   */
  stage?: 'running' | 'finishing' | 'aborting';
  /** A step that goes to a worker needs these too. They are as in `Call`. */
  sought: boolean;
  offeredAt: number;
  charged: number;
  interruptions: number;
  interruptionsAlone: number;
}

/** A call's wait for a turn under its limit and its process's ceiling. */
export interface QueueEffect extends Pick<CallEffect, 'key' | 'handler' | 'limit'> {
  type: 'queue';
  /** The call waits for a worker that has its handler, and only after that for a turn. */
  needsWorker: boolean;
}

/** A suspect's wait for its turn to run alone. */
export interface IsolationEffect {
  type: 'isolation';
  key: string;
  /** How often the process died while the suspect was in flight. */
  interruptions: number;
  /** How often the process died while this was the only suspect in flight. */
  crashes: number;
  /** The suspect's execution started at this time. */
  since: number;
}

/** A reading of the compensations that a completed child holds. */
export interface UndosEffect {
  type: 'undos';
  key: string;
  child: string;
}

export interface ChildEffect {
  type: 'child';
  key: string;
  plan: string;
  started: EventOf<'subflow_started'>;
  /** What the child's seed is made from. */
  idempotencyKey: string;
  cancel: Extract<Command, { type: 'cancel_requested' }> | undefined;
  pause: boolean;
  /** What the run has been told of the child so far. */
  idle: boolean;
  waiting: ReadonlyMap<string, WaitingEntry>;
}

export interface EventEffect {
  type: 'event';
  key: string;
  /** No other wait in any run has this name. */
  waiter: string;
  /** The revision at which the wait began. A mailbox reads the run from there to learn whether the wait is over. */
  since: number;
  event: string;
  correlation: string;
  deadline: number | undefined;
  /** An expired wait still takes an event that came in time. A cancelled one gives it back. */
  withdraw: 'expired' | 'cancelled' | undefined;
}

/** The run's own dealings with its gates and its organisation's balance. */
export interface AdmissionEffect {
  type: 'admission';
  key: typeof ADMISSION;
  stage: 'entering' | 'inside' | 'leaving';
  /** The run is waiting to be granted this allowance. */
  requested: number | undefined;
  /** How many grants the actor has taken, which tells a request from an earlier one for the same allowance. */
  grants: number;
}

/** No execution can have this key. */
export const ADMISSION = ':admission';

/**
 * What should now be going on outside the engine for one execution. It follows from the state alone, so carrying on
 * after a crash is no different from carrying on after an append.
 */
export type Effect =
  | CallEffect
  | QueueEffect
  | IsolationEffect
  | ChildEffect
  | UndosEffect
  | EventEffect
  | AdmissionEffect
  /** `convicted` says that the execution was given up because it kept killing the process. */
  | { type: 'none'; key: string; convicted?: boolean };

export function hasEffects(execution: Execution): boolean {
  return (
    execution instanceof Call ||
    execution instanceof Subflow ||
    execution instanceof EventWait ||
    execution instanceof UndoLookup
  );
}

export function effectOf(state: RunState, execution: Execution): Effect {
  const { key, lane } = execution;
  if (execution instanceof Call) return effectOfCall(state, execution);
  if (execution.ended) return { type: 'none', key };
  if (execution instanceof UndoLookup) return { type: 'undos', key, child: execution.undo.child };
  if (execution instanceof Subflow) {
    const { node, started, idle, waiting } = execution;
    return {
      type: 'child',
      key,
      plan: node.flow,
      started,
      idempotencyKey: state.idempotencyKey(execution),
      cancel: lane.cancelled ? cancelOf(state) : undefined,
      pause: state.phase === 'paused' && !state.pause?.before,
      idle,
      waiting,
    };
  }
  if (execution instanceof EventWait) {
    const { node, correlation, deadline, overdue } = execution;
    const withdraw = lane.cancelled ? 'cancelled' : overdue ? 'expired' : undefined;
    return {
      type: 'event',
      key,
      since: execution.revision,
      waiter: `${state.start.seed}:${key}`,
      event: node.event,
      correlation,
      deadline,
      withdraw,
    };
  }
  return { type: 'none', key };
}

function effectOfCall(state: RunState, call: Call): Effect {
  const { key, lane, attempt, params, late, spec, interruptionsAlone: crashes } = call;
  if (call.ended) return { type: 'none', key, convicted: crashes >= INTERRUPTIONS_ALONE_MAX };
  if (call.queue === state.suspects)
    return { type: 'isolation', key, interruptions: call.interruptions, crashes, since: call.since };
  const limit = spec.limit && { ...spec.limit, key: call.limitKey! };
  if (call.queuedFor && !call.cancelled)
    return { type: 'queue', key, handler: spec.handler, limit, needsWorker: call.queuedFor === 'worker' };
  if (!call.calling || call.cancelled) return { type: 'none', key };
  const stage = !lane.cancelled ? 'running' : state.aborted ? 'aborting' : 'finishing';
  return {
    type: 'call',
    key,
    shownKey: call.role === 'notice' ? lane.current!.key : key,
    attempt,
    idempotencyKey: call.idempotencyKey ?? state.idempotencyKey(call),
    undoes: call.undoes?.idempotency_key,
    handler: spec.handler,
    params,
    late,
    timeoutSeconds: spec.timeout_seconds,
    limit,
    checkpoint: call.checkpoint,
    stage: call.mustFinish ? stage : undefined,
    sought: call.sought,
    offeredAt: call.offeredAt,
    charged: call.charged,
    interruptions: call.interruptions,
    interruptionsAlone: crashes,
  };
}

/** A child is stopped in the way that its parent is. */
function cancelOf({ stop, isUndone, aborted, phase }: RunState): ChildEffect['cancel'] {
  const halt = phase === 'unwinding' && stop?.status === 'halted' && !isUndone ? stop.reason : undefined;
  return { type: 'cancel_requested', gently: aborted ? undefined : true, halt };
}

export function admissionOf({ phase, requested }: RunState, grants: number): Effect {
  if (phase === 'ended') return { type: 'none', key: ADMISSION };
  const stage = phase === 'queued' ? 'entering' : phase === 'settling' ? 'leaving' : 'inside';
  return { type: 'admission', key: ADMISSION, stage, requested, grants };
}
