import type { Json, JsonObject, JsonPath } from '#libs/json';

export interface StepError {
  code: string;
  message: string;
}

/**
 * Parameters that use `secret()`, `env()` or `file()`, which are rendered just before the handler runs so that what
 * they read is never stored. Until then each stands in `params` as its template.
 */
export interface LateParams {
  templates: { path: JsonPath; url?: true }[];
  /** This holds as much of the step's scope as the templates read. */
  scope: JsonObject;
  missing: 'error' | 'empty';
}

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

/** One call of `ctx.log`. `at` is in milliseconds since 1970. */
export type LogLine = { at: number; level: LogLevel; message: string; data?: Json };

/** How one call to a handler ended. Fields at their default are left out, since this is stored for every step. */
export interface AttemptResult {
  /** There is no output when the handler threw or timed out. */
  output?: Json;
  /** The handler chose this among the outcomes that it declares. */
  outcome?: string;
  /** The code is `step_error`, `step_timeout` or `step_failed`, or `expression_error` if no handler was called. */
  error?: StepError;
  /** The attempt failed in a way that leaves open whether it took effect. A timeout always does. */
  unsure?: true;
  /** Masking has changed data in the output or the error, and has marked it. */
  masked?: true;
  retryable?: false;
  retry_after_seconds?: number;
  /** The handler was called this long after the attempt was stored as started. */
  queued_ms?: number;
  /** These are the last lines that the attempt logged, and the number of lines before them. */
  logs?: LogLine[];
  logs_dropped?: number;
}
