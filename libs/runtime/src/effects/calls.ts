import type { AttemptResult, CallEffect, QueueEffect, RunState } from '#libs/engine';
import type { CancelAttempt, HandlerCall, StartAttempt, WorkerCall, Workers } from '#libs/handlers';
import type { Permit } from '../limits/permit.js';
import { digest } from '../streams/streams.js';
import type { Tracing } from '../tracing.js';
import { AttemptReports, type ReportServices } from './attempt-reports.js';
import type { CallPacer } from './call-pacer.js';
import type { OwnedRun } from './link.js';
import { Tickets, type TicketServices } from './tickets.js';
import { workerCallId } from './worker-calls.js';

export interface HandlerSource {
  has(name: string): boolean;
  start: StartAttempt;
  /** Gives the workers that run a handler, unless this process runs it. */
  workersOf?(name: string): Workers | undefined;
  /** Learns of the handlers that workers have declared lately. */
  refresh?(): Promise<void>;
}

export interface CallServices extends ReportServices, TicketServices {
  handlers: HandlerSource;
  pacer: CallPacer;
  tracing?: Tracing;
  mailboxes: HandlerCall['mailboxes'];
  /** Gives a number from 0 to 1, for the jitter of retries. */
  random(): number;
  secretsToMask(state: RunState): HandlerCall['secretsRead'];
}

interface Attempt {
  /** The effect that first asked for the attempt. */
  effect: CallEffect;
  /** An attempt `on a worker` goes on without this process, so nothing waits for it to return. */
  stage: 'uncalled' | 'in flight' | 'on a worker' | 'returned';
  /** The call is still to be made, in a later turn or if the run stays here after all. */
  isWithheld?: boolean;
  abort?: CancelAttempt;
  /** Fires the signal of a step that is still awaited afterwards. */
  interrupt?: AbortController;
  /** Takes such a step back if no worker has it yet. */
  withdraw?: AbortController;
  reports?: AttemptReports;
  permit?: Permit;
}

/** With a seed and this much of a place, a key stays under the 128 characters that services allow. */
const PLACE_LENGTH_MAX = 80;
const REMOVALS_PER_COPY = 128;
/** A shorter wait is only the time that it takes to reach a worker or to ask for a limit's share. */
const QUEUED_MS_MIN = 10;

/** One run's calls to handlers. Asking twice for the same attempt calls the handler once. */
export class Calls {
  #attempts = new Map<string, Attempt>();
  readonly #tickets: Tickets;
  /** Holds the function that ends each wait for a worker. */
  #awaited: Map<string, () => void> | undefined;
  #removals = 0;
  #inFlight = 0;
  #mayBegin: boolean;
  #isStopped = false;

  constructor(
    private readonly services: CallServices,
    private readonly run: OwnedRun,
  ) {
    this.#mayBegin = !run.passive;
    this.#tickets = new Tickets(services, run, (effect, permit) => this.#begin(effect, permit));
  }

  get isEmpty(): boolean {
    return this.#attempts.size === 0 && this.#tickets.isEmpty && !this.#awaited?.size;
  }

  get inFlight(): number {
    return this.#inFlight;
  }

  /** The keys of the attempts that were asked for and never begun. */
  get uncalled(): string[] {
    return [...this.#attempts].filter(([, { stage }]) => stage === 'uncalled').map(([key]) => key);
  }

  apply(effect: CallEffect): void {
    const { key, attempt, stage, sought } = effect;
    const isStopping = stage === 'finishing' || stage === 'aborting';
    let known = this.#attempts.get(key);
    if (known && !isSameCall(known.effect, effect)) known = void this.#abort(known);
    known?.reports?.noteStored();
    // A step that may be on a worker is looked for at once. That starts nothing, so nothing holds it back.
    if (!known && sought) {
      if (this.#isStopped || this.run.passive) return;
      known = this.#begin(effect, this.#tickets.adopt(effect));
    }
    if (isStopping) {
      if (known && known.stage !== 'uncalled') {
        known.withdraw?.abort();
        return stage === 'aborting' ? known.interrupt!.abort() : undefined;
      }
      if (known) this.#abort(known);
      this.#tickets.remove(key);
      this.#attempts.set(key, { effect, stage: 'uncalled' });
      return this.run.submit({ type: 'attempt_dropped', key, attempt });
    }
    if (!known) this.#beginSoon(effect);
  }

  queue(effect: QueueEffect): void {
    const known = this.#attempts.get(effect.key);
    if (known) this.#abort(known);
    this.#attempts.delete(effect.key);
    if (!effect.needsWorker) this.#tickets.queue(effect, this.#mayBegin);
    else if (!this.#isStopped && !this.run.passive) this.#awaitWorker(effect);
  }

  /** Aborts the execution's attempt if it is in flight, and forgets the execution. */
  remove(key: string): void {
    const attempt = this.#attempts.get(key);
    if (attempt) this.#abort(attempt);
    this.#attempts.delete(key);
    this.#tickets.remove(key);
    this.#awaited?.get(key)?.();
    this.#awaited?.delete(key);
    // The map is copied now and then, for the reason that the engine's `renewTables` gives.
    if (++this.#removals < Math.max(REMOVALS_PER_COPY, this.#attempts.size)) return;
    this.#attempts = new Map(this.#attempts);
    this.#removals = 0;
  }

  /** From now on, an attempt that is asked for is left to the run's next owner. */
  withhold(): void {
    this.#mayBegin = false;
    this.#tickets.leaveAll();
  }

  resume(): void {
    if (this.run.passive) return;
    this.#mayBegin = true;
    this.#tickets.resume();
    for (const { effect, isWithheld } of this.#attempts.values()) if (isWithheld) this.#beginSoon(effect);
  }

  /** The steps that are on workers go on there. */
  abortAll(): void {
    this.withhold();
    this.#isStopped = true;
    this.#awaited?.forEach((stop) => stop());
    for (const attempt of this.#attempts.values()) this.#abort(attempt, true);
  }

  #abort(attempt: Attempt, leave?: boolean): void {
    if (attempt.stage !== 'uncalled') this.#land(attempt, undefined, leave);
    attempt.abort?.(leave);
    attempt.abort = undefined;
  }

  #land(attempt: Attempt, result?: AttemptResult, leave?: boolean): void {
    attempt.permit?.release(result, leave && attempt.stage === 'on a worker');
    attempt.permit = undefined;
    if (attempt.stage === 'in flight') this.#inFlight -= 1;
    attempt.stage = 'returned';
  }

  #beginSoon(effect: CallEffect): void {
    const { key, handler } = effect;
    const { pacer } = this.services;
    if (this.#mayBegin && pacer.admit(handler)) return this.#beginInTurn(effect);
    const entry: Attempt = { effect, stage: 'uncalled', isWithheld: true };
    this.#attempts.set(key, entry);
    if (!this.#mayBegin) return;
    pacer.putOff(handler, () => {
      if (this.#mayBegin && this.#attempts.get(key) === entry) this.#beginInTurn(effect);
    });
  }

  #beginInTurn(effect: CallEffect): void {
    if (!this.#tickets.call(effect)) this.#attempts.set(effect.key, { effect, stage: 'uncalled', isWithheld: true });
  }

  #awaitWorker({ key, handler }: QueueEffect): void {
    const awaited = (this.#awaited ??= new Map<string, () => void>());
    const roster = this.services.handlers.workersOf?.(handler)?.roster;
    const grant = (): void => {
      awaited.delete(key);
      this.run.submit({ type: 'turn_granted', key });
    };
    if (!roster || roster.isServed(handler)) grant();
    else if (!awaited.has(key)) awaited.set(key, roster.whenServed(handler, grant));
  }

  #begin(effect: CallEffect, permit: Permit): Attempt {
    const { key, shownKey, attempt, idempotencyKey, undoes, handler, params, late, timeoutSeconds, stage } = effect;
    const { run, services } = this;
    const reports = new AttemptReports(services, run, effect);
    const interrupt = stage && new AbortController();
    const call: HandlerCall = {
      runId: run.state.start.id,
      key: shownKey,
      attempt,
      idempotencyKey: shortened(idempotencyKey),
      undoes: undoes && shortened(undoes),
      interrupt: interrupt?.signal,
      handler,
      params,
      late,
      timeoutSeconds,
      checkpoint: effect.checkpoint,
      onCharge: (credits) => reports.charge(credits),
      onCheckpoint: (value, stored) => reports.checkpoint(value, stored),
      onProgress: (data) => reports.progress(data),
      mailboxes: services.mailboxes,
      secretsRead: services.secretsToMask(run.state),
    };
    const workers = services.handlers.workersOf?.(handler);
    const entry: Attempt = {
      effect,
      stage: workers?.outliveProcess ? 'on a worker' : 'in flight',
      interrupt,
      reports,
      permit,
    };
    if (workers) call.onWorker = this.#onWorker(entry);
    this.#attempts.set(key, entry);
    if (entry.stage === 'in flight') this.#inFlight += 1;
    const done = (result: AttemptResult): void => {
      this.#land(entry, result);
      if (permit.queuedMs! >= QUEUED_MS_MIN) result.queued_ms = permit.queuedMs;
      // A worker keeps its result until it is told that the step is over.
      if (!workers) entry.abort = undefined;
      services.pacer.noteResult(handler, result.output ?? null);
      const news = { type: 'attempt_ended', key, attempt, ...result } as const;
      run.submit(result.error ? { ...news, draw: Math.round(services.random() * 999) / 1000 } : news);
    };
    const { start } = run.state;
    entry.abort =
      start.traceparent !== undefined && services.tracing
        ? services.tracing.attempt(start, services.handlers, call, done)
        : services.handlers.start(call, done);
    return entry;
  }

  #onWorker(entry: Attempt): WorkerCall {
    const { run } = this;
    const { effect } = entry;
    const { key, attempt, stage, sought, offeredAt, charged, interruptions, interruptionsAlone } = effect;
    entry.withdraw = stage && new AbortController();
    return {
      id: workerCallId(run.state, effect),
      revision: run.state.revision,
      sought,
      offeredAt,
      charged,
      interruptions,
      interruptionsAlone,
      withdrawn: entry.withdraw?.signal,
      onTaken: () => entry.permit?.noteTaken?.(),
      onLost: (alone) => {
        this.#land(entry);
        run.submit({ type: 'worker_lost', key, attempt, alone: alone || undefined });
      },
      onReturned: (isServed) => {
        this.#abort(entry);
        entry.stage = 'uncalled';
        if (entry.withdraw?.signal.aborted) run.submit({ type: 'attempt_dropped', key, attempt });
        else if (isServed) this.#beginSoon({ ...effect, sought: false });
        else run.submit({ type: 'attempt_queued', key, attempt, reason: 'worker' });
        run.refresh();
      },
    };
  }
}

/** An attempt is called anew after its worker was lost. */
function isSameCall(a: CallEffect, b: CallEffect): boolean {
  return a.attempt === b.attempt && a.interruptions === b.interruptions;
}

/** A key is a seed, a dot and a place. A long place gives way to its hash. */
function shortened(key: string): string {
  if (key.length <= PLACE_LENGTH_MAX) return key;
  const start = key.indexOf('.') + 1;
  return start === 0 || key.length - start <= PLACE_LENGTH_MAX ? key : key.slice(0, start) + digest(key);
}
