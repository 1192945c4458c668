import type { JsonObject } from '#libs/expression';
import type { LateParams } from './attempt.js';
import type { EventOf, WaitingEntry } from './events.js';
import { Call, EventWait, Subflow, type Execution } from './state/execution.js';
import type { RunState } from './state/run-state.js';

export interface CallEffect {
  type: 'call';
  key: string;
  /** The key that the handler is told: for a notice, that of the approval to answer. */
  shownKey: string;
  attempt: number;
  idempotencyKey: string;
  handler: string;
  params: JsonObject;
  late: LateParams | undefined;
  timeoutSeconds: number;
}

export interface ChildEffect {
  type: 'child';
  key: string;
  plan: string;
  started: EventOf<'subflow_started'>;
  cancel: boolean;
  pause: boolean;
  /** What the run has been told of the child so far. */
  idle: boolean;
  waiting: ReadonlyMap<string, WaitingEntry>;
}

export interface EventEffect {
  type: 'event';
  key: string;
  /** Unique to this wait, in every run. */
  waiter: string;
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
  /** The allowance that it is waiting to be granted. */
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
export type Effect = CallEffect | ChildEffect | EventEffect | AdmissionEffect | { type: 'none'; key: string };

export function hasEffects(execution: Execution): boolean {
  return execution instanceof Call || execution instanceof Subflow || execution instanceof EventWait;
}

export function effectOf(state: RunState, execution: Execution): Effect {
  const { key, lane } = execution;
  if (execution.ended) return { type: 'none', key };
  if (execution instanceof Call && execution.calling && !execution.cancelled) {
    const { attempt, params, late, spec } = execution;
    return {
      type: 'call',
      key,
      shownKey: execution.role === 'notice' ? lane.current!.key : key,
      attempt,
      idempotencyKey: state.idempotencyKey(execution),
      handler: spec.handler,
      params,
      late,
      timeoutSeconds: spec.timeout_seconds,
    };
  }
  if (execution instanceof Subflow) {
    const { node, started, idle, waiting } = execution;
    return {
      type: 'child',
      key,
      plan: node.flow,
      started,
      cancel: lane.cancelled,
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
      waiter: `${state.start.seed}:${key}`,
      event: node.event,
      correlation,
      deadline,
      withdraw,
    };
  }
  return { type: 'none', key };
}

export function admissionOf({ phase, requested }: RunState, grants: number): Effect {
  if (phase === 'ended') return { type: 'none', key: ADMISSION };
  const stage = phase === 'queued' ? 'entering' : phase === 'settling' ? 'leaving' : 'inside';
  return { type: 'admission', key: ADMISSION, stage, requested, grants };
}
