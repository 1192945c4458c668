import type { RunEvent } from '#libs/engine';

/** Follows one step's events, and splits each attempt's time into waiting and working. */
export class AttemptTimes {
  #queuedMs = 0;
  #since: number;
  #isQueued = false;

  /** `now` is the time of the run's latest fact. */
  constructor(public now: number) {
    this.#since = now;
  }

  note(type: RunEvent['type']): void {
    if (type === 'attempt_queued') [this.#since, this.#isQueued] = [this.now, true];
    if (type !== 'attempt_started') return;
    if (this.#isQueued) this.#queuedMs += Math.max(0, this.now - this.#since);
    [this.#since, this.#isQueued] = [this.now, false];
  }

  /** The handler was called `lateMs` after the attempt's latest start. */
  end(lateMs = 0): { queued_ms: number; worked_ms: number } {
    const queued_ms = this.#queuedMs + lateMs;
    this.#queuedMs = 0;
    return { queued_ms, worked_ms: Math.max(0, this.now - this.#since - lateMs) };
  }
}
