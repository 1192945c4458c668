import type { AttemptResult, CallEffect } from '#libs/engine';
import type { Json } from '#libs/json';

type WorkerFields = 'sought' | 'offeredAt' | 'charged' | 'interruptions' | 'interruptionsAlone';

/** What a call needs in order to run on a worker, and to be found there by the run's next owner. */
export interface WorkerCall extends Pick<CallEffect, WorkerFields> {
  /** Every owner of the run gives the call this id. */
  id: string;
  /** This is the run's revision, by which a later owner wins the call from an earlier one. */
  revision: number;
  /** The call is no longer to be given to a worker, if none has it yet. */
  withdrawn: AbortSignal | undefined;
  onTaken(): void;
  /** One of these may be called in place of `done`. A call that is returned has not run. */
  onLost(alone: boolean): void;
  onReturned(isServed: boolean): void;
}

/** The runtime asks for one attempt with this. The `params` belong to the run, so the handler gets a copy. */
export interface HandlerCall extends Omit<CallEffect, 'type' | 'shownKey' | 'stage' | WorkerFields> {
  runId: string;
  /** This names the attempt's span, if the run is traced. */
  traceparent?: string;
  /** Only a call that goes to a worker has this. */
  onWorker?: WorkerCall;
  /** This signal aborts the handler's own signal, but leaves the attempt to end by itself or time out. */
  interrupt?: AbortSignal;
  /** Gives the secrets that the run and its relatives have read by now, each with the time of its first reading. */
  secretsRead?: () => Iterable<[name: string, since: number]>;
  /** Receives each `ctx.charge` at once, so that the charge counts even if the attempt never ends. */
  onCharge(credits: number): void;
  /** Receives each `ctx.checkpoint`, masked, and calls `stored` once that value or a later one is durable. */
  onCheckpoint?(value: Json, stored: () => void): void;
  /** The `emit` handler leaves its events here. */
  mailboxes?: { emit(event: { event: string; correlation: string; data?: Json; id: string }): Promise<unknown> };
  /** Receives each `ctx.progress`, masked. */
  onProgress?(data: Json): void;
}

/** The operator limits what `secret()`, `env()` and `file()` may read. */
export interface Access {
  /** `EDDY_SECRET_NAME` and the allowed names are looked up here. */
  environment: Readonly<Record<string, string | undefined>>;
  allowEnv: readonly string[];
  allowRead: readonly string[];
}

/**
 * Starts an attempt, and gives a function that cancels it. Unless the attempt is cancelled, `done` is called exactly
 * once, and never synchronously. A worker keeps a result until that function is called, so call it once the result is stored.
 */
export type StartAttempt = (call: HandlerCall, done: (result: AttemptResult) => void) => CancelAttempt;

/** With `leave`, a call on a worker goes on there, for the run's next owner. */
export type CancelAttempt = (leave?: boolean) => void;
