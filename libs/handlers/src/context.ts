import type { HandlerCall } from './contract.js';
import type { HandlerContext } from './handler.js';
import { fail, outcome } from './report.js';

interface AttemptControls {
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

  readonly #owner: AttemptControls;
  readonly runId: string;
  readonly key: string;
  readonly attempt: number;
  readonly idempotencyKey: string;
  readonly undoes: string | undefined;
  readonly outcome = outcome;
  readonly fail = fail;
  readonly charge = (credits: number): void => this.#owner.charge(credits);
  declare readonly signal: AbortSignal;

  constructor(call: HandlerCall, owner: AttemptControls) {
    this.#owner = owner;
    this.runId = call.runId;
    this.key = call.key;
    this.attempt = call.attempt;
    this.idempotencyKey = call.idempotencyKey;
    this.undoes = call.undoes;
    Object.defineProperty(this, 'signal', Context.#signal);
  }
}
