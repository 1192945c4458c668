import type { Json, JsonObject } from '#libs/json';
import type { PlanCall } from '#libs/flow';
import type { AttemptResult, LateParams, StepError } from './attempt.js';

/** The format of every event below, and of the plans that they refer to. */
export const EVENT_VERSION = 2;

/** The limits are pinned when a run starts, so that a replay yields and refuses where the run did. */
export interface RunLimits {
  /** After this many decisions on one fact, or this many bytes of values in them, the engine yields. */
  turn_events: number;
  turn_bytes: number;
  /** The engine also yields once the decisions' expressions have taken this many operations. */
  turn_operations: number;
  open_iterations: number;
  bytes_held: number;
}

/** An error on its way up through frames. `node` and `key` stay the innermost. */
export interface Failure extends StepError {
  node: string | null;
  key: string | null;
  failed_iterations?: number[];
}

export type HaltReason = 'stop_if' | 'max_steps' | 'max_ms' | 'max_iterations' | 'max_credits' | 'no_credits';

/** Why a run stops short of completing. */
export type Stop =
  | { status: 'failed'; error: Failure }
  | { status: 'halted'; reason: HaltReason }
  | { status: 'cancelled' }
  /** A gate turned the run away, so to its caller the run never existed. */
  | { status: 'refused'; error: StepError };

export type Ending = Stop | { status: 'completed'; outcome: string; outputs: JsonObject };

export type WaitingEntry = { key: string; node: string } & (
  | { prompt: string; deadline?: string; approvers?: string[] }
  | { event: string; correlation: string }
  | { handler: string }
);

/** What a run must pass before it begins, in this order, and leave when it is over. */
export interface Gates {
  /** So many credits are set aside from the organisation's balance. */
  reserve?: number;
  key?: { value: string; limit: number; on_limit: 'queue' | 'skip' };
  /** The run counts against the organisation's limit on active runs. */
  active?: true;
}

/** What a run reads once, when it begins. */
export interface Readings {
  vars: JsonObject;
  previous?: JsonObject;
}

/** What a retry, or a child of one, may take from the run before it. Keys are that run's, and `/` reaches into a child. */
export interface Redo {
  retry_of?: string;
  /** Nothing is reused from this key on. With null, nothing is reused at all. */
  from?: string | null;
  /** `from` is a key in this run, when that is further back than `retry_of`. */
  from_run?: string;
  /** These events and approvals are reused although a step after them was undone. */
  keep?: string[];
  /**
   * A frame above `retry_of` was undone. That undid these `steps`, and `later` says that it undid a later one too. The
   * compensations in `unsure` did not succeed, and may have taken effect.
   */
  undone?: { steps: string[]; later: boolean; unsure?: Record<string, UndoCall> };
  /** These inputs differ from those of `retry_of` only through the id or the times of a run. */
  alike?: string[];
  /** These inputs differ through the shared variables too. */
  by_vars?: string[];
}

/** The parts of a scope in which a retry differs from an earlier run, whatever its flow does. */
export type Identity = {
  id: string;
  started_at: number;
  scheduled_at: number;
  inputs?: JsonObject;
  /** Each shared variable that has changed has its old value here, or none if it was not set. */
  vars?: Record<string, Json[]>;
  moment?: Moment;
};

/** The `run.now` of one execution, and that of each node before it that may have kept a value made from the time. */
export type Moment = { now: number; nodes: Record<string, number> };

/** When each secret was first read, by name. A value that a secret has had since then may come back in a result. */
export type SecretsRead = Record<string, number>;

/** The owner gives the steps of these handlers to workers, on which they go on when the owner has gone. */
export interface OnWorkers {
  on_workers?: string[];
}

export interface RunStarted extends Readings, Redo, OnWorkers {
  type: 'run_started';
  id: string;
  flow: string;
  /** `bundle` is the hash of the pinned bundle, and `plan` names the plan in it that this run follows. */
  bundle: string;
  plan: string;
  /** The seed makes idempotency keys differ between runs with one id. A root's is random, and a child's is derived. */
  seed: string;
  /** A run that repeats another's work takes its idempotency keys from this, in place of its own seed. */
  key_seed?: string;
  /** The run's idempotency keys follow the order in which its steps start, and not the steps' places. */
  keyed_by_order?: true;
  owner: string;
  inputs: JsonObject;
  limits: RunLimits;
  /** A run on a server has its flow's version. */
  version?: number;
  started_by?: 'library' | 'command' | 'server';
  /** The command that started it keeps its flags here, to suggest them later. */
  flags?: JsonObject;
  /** The request becomes the start node's output. */
  request?: JsonObject;
  /** These are all of the run's labels: its flow's, and those that it was given or inherited. */
  labels?: Record<string, string>;
  /** If the run is traced, this names the span under which its attempts and children go. */
  traceparent?: string;
  scheduled_at?: number;
  breakpoints?: string[];
  /** This flow is to be started if the run fails or halts. A run that was started so names the failed one in `failure_of`. */
  on_failure?: string;
  failure_of?: string;
  gates?: Gates;
  /** The flow's template for `max_credits` gave this. */
  max_credits?: number;
  /** Whether the run's credits are drawn from a balance. */
  metered?: true;
  /** A retry does not reuse these events and approvals, because a step after them was undone. */
  waits_again?: string[];
  /** Names the run's first ancestor by parents and retries, or the run itself. Retries claim their places there. */
  lineage?: string;
  parent?: { id: string; key: string; depth: number };
  /** The run's parent, or the run that it retries, had read these secrets. */
  secrets?: SecretsRead;
}

export type Command =
  /** Only a parent asks for more: `gently` fires no signal of a step with `compensate`, and `halt` also undoes nothing. */
  | { type: 'cancel_requested'; gently?: true; halt?: HaltReason }
  | { type: 'pause_requested'; by_parent?: true }
  /** With `step`, the run pauses again after starting one execution. */
  | { type: 'resume_requested'; step?: true }
  /** These take the place of all the run's breakpoints. */
  | { type: 'breakpoints_set'; breakpoints: string[] }
  /** Something that the effect with this key waits for has happened in another stream. */
  | { type: 'run_poked'; effect: string }
  | {
      type: 'approval_answered';
      key: string;
      decision: 'approved' | 'rejected';
      payload: Json;
      /** The payload of a rejection may lack what its schema requires. */
      partial?: boolean;
      by: string;
      on_behalf_of?: string;
    };

/** A released run that needs no owner until a command comes, or until `due` if it has one. */
type Sleep = { due?: number };

/** A compensation's parameters, or why they could not be evaluated. */
export type UndoParams = Params | { error: StepError };

/** How to call a handler, apart from its parameters. */
export type CallSpec = Omit<PlanCall, 'params'>;

export type UndoCall = { spec: CallSpec; call: UndoParams; idempotency_key: string };

/** What undoes one execution: a call, or the compensations that a completed child holds. */
export type UndoAction = UndoCall | { child: string };

/** An attempt waits for its `limit`, for room under one of its process's ceilings, or for a worker with its handler. */
export type QueueReason = 'limit' | 'handlers' | 'http' | 'worker';

/** What happened outside the engine, before it is given its time. */
export type News =
  | RunStarted
  | ({ type: 'run_claimed'; owner: string } & OnWorkers)
  /** `uncalled` are the keys of attempts that were stored as started, but whose handlers were never called. */
  | { type: 'run_released'; uncalled?: string[]; sleep?: Sleep }
  | { type: 'run_queued' | 'run_settled' }
  | ({ type: 'run_admitted'; allowance?: number } & Readings)
  | ({ type: 'run_refused' } & StepError)
  /** How many credits of its own the run may now have spent, in answer to the request for `requested`. */
  | { type: 'credits_granted'; allowance: number; requested: number }
  | { type: 'run_continued' }
  | { type: 'timer_fired' }
  /** This is the only fact that takes the run's time back. */
  | { type: 'clock_went_back' }
  /** `draw`, from 0 up to 1, comes with an error and sets the jitter. `more` says that another result is to hand. */
  | ({ type: 'attempt_ended'; key: string; attempt: number; draw?: number; more?: true } & AttemptResult)
  /** The attempt's lane was cancelled, and no handler is at work on it. */
  | { type: 'attempt_dropped'; key: string; attempt: number }
  /** The worker that had the attempt was lost. `alone` says that it had no other suspect. */
  | { type: 'worker_lost'; key: string; attempt: number; alone?: true }
  /** The attempt's handler has not been called, and may not be until `turn_granted`. The attempt then starts anew. */
  | { type: 'attempt_queued'; key: string; attempt: number; reason: QueueReason }
  | { type: 'turn_granted'; key: string }
  /** An isolated attempt may run: `alone`, or beside the other suspects once the cause of the crashes is known. */
  | { type: 'isolation_granted'; key: string; alone: boolean }
  | { type: 'checkpoint_saved'; key: string; attempt: number; value: Json }
  | { type: 'credits_charged'; key: string; credits: number }
  | { type: 'event_awaited'; key: string }
  | { type: 'event_received'; key: string; data: Json }
  | { type: 'event_withdrawn'; key: string }
  | { type: 'child_reported'; key: string; idle: boolean; added: WaitingEntry[]; removed: string[]; credits: number }
  /** `compensated` says that the child has undone a step, or may have. One that completed lists its `unsure` steps. */
  | {
      type: 'child_ended';
      key: string;
      ending: Ending;
      credits: number;
      uncompensated?: string[];
      unsure?: string[];
      compensated?: true;
      secrets?: SecretsRead;
    }
  /** What a completed child has to undo, in the order in which it was done, and the keys of its unsure steps. */
  | { type: 'undos_read'; key: string; undos: ({ key: string } & UndoAction)[]; unsure: string[] }
  /** `inbox` is the revision in the run's inbox that this answers. */
  | (Command & { inbox?: number })
  | ({ type: 'command_refused'; inbox: number } & StepError);

/** `at` is in milliseconds since 1970. Only facts have it. */
export type Fact = News & { at: number };

export type Write = [name: string, value: Json];

export interface Params {
  params: JsonObject;
  late?: LateParams;
  /** This is the key of the call's `limit`, rendered. */
  limit_key?: string;
}

/** How a node's execution ended. An `error` that no edge takes fails the execution's lane. */
export interface Conclusion {
  outcome?: string;
  error?: StepError | Failure;
  /** The compensation's parameters are evaluated now, while what the step saw is still at hand. */
  undo?: UndoParams & { idempotency_key?: string };
  /** A pipeline's step took the edge with this index in `next`. */
  edge?: number | 'sequential';
}

export type ExitReason = 'condition' | 'exhausted' | 'break' | 'max_iterations';

type IterationEnd =
  { status: 'returned'; value?: Json } | { status: 'failed'; error: Failure } | { status: 'broke' | 'cancelled' };

/** A result taken from an earlier run. `made_by` is that run, if the step's compensation reads it; `child` is a subflow's. */
export type Reuse = { reused?: true; made_by?: Identity; child?: string };

/** A decision that starts an execution takes the next token of its lane. */
type Start<Type extends string> = { type: Type; lane: number; key: string };

export type Decision =
  /** The execution ended as it started. */
  | (Start<'node_ran'> & Conclusion & { output?: Json; writes?: Write[] } & Reuse)
  /**
   * A retry gives a step the key that it had before with its last `checkpoint`, and says whether a call under that key left
   * it `unsure`. Or it has to `undo_first` what an earlier run did, since that run's compensation ended unsure.
   */
  | (Start<'step_started'> &
      Params & { idempotency_key?: string; unsure?: true; checkpoint?: Json; undo_first?: UndoCall })
  | (Start<'wait_started'> & { wait_ms: number; until?: number; data: Json })
  | (Start<'approval_requested'> & { prompt: string })
  | (Start<'event_wait_started'> & { correlation: string })
  | (Start<'subflow_started'> & { child: string; inputs: JsonObject } & Redo)
  | Start<'fork_opened'>
  | (Start<'loop_opened'> & { items?: Json[]; count?: number })
  | ({ type: 'node_ended'; key: string; cancelled?: true } & Conclusion)
  | { type: 'token_ended'; lane: number; target: string; how: 'ended' | 'returned' | 'arrived' | 'dropped' }
  | { type: 'lane_failed'; lane: number; error: Failure }
  | { type: 'attempt_started'; key: string; attempt: number }
  | { type: 'attempt_isolated'; key: string }
  | { type: 'retry_scheduled' | 'sample_scheduled'; key: string; delay_ms: number }
  | ({ type: 'notice_started'; key: string; approval: string } & Params)
  | { type: 'notice_failed'; approval: string; error: StepError }
  | { type: 'undo_started'; lane: number; key: string }
  | { type: 'undos_requested'; lane: number; key: string }
  /** The execution `key` of a lane that lost a race moves to the new lane `to`, which undoes it and then closes. */
  | { type: 'lane_detached'; lane: number; key: string; to: number }
  /** What the losers of the race `key` had done before they lost moves to the new lane `to` in the same way. */
  | { type: 'losers_detached'; key: string; to: number }
  | { type: 'lane_closed'; lane: number }
  /** The root frame has no token left, and waits for the detached lanes. */
  | { type: 'run_lingering' }
  | { type: 'branch_settled'; lane: number }
  /** `winner` is the lane that arrived first at a join of any. */
  | { type: 'fork_cancelling'; key: string; winner?: number }
  | { type: 'fork_closed'; key: string }
  | { type: 'iteration_started'; key: string; index: number; lane: number }
  | ({ type: 'iteration_ended'; key: string; index: number } & IterationEnd)
  | { type: 'loop_delayed' | 'loop_cancelling'; key: string }
  | { type: 'loop_draining'; key: string; reason?: ExitReason; error?: StepError }
  /** `merged` is false when the barrier refused the iterations' writes. */
  | { type: 'loop_closed'; key: string; merged: boolean }
  | { type: 'run_draining' | 'run_unwinding'; stop: Stop }
  /** `run_waiting` says that only approvals and outside events are left, and `run_woken` that this has ceased. */
  | { type: 'run_waiting' | 'run_woken' }
  /** `before` is the node that a breakpoint or a step has stopped at. */
  | { type: 'run_paused'; before?: string; by_parent?: true }
  | { type: 'run_resumed'; step?: true }
  | { type: 'credits_requested'; allowance: number }
  /** A run with gates is settling until it has left them, and one that failed until its `on_failure` has been started. */
  /** On `run_ended`, `uncompensated` tells lists of runs that the run has left steps standing. */
  | { type: 'run_settling' | 'run_ended'; ending: Ending; uncompensated?: true };

export type RunEvent = Fact | Decision;

/** The events of one type, or of several that share a shape. */
export type EventOf<Type extends RunEvent['type']> = RunEvent & { type: Type };

export function isFact(event: RunEvent): event is Fact {
  return 'at' in event;
}
