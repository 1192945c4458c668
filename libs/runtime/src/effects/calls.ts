import type { CallEffect, RunState } from '#libs/engine';
import type { HandlerCall, StartAttempt } from '#libs/handlers';
import { digest } from '../streams/streams.js';
import { AttemptReports, type ReportServices } from './attempt-reports.js';
import type { CallPacer } from './call-pacer.js';
import type { OwnedRun } from './link.js';

export interface HandlerSource {
  has(name: string): boolean;
  start: StartAttempt;
}

export interface CallServices extends ReportServices {
  handlers: HandlerSource;
  pacer: CallPacer;
  mailboxes: HandlerCall['mailboxes'];
  /** Gives a number from 0 to 1, for the jitter of retries. */
  random(): number;
  secretsToMask(state: RunState): HandlerCall['secretsRead'];
}

interface Attempt {
  attempt: number;
  stage: 'uncalled' | 'in flight' | 'returned';
  /** The call that is still to be made, in a later turn or if the run stays here after all. */
  withheld?: CallEffect;
  abort?: () => void;
  /** Fires the signal of a step that is still awaited afterwards. */
  interrupt?: AbortController;
  reports?: AttemptReports;
}

/** With a seed and this much of a place, a key stays under the 128 characters that services allow. */
const PLACE_LENGTH_MAX = 80;
const REMOVALS_PER_COPY = 128;

/** One run's calls to handlers. Asking twice for the same attempt calls the handler once. */
export class Calls {
  #attempts = new Map<string, Attempt>();
  #removals = 0;
  #inFlight = 0;
  #mayBegin: boolean;

  constructor(
    private readonly services: CallServices,
    private readonly run: OwnedRun,
  ) {
    this.#mayBegin = !run.passive;
  }

  get isEmpty(): boolean {
    return this.#attempts.size === 0;
  }

  get inFlight(): number {
    return this.#inFlight;
  }

  /** The keys of the attempts that were asked for and never begun. */
  get uncalled(): string[] {
    return [...this.#attempts].filter(([, { stage }]) => stage === 'uncalled').map(([key]) => key);
  }

  apply(effect: CallEffect): void {
    const { key, attempt, stage } = effect;
    const known = this.#attempts.get(key);
    const isKnown = known?.attempt === attempt;
    if (isKnown) known.reports?.noteStored();
    if (stage === 'finishing' || stage === 'aborting') {
      if (isKnown && known.stage !== 'uncalled') return stage === 'aborting' ? known.interrupt!.abort() : undefined;
      this.#attempts.set(key, { attempt, stage: 'uncalled' });
      return this.run.submit({ type: 'attempt_dropped', key, attempt });
    }
    if (!isKnown) this.#beginSoon(effect);
  }

  /** Aborts the execution's attempt if it is in flight, and forgets the execution. */
  remove(key: string): void {
    const attempt = this.#attempts.get(key);
    if (attempt) this.#abort(attempt);
    this.#attempts.delete(key);
    // The map is copied now and then, for the reason that the engine's `renewTables` gives.
    if (++this.#removals < Math.max(REMOVALS_PER_COPY, this.#attempts.size)) return;
    this.#attempts = new Map(this.#attempts);
    this.#removals = 0;
  }

  /** From now on, an attempt that is asked for is left to the run's next owner. */
  withhold(): void {
    this.#mayBegin = false;
  }

  resume(): void {
    if (this.run.passive) return;
    this.#mayBegin = true;
    for (const { withheld } of this.#attempts.values()) if (withheld) this.#beginSoon(withheld);
  }

  abortAll(): void {
    this.withhold();
    for (const attempt of this.#attempts.values()) this.#abort(attempt);
  }

  #abort(attempt: Attempt): void {
    if (attempt.stage !== 'in flight') return;
    this.#land(attempt);
    attempt.abort?.();
  }

  #land(attempt: Attempt): void {
    if (attempt.stage === 'in flight') this.#inFlight -= 1;
    attempt.stage = 'returned';
  }

  #beginSoon(effect: CallEffect): void {
    const { key, attempt, handler } = effect;
    const { pacer } = this.services;
    if (this.#mayBegin && pacer.admit(handler)) return this.#begin(effect);
    const entry: Attempt = { attempt, stage: 'uncalled', withheld: effect };
    this.#attempts.set(key, entry);
    if (!this.#mayBegin) return;
    pacer.putOff(handler, () => {
      if (this.#mayBegin && this.#attempts.get(key) === entry) this.#begin(effect);
    });
  }

  #begin(effect: CallEffect): void {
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
    const entry: Attempt = { attempt, stage: 'in flight', withheld: undefined, abort: undefined, interrupt, reports };
    this.#attempts.set(key, entry);
    this.#inFlight += 1;
    entry.abort = services.handlers.start(call, (result) => {
      this.#land(entry);
      services.pacer.noteResult(handler, result.output ?? null);
      const news = { type: 'attempt_ended', key, attempt, ...result } as const;
      run.submit(result.error ? { ...news, draw: Math.round(services.random() * 999) / 1000 } : news);
    });
  }
}

/** A key is a seed, a dot and a place. A long place gives way to its hash. */
function shortened(key: string): string {
  if (key.length <= PLACE_LENGTH_MAX) return key;
  const start = key.indexOf('.') + 1;
  return start === 0 || key.length - start <= PLACE_LENGTH_MAX ? key : key.slice(0, start) + digest(key);
}
