import type { PlanLimit } from '#libs/flow';
import { believed, HORIZON_MS_MAX, type Asked, type Shares, type Span } from './shares.js';

/** Starts are spread over a little more than their period, since calls reach a partner less evenly than they leave. */
const HEADROOM_SHARE = 0.03;
const HEADROOM_MS_MAX = 1000;
/** Part of the headroom lets a start be late without putting off those after it. */
const TOLERANCE_SHARE = 0.4;
const TOLERANCE_MS_MAX = 25;
/** Timers cannot keep starts apart by less than this, so such starts go in small bunches. */
const TIMER_MS = 2;
/** An attempt is let through this long before its instant, so that its start is stored by then. */
export const LEAD_MS = 150;
/** A process that is alone under a key takes time ahead of need, and takes more before that runs out. */
const LEASE_MS = 500;
const RENEW_MS = 250;
/** Among several, a process takes at most this much at once. It asks sooner for each turn that the others have had. */
const SLICE_MS = 200;
const SOONER_MS = 100;
/** A span that begins at once, or follows a missed one, is widened to allow for the time that storing takes. */
const SLACK_MS = 50;
const DOUBLINGS_MAX = 5;

/** An attempt starts at least `interval` after the last start under its key. Both are in milliseconds. */
export interface Spacing {
  interval: number;
  tolerance: number;
}

export function spacingOf({ rate, per_seconds }: PlanLimit): Spacing {
  const headroom = Math.min(per_seconds * 1000 * HEADROOM_SHARE, HEADROOM_MS_MAX);
  return {
    interval: rate === undefined ? 0 : (per_seconds * 1000 + headroom) / rate,
    tolerance: Math.min(headroom * TOLERANCE_SHARE, TOLERANCE_MS_MAX),
  };
}

/** Spreads one process's starts under one key over the spans that the process has been given. */
export class Pace {
  /** The last start here was due at this time. */
  last = 0;
  /** So many attempts have been let through and have not started. The last of them is expected at `#planned`. */
  backlog = 0;
  #planned = 0;
  #spans: Span[] = [];
  #hasStarted = false;
  /** So many spans in a row have passed with no start. */
  #misses = 0;
  #turnsSeen: number | undefined;

  /** Forgets the spans that are over, and those that were given before the clock went back. */
  passTime(now: number): void {
    this.last = believed(this.last, now);
    this.#planned = believed(this.#planned, now);
    for (let span; (span = this.#spans[0]);) {
      if (span.until + TOLERANCE_MS_MAX >= now && believed(span.until, now) === span.until) return;
      this.#misses = this.last < span.from ? Math.min(this.#misses + 1, DOUBLINGS_MAX) : 0;
      this.#spans.shift();
    }
  }

  /** When one more attempt could start at the earliest, if spans were no obstacle. */
  earliest({ interval }: Spacing, now: number): number {
    const previous = this.backlog === 0 ? this.last : Math.max(this.#planned, this.last + this.backlog * interval);
    return Math.max(previous + interval, now);
  }

  /** Gives the first instant from a time on that lies in a span. */
  instantFrom(time: number): number | undefined {
    for (const { from, until } of this.#spans) if (time <= until) return Math.max(time, from);
    return undefined;
  }

  plan(instant: number): void {
    this.backlog += 1;
    this.#planned = instant;
  }

  /** Gives the instant of the next start. It may have just passed, but not before `readyAt` if timers can help that. */
  due({ interval, tolerance }: Spacing, now: number, readyAt: number): number | undefined {
    return this.instantFrom(Math.max(this.last + interval, now - tolerance, interval < TIMER_MS ? 0 : readyAt));
  }

  start(instant: number): void {
    this.backlog -= 1;
    this.last = instant;
    this.#hasStarted = true;
  }

  startLate({ interval }: Spacing, now: number): void {
    this.last = Math.max(now, this.last < now - TIMER_MS ? 0 : this.last + interval);
  }

  /** Gives the request for time that `count` attempts call for, or else the time at which to think again. */
  request(
    { interval }: Spacing,
    count: number,
    now: number,
    shares: Shares | undefined,
    owner: string,
    isAlone: boolean,
  ): Asked['time'] | number {
    const end = this.#spans.at(-1)?.until ?? 0;
    const lacking = isAlone ? 0 : count - this.#capacity(interval, now);
    const isRunningOut = (count > 0 || this.#hasStarted) && this.isRunningOut(now);
    if (isAlone ? !isRunningOut : lacking <= 0) return count > 0 ? Math.max(end, now) + TOLERANCE_MS_MAX + 1 : Infinity;

    const earliest = Math.max(now, (isAlone ? this.last : Math.max(end, this.last)) + interval);
    const isBehindOthers = shares !== undefined && shares.last_owner !== owner;
    const from = isBehindOthers ? Math.max(earliest, believed(shares.last, now) + interval) : earliest;
    const missedTurns = shares ? Math.max(0, shares.turns - (this.#turnsSeen ??= shares.turns)) : 0;
    const askAt = from - Math.min(LEAD_MS + missedTurns * SOONER_MS, HORIZON_MS_MAX - 1);
    if (askAt > now) return count > 0 ? askAt : Infinity;

    this.#hasStarted = false;
    if (isAlone) return { earliest, interval, ms: LEASE_MS * 2 ** this.#misses };
    const starts = Math.min(lacking, Math.max(1, Math.floor(SLICE_MS / interval)));
    const slack = this.#misses > 0 || from < now + SLACK_MS ? SLACK_MS * 2 ** this.#misses : 0;
    return { earliest, interval, ms: (starts - 1) * interval + Math.max(slack, Math.min(interval / 100, LEASE_MS)) };
  }

  isRunningOut(now: number): boolean {
    return (this.#spans.at(-1)?.until ?? 0) < now + RENEW_MS;
  }

  add(span: Span, turns: number): void {
    this.#spans.push(span);
    this.#turnsSeen = turns;
  }

  giveUpSpans(): void {
    this.#spans = [];
    this.#hasStarted = false;
  }

  /** How many more starts fit in the spans. */
  #capacity(interval: number, now: number): number {
    let count = 0;
    for (const { from, until } of this.#spans) {
      const room = until - Math.max(from, this.last + interval, now);
      if (room >= 0) count += interval === 0 ? Infinity : Math.floor(room / interval) + 1;
    }
    return count;
  }
}
