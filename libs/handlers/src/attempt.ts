import { types } from 'node:util';
import { maskedTextMessage, secretMarkedIn, type AttemptResult, type LogLevel } from '#libs/engine';
import { type Helpers } from '#libs/expression';
import { cloneJson, plainJson, type Json, type JsonObject } from '#libs/json';
import { ParamsError, Report, UnsureError } from './report.js';
import { connectionFaultOf } from './connection-errors.js';
import { addCharge, Context } from './context.js';
import type { HandlerCall } from './contract.js';
import type { HandlerContext } from './handler.js';
import { LogTail, writeToStandardError, type WriteLog } from './log-tail.js';
import { describeThrown, shorten } from './messages.js';
import { toOutput, toProgress } from './output.js';
import { checkRequiredParams, renderLate } from './params.js';
import type { Secrets } from './secrets.js';

/** Node fires a longer timer at once. */
const TIMER_MS_MAX = 2 ** 31 - 1;
const RESOLVED = Promise.resolve();

/** The registry holds every handler in this form. Only the built-ins are given the secrets and the call. */
export interface RegisteredHandler {
  (params: JsonObject, ctx: HandlerContext, secrets: Secrets, call: HandlerCall): unknown;
  takesBigIntegersAsText?: boolean;
}

/** An attempt is one call to a handler, from its parameters to its result. */
export class Attempt {
  /** This is set once the result is decided. Nothing that the handler does after that counts. */
  protected ended = false;
  protected cancelled = false;
  private charged = 0;
  private timer: NodeJS.Timeout | undefined;
  private controller: AbortController | undefined;
  private tail: LogTail | undefined;
  /** Each of these rejects a checkpoint that is not yet known to be stored. */
  private unstored: Set<(reason: DOMException) => void> | undefined;

  constructor(
    protected readonly call: HandlerCall,
    private readonly outcomes: readonly string[],
    protected readonly secrets: Secrets,
    private readonly done: (result: AttemptResult) => void,
    private readonly writeLog: WriteLog = writeToStandardError,
  ) {}

  start(run: RegisteredHandler, helpers: Helpers, required: readonly string[]): void {
    const { call, secrets } = this;
    let params = run.takesBigIntegersAsText ? plainJson(call.params) : cloneJson(call.params);
    try {
      this.prepare(params, helpers, required);
      if (call.late && run.takesBigIntegersAsText) params = plainJson(params);
    } catch (error) {
      this.refuseParams(error as Error);
      return;
    }

    call.interrupt?.addEventListener('abort', () => this.ended || this.abort(cancellation()));
    const deadline = performance.now() + call.timeoutSeconds * 1000;
    try {
      const returned = run(params, new Context(call, this), secrets, call);
      const pending = typeof (returned as PromiseLike<unknown> | undefined)?.then === 'function';
      if (pending) Promise.resolve(returned).then(this.onReturn.bind(this), this.onThrow.bind(this));
      // No timer can fire while a handler holds the thread.
      const remaining = deadline - performance.now();
      if (remaining < 0) this.timeOut();
      else if (pending) this.wait(remaining);
      else this.onReturn(returned);
    } catch (thrown) {
      this.onThrow(thrown);
    }
  }

  cancel(): void {
    this.cancelled = true;
    if (this.ended) return;
    this.ended = true;
    clearTimeout(this.timer);
    this.abort(cancellation());
    this.rejectUnstored();
  }

  /** The signal is made on demand, because it costs more than all the rest of an attempt. */
  signal(): AbortSignal {
    return (this.controller ??= new AbortController()).signal;
  }

  charge(credits: number): void {
    this.charged = addCharge(this.charged, credits);
    if (!this.ended && credits > 0) this.call.onCharge(credits);
  }

  checkpoint(value: unknown): Promise<void> {
    const masked = this.secrets.mask(toOutput(value, 'checkpoint'));
    const stored = new Promise<void>((resolve, reject) => {
      const unstored = (this.unstored ??= new Set()).add(reject);
      if (this.ended) return this.rejectUnstored();
      this.call.onCheckpoint?.(masked, () => {
        unstored.delete(reject);
        resolve();
      });
    });
    // A handler need not await its checkpoints, and an unhandled rejection would end the process.
    stored.catch(() => {});
    return stored;
  }

  progress(data: unknown): void {
    if (this.ended) return;
    const shown = this.secrets.hide(toProgress(data));
    this.call.onProgress?.(shown);
  }

  log(level: LogLevel, message: unknown, data: unknown): void {
    (this.tail ??= new LogTail(this.call.key, this.secrets, this.writeLog)).add(level, message, data);
  }

  /** Renders the late parameters in place, and throws if the handler cannot be called. */
  protected prepare(params: JsonObject, helpers: Helpers, required: readonly string[]): void {
    const { call, secrets } = this;
    if (call.late) renderLate(params, call.late, helpers, secrets);
    checkRequiredParams(call.handler, required, params);
    const secret = secretMarkedIn(call.checkpoint);
    if (secret !== undefined) throw new Error(`The last checkpoint cannot be used. ${maskedTextMessage(secret)}`);
  }

  protected stopClock(): void {
    clearTimeout(this.timer);
  }

  /** Copies what the handler has returned. */
  protected outputOf(value: unknown): Json {
    return toOutput(value);
  }

  private rejectUnstored(): void {
    if (!this.unstored) return;
    for (const reject of this.unstored) reject(new DOMException('The attempt is over.', 'AbortError'));
    this.unstored = undefined;
  }

  protected wait(ms: number): void {
    const next = ms > TIMER_MS_MAX ? () => this.wait(ms - TIMER_MS_MAX) : () => this.timeOut();
    // The delay is in whole milliseconds, so that Node keeps attempts with the same timeout in one timer list.
    this.timer = setTimeout(next, Math.min(Math.ceil(ms), TIMER_MS_MAX));
  }

  protected timeOut(): void {
    const message = `The handler "${this.call.handler}" timed out after ${this.call.timeoutSeconds} s.`;
    this.end(this.error('step_timeout', message));
    this.abort(new DOMException(message, 'TimeoutError'));
  }

  private abort(reason: DOMException): void {
    (this.controller ??= new AbortController()).abort(reason);
  }

  protected onReturn(returned: unknown): void {
    if (this.ended) return;
    try {
      this.end(Report.is(returned) ? this.reported(returned) : { output: this.secrets.mask(this.outputOf(returned)) });
    } catch (error) {
      // The handler has done its work, and only its result is refused.
      this.end({ ...this.error('step_error', describeThrown(error)), unsure: true });
    }
  }

  protected onThrow(thrown: unknown): void {
    if (this.ended) return;
    if (Report.is(thrown)) this.onReturn(thrown);
    else if (isParamsError(thrown)) this.refuseParams(thrown);
    else this.end({ ...this.error('step_error', describeThrown(thrown)), ...(isUnsure(thrown) && { unsure: true }) });
  }

  protected refuseParams({ message }: Error): void {
    this.end({ ...this.error('expression_error', message), retryable: false });
  }

  private reported({ outcome, output: value, failure }: Report): AttemptResult {
    if (!failure && outcome !== 'success' && !this.outcomes.includes(outcome)) {
      throw new Error(
        `The handler "${this.call.handler}" took the outcome "${outcome}", which is not in its "outcomes".`,
      );
    }
    const output = this.secrets.mask(this.outputOf(value));
    if (!failure) return outcome === 'success' ? { output } : { output, outcome };
    const { message, ...retry } = failure;
    return { output, ...this.error('step_failed', message), ...retry };
  }

  protected error(code: string, message: string): AttemptResult {
    return { error: { code, message: shorten(this.secrets.maskText(message)) } };
  }

  protected end(result: AttemptResult): void {
    if (this.ended) return;
    this.ended = true;
    clearTimeout(this.timer);
    if (result.error && this.call.interrupt?.aborted) result.unsure = true;
    if (this.tail) result.logs = [...this.tail.lines];
    if (this.tail?.dropped) result.logs_dropped = this.tail.dropped;
    this.rejectUnstored();
    void RESOLVED.then(() => {
      if (!this.cancelled) this.done(result);
    });
  }
}

export function cancellation(): DOMException {
  return new DOMException('The step was cancelled.', 'AbortError');
}

/** `isNativeError` comes first, because `instanceof` would run a proxy's own code. */
export function isUnsure(thrown: unknown): boolean {
  return (types.isNativeError(thrown) && thrown instanceof UnsureError) || connectionFaultOf(thrown) === 'broken';
}

export function isParamsError(thrown: unknown): thrown is ParamsError {
  return types.isNativeError(thrown) && thrown instanceof ParamsError;
}
