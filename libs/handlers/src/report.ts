import { describeThrown } from './messages.js';

const RETRY_AFTER_SECONDS_MAX = 365 * 24 * 3600;

export interface FailOptions {
  /** `false` makes this attempt the last. */
  retryable?: boolean;
  /** Replaces the pause before the next attempt. */
  retryAfterSeconds?: number;
  /** Says that the attempt may have taken effect all the same, as when a request got no answer. */
  unsure?: boolean;
}

export interface Failure {
  message: string;
  unsure?: true;
  retryable?: false;
  retry_after_seconds?: number;
}

/** `ctx.outcome` and `ctx.fail` return a report. Its private field keeps plain data from passing for one. */
export class Report {
  readonly #genuine = true;

  /** Unlike `instanceof`, this runs none of the value's own code. */
  static is(value: unknown): value is Report {
    return typeof value === 'object' && value !== null && #genuine in value;
  }

  constructor(
    readonly outcome: string,
    readonly output: unknown,
    readonly failure?: Failure,
  ) {}
}

/** A built-in handler throws this when it cannot tell whether it took effect. */
export class UnsureError extends Error {}

/** This error says that a handler was not called, because its parameters do not fit its schema. */
export class ParamsError extends Error {}

export function fail(message: string, output?: unknown, options?: FailOptions): Report {
  const failure: Failure = { message: message ? describeThrown(message) : 'The handler reported a failure.' };
  const seconds = options?.retryAfterSeconds;
  if (options?.unsure) failure.unsure = true;
  if (options?.retryable === false) failure.retryable = false;
  else if (typeof seconds === 'number' && !Number.isNaN(seconds)) {
    failure.retry_after_seconds = Math.min(Math.max(seconds, 0), RETRY_AFTER_SECONDS_MAX);
  }
  return new Report('failure', output, failure);
}

export function outcome(name: string, output?: unknown): Report {
  return name === 'failure' ? fail('', output) : new Report(String(name), output);
}
