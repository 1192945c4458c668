import type { LogLevel } from '#libs/engine';
import { plainJson, type Json } from '#libs/json';
import type { HandlerCall } from './contract.js';
import { isCredits } from './declaration.js';
import type { HandlerContext, Logger } from './handler.js';
import { fail, outcome } from './report.js';

type CallFacts = Pick<
  HandlerCall,
  'runId' | 'key' | 'attempt' | 'idempotencyKey' | 'undoes' | 'checkpoint' | 'traceparent'
>;

export interface AttemptControls {
  signal(): AbortSignal;
  charge(credits: number): void;
  checkpoint(value: unknown): Promise<void>;
  progress(data: unknown): void;
  log(level: LogLevel, message: unknown, data: unknown): void;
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
  readonly traceparent: string | undefined;
  readonly outcome = outcome;
  readonly fail = fail;
  readonly charge = (credits: number): void => this.#owner.charge(credits);
  readonly lastCheckpoint: Json | undefined;
  readonly checkpoint = (value: unknown): Promise<void> => this.#owner.checkpoint(value);
  readonly progress = (data: unknown): void => this.#owner.progress(data);
  readonly log: Logger;
  declare readonly signal: AbortSignal;

  constructor(call: CallFacts, owner: AttemptControls) {
    this.#owner = owner;
    this.runId = call.runId;
    this.key = call.key;
    this.attempt = call.attempt;
    this.idempotencyKey = call.idempotencyKey;
    this.undoes = call.undoes;
    this.traceparent = call.traceparent;
    this.lastCheckpoint = call.checkpoint === undefined ? undefined : plainJson(call.checkpoint);
    this.log = loggerOf(owner);
    Object.defineProperty(this, 'signal', Context.#signal);
  }
}

export function addCharge(total: number, credits: number): number {
  if (isCredits(credits) && isCredits(total + credits)) return total + credits;
  throw new TypeError(`ctx.charge takes a number from 0 up, not ${String(credits)}.`);
}

function loggerOf(owner: AttemptControls): Logger {
  const log = ((message, data) => owner.log('info', message, data)) as Logger;
  log.debug = (message, data) => owner.log('debug', message, data);
  log.info = log;
  log.warn = (message, data) => owner.log('warn', message, data);
  log.error = (message, data) => owner.log('error', message, data);
  return log;
}
