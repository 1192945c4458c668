import type { HandlerCall } from './contract.js';
import type { FailOptions, HandlerContext } from './handler.js';
import { describeThrown } from './messages.js';

const RETRY_AFTER_SECONDS_MAX = 365 * 24 * 3600;

export interface Failure {
  message: string;
  unsure?: true;
  retryable?: false;
  retry_after_seconds?: number;
}

/** What `ctx.outcome` and `ctx.fail` give. No data can pass for one. */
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

/** Thrown by a built-in handler that cannot tell whether it took effect. */
export class UnsureError extends Error {}

function fail(message: string, output?: unknown, options?: FailOptions): Report {
  const failure: Failure = { message: message ? describeThrown(message) : 'The handler reported a failure.' };
  const seconds = options?.retryAfterSeconds;
  if (options?.unsure) failure.unsure = true;
  if (options?.retryable === false) failure.retryable = false;
  else if (typeof seconds === 'number' && !Number.isNaN(seconds)) {
    failure.retry_after_seconds = Math.min(Math.max(seconds, 0), RETRY_AFTER_SECONDS_MAX);
  }
  return new Report('failure', output, failure);
}

function outcome(name: string, output?: unknown): Report {
  return name === 'failure' ? fail('', output) : new Report(String(name), output);
}

interface Owner {
  signal(): AbortSignal;
  charge(credits: number): void;
}

/** Every member is the object's own and needs no `this`, so that it can be destructured or spread. */
export class Context implements HandlerContext {
  static readonly #signal: PropertyDescriptor = {
    enumerable: true,
    get(this: Context) {
      return this.#owner.signal();
    },
  };

  readonly #owner: Owner;
  readonly runId: string;
  readonly key: string;
  readonly attempt: number;
  readonly idempotencyKey: string;
  readonly undoes: string | undefined;
  readonly outcome = outcome;
  readonly fail = fail;
  readonly charge = (credits: number): void => this.#owner.charge(credits);
  declare readonly signal: AbortSignal;

  constructor(call: HandlerCall, owner: Owner) {
    this.#owner = owner;
    this.runId = call.runId;
    this.key = call.key;
    this.attempt = call.attempt;
    this.idempotencyKey = call.idempotencyKey;
    this.undoes = call.undoes;
    Object.defineProperty(this, 'signal', Context.#signal);
  }
}
