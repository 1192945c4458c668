import type { RunEvent } from '#libs/engine';

/** Follows one step's events, and splits each attempt's time into waiting and working. */
export class AttemptTimes {
  #queuedMs = 0;
  #since: number;
  #isQueued = true;
  /** The pause before the next attempt ends at this time. */
  #due = Infinity;

  /** `now` is the time of the run's latest fact. */
  constructor(private now: number) {
    this.#since = now;
  }

  pass(now: number): void {
    this.now = now;
    if (now >= this.#due) this.#queue();
  }

  note(event: RunEvent): void {
    if ('delay_ms' in event) this.#due = this.now + event.delay_ms;
    if (event.type === 'attempt_queued') this.#queue();
    if (event.type !== 'attempt_started') return;
    if (this.#isQueued) this.#queuedMs += Math.max(0, this.now - this.#since);
    [this.#since, this.#isQueued, this.#due] = [this.now, false, Infinity];
  }

  #queue(): void {
    [this.#since, this.#isQueued, this.#due] = [this.now, true, Infinity];
  }

  /** The handler was called `lateMs` after the attempt's latest start. */
  end(lateMs = 0): { queued_ms: number; worked_ms: number } {
    const queued_ms = this.#queuedMs + lateMs;
    this.#queuedMs = 0;
    return { queued_ms, worked_ms: Math.max(0, this.now - this.#since - lateMs) };
  }
}
