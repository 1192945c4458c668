import type { LogLevel } from '#libs/engine';
import { plainJson, stringifyJson } from '#libs/json';
import { isParamsError, isUnsure, type RegisteredHandler } from '../attempt.js';
import { addCharge, Context, type AttemptControls } from '../context.js';
import { describeThrown } from '../messages.js';
import { toLogged, toOutput, toProgress } from '../output.js';
import type { Result, Saved, Start, StepReport } from '../remote/protocol.js';
import { Report } from '../report.js';
import { underSpan } from '../trace-context.js';

/** The server masks a message before it shortens it, so only one far too long to be sent is cut here. */
const MESSAGE_LENGTH_MAX = 1_000_000;

/** Sends a line to the server. A line that `mayWait` is kept for a while if there is no connection. */
export type SendLine = (line: string, mayWait?: boolean) => void;

/** One call of a handler on a worker. It keeps what must be sent again after a connection has broken. */
export class RunningStep implements AttemptControls {
  readonly beganAt = performance.now();
  #result: string | undefined;
  #isForgotten = false;
  #controller: AbortController | undefined;
  #charged = 0;
  #seq = 0;
  #unsaved: Map<number, { line: string; resolve(): void; reject(reason: Error): void }> | undefined;

  constructor(
    readonly id: string,
    private readonly send: SendLine,
  ) {}

  get isFinished(): boolean {
    return this.#result !== undefined;
  }

  get #isOver(): boolean {
    return this.#isForgotten || this.isFinished;
  }

  start(run: RegisteredHandler, start: Start): void {
    const { run_id: runId, key, attempt, idempotency_key: idempotencyKey, undoes, last_checkpoint: checkpoint } = start;
    const { traceparent } = start;
    const ctx = new Context({ runId, key, attempt, idempotencyKey, undoes, checkpoint, traceparent }, this);
    const call = (): unknown => run(plainJson(start.params), ctx, undefined!, undefined!);
    try {
      const returned = traceparent === undefined ? call() : underSpan(traceparent, call);
      if (typeof (returned as PromiseLike<unknown> | undefined)?.then !== 'function') this.#onReturn(returned);
      else Promise.resolve(returned).then(this.#onReturn.bind(this), this.onThrow.bind(this));
    } catch (thrown) {
      this.onThrow(thrown);
    }
  }

  onThrow(thrown: unknown): void {
    if (Report.is(thrown)) return this.#onReturn(thrown);
    const message = describeThrown(thrown).slice(0, MESSAGE_LENGTH_MAX);
    const flags = { unsure: isUnsure(thrown) || undefined, bad_params: isParamsError(thrown) || undefined };
    this.#finish({ error: { message, ...flags } });
  }

  /** Gives what the server may have missed, apart from progress and log lines. */
  *unacknowledged(): Generator<string> {
    if (this.#charged > 0) yield this.#lineOf({ type: 'charge', total: this.#charged });
    for (const { line } of this.#unsaved?.values() ?? []) yield line;
    if (this.#result) yield this.#result;
  }

  noteSaved({ seq, error }: Saved): void {
    const wait = this.#unsaved?.get(seq);
    this.#unsaved?.delete(seq);
    if (typeof error === 'string') wait?.reject(new Error(error));
    else wait?.resolve();
  }

  abort(reason: DOMException): void {
    if (!this.isFinished) (this.#controller ??= new AbortController()).abort(reason);
  }

  forget(): void {
    this.#isForgotten = true;
    for (const wait of this.#unsaved?.values() ?? []) wait.reject(over());
  }

  signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  charge(credits: number): void {
    const total = addCharge(this.#charged, credits);
    if (this.#isOver || credits === 0) return;
    this.#charged = total;
    this.send(this.#lineOf({ type: 'charge', total }));
  }

  checkpoint(value: unknown): Promise<void> {
    const seq = this.#seq + 1;
    const line = this.#lineOf({ type: 'checkpoint', seq, value: toOutput(value, 'checkpoint') });
    const saved = new Promise<void>((resolve, reject) => {
      if (this.#isOver) return reject(over());
      (this.#unsaved ??= new Map()).set((this.#seq = seq), { line, resolve, reject });
      this.send(line);
    });
    // A handler need not await its checkpoints, and an unhandled rejection would end the process.
    saved.catch(() => {});
    return saved;
  }

  progress(data: unknown): void {
    if (!this.#isOver) this.send(this.#lineOf({ type: 'progress', data: toProgress(data) }), true);
  }

  log(level: LogLevel, message: unknown, data: unknown): void {
    if (this.#isOver) return;
    const parts = { message: toLogged(message), data: data === undefined ? undefined : toLogged(data) };
    this.send(this.#lineOf({ type: 'log', level, ...parts }), true);
  }

  #onReturn(returned: unknown): void {
    if (this.#isOver) return;
    try {
      if (!Report.is(returned)) return this.#finish({ output: toOutput(returned) });
      const { failure, outcome } = returned;
      this.#finish({ output: toOutput(returned.output), ...(failure ? { failure } : { outcome }) });
    } catch (error) {
      // The handler has done its work, and only its result is refused.
      this.#finish({ error: { message: describeThrown(error), unsure: true } });
    }
  }

  #finish(fields: Omit<Result, 'type' | 'id'>): void {
    if (!this.#isOver) this.send((this.#result = stringifyJson({ type: 'result', id: this.id, ...fields })));
  }

  #lineOf({ type, ...fields }: { type: StepReport['type'] } & Record<string, unknown>): string {
    return stringifyJson({ type, id: this.id, ...fields });
  }
}

function over(): DOMException {
  return new DOMException('The attempt is over.', 'AbortError');
}
