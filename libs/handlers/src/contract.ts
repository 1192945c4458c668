import type { AttemptResult, CallEffect } from '#libs/engine';

/** One attempt, as the runtime asks for it. Its `params` are the run's own, so the handler gets a copy. */
export interface HandlerCall extends Omit<CallEffect, 'type' | 'shownKey' | 'stage'> {
  runId: string;
  /** Fires the handler's own signal, and leaves the attempt to end by itself or time out. */
  interrupt?: AbortSignal;
  /** The secrets that the run and its relatives have read by now, each with the time of its first reading. */
  secretsRead?: () => Iterable<[name: string, since: number]>;
  /** Told of each `ctx.charge` at once, so that it counts even if the attempt never ends. */
  onCharge(credits: number): void;
}

/** What the operator lets `secret()`, `env()` and `file()` read. */
export interface Access {
  /** Where `EDDY_SECRET_NAME` and allowed names are looked up. */
  environment: Readonly<Record<string, string | undefined>>;
  allowEnv: readonly string[];
  allowRead: readonly string[];
}

/** Calls `done` exactly once, never before it has returned, unless the function that it gives is called first. */
export type StartAttempt = (call: HandlerCall, done: (result: AttemptResult) => void) => () => void;
