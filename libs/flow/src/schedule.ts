import type { Cron } from 'croner';

const SECOND_MS = 1000;
const DAY_MS = 86_400_000;

/**
 * Computes when a cron pattern fires in a time zone. The pattern is matched against the wall clock alone, because
 * croner's own zone support has other rules for which patterns fire twice in an hour that repeats.
 */
export class Schedule {
  readonly #pattern: Cron;
  readonly #zone: Intl.DateTimeFormat;
  /** An hour of `*` or a step names an interval, which goes on while the wall clock repeats itself. */
  readonly #isInterval: boolean;

  /** Throws if the pattern or the zone is invalid. */
  constructor(cron: string, timezone = 'UTC') {
    // croner would read a pattern with a colon as a date.
    if (cron.includes(':')) throw new Error('it holds ":"');
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- Few flows have a schedule.
    const croner = require('croner') as typeof import('croner');
    const fields = fieldsOf(cron);
    // As in Vixie cron, either day field may match unless one of them starts with a star.
    const domAndDow = [fields[3], fields[5]].some((field) => field?.startsWith('*'));
    this.#pattern = new croner.Cron(cron.trim(), { utcOffset: 0, domAndDow });
    this.#zone = new Intl.DateTimeFormat('en', { timeZone: timezone, timeZoneName: 'longOffset' });
    this.#isInterval = /^@hourly$/i.test(fields[0]!) || /[*?/]/.test(fields[2] ?? '');
  }

  /** Gives the first tick after an instant, in milliseconds since 1970, or undefined if there will be none. */
  after(instant: number): number | undefined {
    const repeat = this.#isInterval ? this.#repeatAfter(instant) : undefined;
    if (repeat && instant >= repeat.change) return repeat.tick;
    const first = this.#firstAfter(instant);
    return repeat ? Math.min(repeat.tick, first ?? Infinity) : first;
  }

  /** Writes an instant as the zone's wall clock shows it, in ISO 8601 with the offset. */
  localTimeOf(instant: number): string {
    const offset = this.#offsetAt(instant);
    const wall = new Date(instant + offset).toISOString().slice(0, 19);
    return `${wall}${offset === 0 ? 'Z' : (offset < 0 ? '-' : '+') + new Date(Math.abs(offset)).toISOString().slice(11, 16)}`;
  }

  /** If the wall clock goes back within a day of the instant, gives the next tick in the repeated stretch of time. */
  #repeatAfter(instant: number): { tick: number; change: number } | undefined {
    const second = Math.floor(instant / SECOND_MS) * SECOND_MS;
    const [before, after] = [this.#offsetAt(second - DAY_MS), this.#offsetAt(second + DAY_MS)];
    if (before <= after) return undefined;
    const change = this.#changeBetween(second - DAY_MS, second + DAY_MS);
    const wall = this.#pattern.nextRun(new Date(Math.max(second, change - SECOND_MS) + after));
    return wall && wall.getTime() < change + before ? { tick: wall.getTime() - after, change } : undefined;
  }

  /** Gives the next tick at a time that the wall clock shows for the first time, or skips. */
  #firstAfter(instant: number): number | undefined {
    let wall: Date | null = new Date(instant + this.#offsetAt(instant));
    while ((wall = this.#pattern.nextRun(wall))) {
      const tick = this.firstInstantOf(wall.getTime());
      if (tick > instant) return tick;
    }
    return undefined;
  }

  /** Gives the instant when the wall clock first shows this time, or jumps past it. */
  firstInstantOf(wall: number): number {
    const [before, after] = [this.#offsetAt(wall - DAY_MS), this.#offsetAt(wall + DAY_MS)];
    for (const offset of [before, after]) if (this.#offsetAt(wall - offset) === offset) return wall - offset;
    return this.#changeBetween(wall - after, wall - before);
  }

  /** Finds the first second that has the new offset. */
  #changeBetween(early: number, late: number): number {
    const before = this.#offsetAt(early);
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

/** Says why a pattern means one thing here and another to a scheduler that it looks written for. */
export function ambiguityOf(cron: string): string | undefined {
  const fields = cron.trim().split(/\s+/);
  if (fields.length < 6) return undefined;
  if (fields.length === 6 && (fields[2] === '?' || fields[4] === '?')) {
    const fix = 'Write five fields, with * for ? and weekdays by name, such as "0 12 * * MON".';
    return `AWS reads a sixth field as the year, and Eddy reads the first of six as the second. ${fix}`;
  }
  if (fields[3] === '?' && /(?<![#/\d])\d/.test(fields[5]!))
    return 'Quartz counts weekdays from Sunday as 1, and Eddy from Monday as 1. Name the weekday, such as MON.';
  return undefined;
}

/** Gives a pattern's fields with the second in front. */
function fieldsOf(cron: string): string[] {
  const fields = cron.trim().split(/\s+/);
  return fields.length === 5 ? ['0', ...fields] : fields;
}
