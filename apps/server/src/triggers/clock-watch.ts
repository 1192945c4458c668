import { uptime } from 'node:os';
import { CLOCK_SKEW_MS, systemClock, type Clock } from '#libs/runtime';

export interface ScheduleClock extends Clock {
  /** Milliseconds since some moment, which setting the clock does not change. */
  elapsed(): number;
}

/** The system's uptime goes on while it is suspended, so waking up is no jump. */
export const scheduleClock: ScheduleClock = { ...systemClock, elapsed: () => uptime() * 1000 };

export interface Reading {
  now: number;
  /** How far the clock has jumped since the last reading: forward, back if negative, or 0. */
  jump: number;
  /** How long ago the clock jumped forward. Infinity if it has not, or has come back since. */
  aheadFor: number;
}

/** Tells a clock that has been set from time that has passed. */
export class ClockWatch {
  #offset: number | undefined;
  /** The forward jumps that have not been taken back, oldest first. */
  #jumps: { at: number; offsetBefore: number }[] = [];

  constructor(private readonly clock: ScheduleClock) {}

  read(): Reading {
    const [now, elapsed] = [this.clock.now(), this.clock.elapsed()];
    const offset = now - elapsed;
    const offsetBefore = this.#offset ?? offset;
    this.#offset = offset;
    const jump = Math.abs(offset - offsetBefore) > CLOCK_SKEW_MS ? offset - offsetBefore : 0;
    if (jump > 0) this.#jumps.push({ at: elapsed, offsetBefore });
    if (jump < 0) this.#jumps = this.#jumps.filter((one) => offset > one.offsetBefore + CLOCK_SKEW_MS);
    return { now, jump, aheadFor: elapsed - (this.#jumps.at(-1)?.at ?? -Infinity) };
  }
}
