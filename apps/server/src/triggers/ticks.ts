import { Schedule, type StartNode } from '#libs/flow';
import { SharedStream, type Streams } from '#libs/runtime';

export interface Tick {
  at: number;
  missed: boolean;
}

type CatchUp = StartNode['catch_up'];

/** A tick that no server has taken up after this long counts as missed. */
const LATE_MS = 60_000;
/** So that one flow's backlog does not hold up the others. */
const TICKS_AT_ONCE = 100;

/** The ticks of one schedule, with a stored cursor: the time up to which they have been dealt with. */
export class Ticks extends SharedStream<{ type: 'schedule_reached'; at: number }> {
  readonly #schedule: Schedule;
  #stored: number | undefined;
  /** A server tries every tick that is on time, whatever the others have done. */
  next = -Infinity;

  /** `name` must be new whenever the schedule is, so that it starts from now. */
  constructor(store: Streams, name: string, { cron, timezone }: StartNode) {
    super(store, `schedule-${name}`);
    this.#schedule = new Schedule(cron!, timezone);
  }

  /** Hands over the ticks that are due, in order. One is handed over again if `fire` throws or the process dies. */
  async take(now: number, upSince: number, catchUp: CatchUp, fire: (tick: Tick) => Promise<void>): Promise<void> {
    const missedUntil = Math.max(upSince, now - LATE_MS);
    if (this.next <= missedUntil) await this.#skipAhead(now, missedUntil, catchUp);
    for (let count = 0; this.next <= now && count < TICKS_AT_ONCE; count++) {
      await fire({ at: this.next, missed: this.next <= missedUntil });
      await this.#reach(this.next);
    }
  }

  protected apply({ at }: { at: number }): void {
    this.#stored = Math.max(this.#stored ?? at, at);
  }

  /** Past what other servers have dealt with, and past the missed ticks that `catch_up` drops. */
  async #skipAhead(now: number, missedUntil: number, catchUp: CatchUp): Promise<void> {
    await this.sync();
    await this.#reach(this.#stored ?? now);
    if (this.next > missedUntil || catchUp === 'all') return;
    await this.#reach(catchUp === 'none' ? missedUntil : this.#lastUntil(missedUntil) - 1);
  }

  /** By halving, since a long stop may have missed millions. */
  #lastUntil(until: number): number {
    let [low, high] = [this.next - 1, until];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (this.#after(middle) <= until) low = middle;
      else high = middle;
    }
    return this.#after(low);
  }

  async #reach(at: number): Promise<void> {
    if (at > (this.#stored ?? -Infinity)) await this.append({ type: 'schedule_reached', at });
    this.next = this.#after(at);
  }

  #after(instant: number): number {
    return this.#schedule.after(instant) ?? Infinity;
  }
}
