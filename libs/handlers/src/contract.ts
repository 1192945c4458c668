import type { AttemptResult, LateParams } from '#libs/engine';
import type { JsonObject } from '#libs/expression';

/** One attempt, as the runtime asks for it. */
export interface HandlerCall {
  runId: string;
  key: string;
  attempt: number;
  idempotencyKey: string;
  handler: string;
  /** Shared with the run's state, so never changed and never handed to the handler itself. */
  params: JsonObject;
  late: LateParams | undefined;
  timeoutSeconds: number;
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
