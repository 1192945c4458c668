import type { Cron } from 'croner';

const SECOND_MS = 1000;
const DAY_MS = 86_400_000;

/**
 * When a cron pattern fires in a time zone. The pattern is matched against the wall clock alone, because croner's own
 * zones fire twice in an hour that repeats.
 */
export class Schedule {
  readonly #pattern: Cron;
  readonly #zone: Intl.DateTimeFormat;

  /** Throws if the pattern or the zone is not one. */
  constructor(cron: string, timezone = 'UTC') {
    // croner would take it for a date.
    if (cron.includes(':')) throw new Error('it holds ":"');
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- Few flows have a schedule.
    const croner = require('croner') as typeof import('croner');
    this.#pattern = new croner.Cron(cron.trim(), { utcOffset: 0 });
    this.#zone = new Intl.DateTimeFormat('en', { timeZone: timezone, timeZoneName: 'longOffset' });
  }

  /** The first tick after an instant, in milliseconds since 1970. Undefined if there will be none. */
  after(instant: number): number | undefined {
    let wall: Date | null = new Date(instant + this.#offsetAt(instant));
    while ((wall = this.#pattern.nextRun(wall))) {
      const tick = this.#firstInstantOf(wall.getTime());
      if (tick > instant) return tick;
    }
    return undefined;
  }

  /** When the wall clock first shows this time, or jumps past it. */
  #firstInstantOf(wall: number): number {
    const [before, after] = [this.#offsetAt(wall - DAY_MS), this.#offsetAt(wall + DAY_MS)];
    for (const offset of [before, after]) if (this.#offsetAt(wall - offset) === offset) return wall - offset;
    let [early, late] = [wall - after, wall - before];
    while (late - early > SECOND_MS) {
      const middle = early + Math.floor((late - early) / 2 / SECOND_MS) * SECOND_MS;
      if (this.#offsetAt(middle) === before) early = middle;
      else late = middle;
    }
    return late;
  }

  #offsetAt(instant: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT(?:(.)(\d\d):(\d\d))?/.exec(this.#zone.format(instant))!;
    return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60 * SECOND_MS;
  }
}
