import { INTERRUPTIONS_TO_SUSPECT } from '#libs/engine';
import type { Offer, StepNews } from './orders.js';
import type { Charge, Checkpoint, Result, StepReport } from './protocol.js';

/** A process that owns runs, as the broker sees it. */
export interface Owner {
  tell(news: StepNews): void;
}

/** A step that a broker knows of, from the owner of its run, from its worker, or from both. */
export class Step<Holder> {
  /** These are undefined while no owner wants the step, as after a restart. The offer then stays if there was one. */
  owner: Owner | undefined;
  offer: Offer | undefined;
  holder: Holder | undefined;
  isQueued = false;
  isInterrupted = false;
  /** This is when the worker began the step, by `performance.now()`. */
  takenAt = 0;
  /** The worker has said that the step is over. Its result may be still to come. */
  isFinished = false;
  /** The broker has found the step with no owner at so many of its ticks. */
  ticksUnowned = 0;
  #result: Result | undefined;
  #charge: Charge | undefined;
  #checkpoints: Map<number, Checkpoint> | undefined;

  constructor(readonly id: string) {}

  get isSuspect(): boolean {
    return (this.offer?.losses ?? 0) >= INTERRUPTIONS_TO_SUSPECT;
  }

  /** Passes a report on, and keeps what a later owner would need of it. */
  report(report: StepReport): void {
    if (report.type === 'result') this.#result = report;
    else if (report.type === 'charge') this.#charge = report;
    else if (report.type === 'checkpoint') (this.#checkpoints ??= new Map()).set(report.seq, report);
    this.owner?.tell(report);
  }

  noteSaved(seq: number): void {
    this.#checkpoints?.delete(seq);
  }

  /** Brings a new owner up to date. */
  replay(): void {
    for (const report of [this.#charge, ...(this.#checkpoints?.values() ?? []), this.#result])
      if (report) this.owner?.tell(report);
  }
}
