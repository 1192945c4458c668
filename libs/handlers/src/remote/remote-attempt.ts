import type { Helpers } from '#libs/expression';
import type { HandlerDeclaration } from '#libs/flow';
import { cloneJson, measure, RESULT_BYTES_MAX, type Json } from '#libs/json';
import { Attempt } from '../attempt.js';
import { describeThrown } from '../messages.js';
import { toOutput } from '../output.js';
import { fail, outcome, ParamsError, UnsureError } from '../report.js';
import { demandParamsFit, demandResultFits } from '../with-schemas.js';
import type { Offer, Order, StepNews } from './orders.js';
import type { Checkpoint, Result, Start } from './protocol.js';
import type { OfferedStep, Workers } from './workers.js';

/** An attempt whose handler runs on a worker. All the rules of an attempt stay here, in the process that owns the run. */
export class RemoteAttempt extends Attempt implements OfferedStep {
  #workers!: Workers;
  #declaration!: HandlerDeclaration;
  #id = '';
  #total = 0;
  #timeout: string | undefined;

  offer(workers: Workers, declaration: HandlerDeclaration, helpers: Helpers): void {
    const { call } = this;
    const { id, revision, sought, offeredAt, charged, interruptions, interruptionsAlone, withdrawn } = call.onWorker!;
    this.#workers = workers;
    this.#declaration = declaration;
    this.#id = id;
    this.#total = charged;
    const params = call.late ? cloneJson(call.params) : call.params;
    try {
      this.prepare(params, helpers, declaration.required);
      if (!sought) demandParamsFit(call.handler, declaration, params);
    } catch (error) {
      // The parameters of a sought step are rendered only to learn what to mask, and its handler may have been called.
      if (!sought) return this.refuseParams(error as Error);
    }
    const start: Start = {
      type: 'start',
      id,
      handler: call.handler,
      run_id: call.runId,
      key: call.key,
      attempt: call.attempt,
      idempotency_key: call.idempotencyKey,
      undoes: call.undoes,
      last_checkpoint: call.checkpoint,
      traceparent: call.traceparent,
      params: sought ? {} : params,
    };
    workers.offer(
      {
        type: 'offer',
        id,
        start,
        revision,
        sought,
        since: offeredAt,
        timeoutSeconds: call.timeoutSeconds,
        losses: interruptions,
        lossesAlone: interruptionsAlone,
      },
      this,
    );
    if (!withdrawn) return;
    this.repeatOrders();
    for (const signal of [withdrawn, call.interrupt!]) signal.addEventListener('abort', () => this.repeatOrders());
  }

  repeatOrders(): void {
    const { interrupt, onWorker } = this.call;
    if (onWorker!.withdrawn?.aborted) this.#order({ type: 'withdraw', id: this.#id });
    if (interrupt?.aborted) this.#order({ type: 'interrupt', id: this.#id });
  }

  /** The worker is told of a timeout only now. Had it forgotten the step sooner, a crash could pass the step off as never begun. */
  close(leave = false): void {
    const id = this.#id;
    this.cancel();
    if (leave && this.#workers.outliveProcess) return this.#order({ type: 'leave', id });
    const message = this.#timeout ?? 'The step was cancelled.';
    this.#order({ type: 'cancel', id, reason: this.#timeout ? 'timeout' : 'cancelled', message });
  }

  hear(news: StepNews): void {
    if (this.ended) return;
    try {
      this.#take(news);
    } catch (error) {
      this.onThrow(new UnsureError(describeThrown(error)));
    }
  }

  protected override outputOf(value: unknown): Json {
    // The value was parsed for this attempt alone, so it needs no copy.
    return measure(value as Json) > RESULT_BYTES_MAX ? toOutput(value) : (value as Json);
  }

  protected override timeOut(): void {
    this.#timeout = `The handler "${this.call.handler}" timed out after ${this.call.timeoutSeconds} s.`;
    super.timeOut();
  }

  #take(news: StepNews): void {
    const onWorker = this.call.onWorker!;
    switch (news.type) {
      case 'result':
        return this.#finish(news);
      case 'taken':
        onWorker.onTaken();
        this.stopClock();
        return this.wait(Math.max(this.call.timeoutSeconds * 1000 - news.ms, 0));
      case 'away':
        // The step may have ended in time, which only its worker can say.
        return this.stopClock();
      case 'lost':
        return this.#giveUp(() => onWorker.onLost(news.alone));
      case 'returned':
        return this.#giveUp(() => onWorker.onReturned(news.isServed));
      case 'checkpoint':
        return this.#save(news);
      case 'progress':
        return this.progress(news.data);
      case 'log':
        return this.log(news.level, news.message, news.data ?? undefined);
      case 'charge':
        // The stored sum was added up in other steps, so it may differ in its last digits.
        if (news.total - this.#total > news.total * 1e-12) this.charge(news.total - this.#total);
        this.#total = Math.max(this.#total, news.total);
    }
  }

  #finish({ output = null, outcome: name, failure, error }: Result): void {
    if (error) {
      const Kind = error.bad_params ? ParamsError : error.unsure ? UnsureError : Error;
      return this.onThrow(new Kind(error.message));
    }
    if (failure) {
      const { message = '', retry_after_seconds: retryAfterSeconds, ...options } = failure;
      return this.onReturn(fail(message, output, { ...options, retryAfterSeconds }));
    }
    if (name && name !== 'success') return this.onReturn(outcome(name, output));
    demandResultFits(this.call.handler, this.#declaration, output);
    this.onReturn(output);
  }

  #save({ id, seq, value }: Checkpoint): void {
    try {
      this.checkpoint(value).then(
        () => this.#order({ type: 'saved', id, seq }),
        () => {},
      );
    } catch (error) {
      this.#order({ type: 'saved', id, seq, error: describeThrown(error) });
    }
  }

  #giveUp(tell: () => void): void {
    this.ended = true;
    this.stopClock();
    queueMicrotask(() => this.cancelled || tell());
  }

  #order(order: Exclude<Order, Offer>): void {
    this.#workers.order(order, this);
  }
}
