import type { Span } from '#libs/history';
import { numeral } from './words.js';

/** The timeline zooms no further than to this many milliseconds or events. */
const WINDOW_MIN = 4;
const TICKS_MAX = 5;
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** Writes a duration to the millisecond, so that two bars of nearly one length can be told apart. */
export function exactly(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const [hours, minutes] = [Math.floor(ms / HOUR), Math.floor((ms % HOUR) / MINUTE)];
  const seconds = Math.round(ms % MINUTE) / 1000;
  return [hours && `${numeral(hours)} h`, minutes && `${minutes} min`, seconds && `${seconds} s`]
    .filter(Boolean)
    .join(' ');
}

/** Gives a window of about this length round a point, which lies within the whole. */
export function windowAt(centre: number, length: number, [least, most]: Span): Span {
  const size = Math.min(most - least, Math.max(WINDOW_MIN, length));
  const from = Math.min(most - size, Math.max(least, centre - size / 2));
  return [from, from + size];
}

/** Gives a few round values within a window. */
export function ticksIn([from, to]: Span, isTime: boolean): number[] {
  const rough = Math.max(1, (to - from) / TICKS_MAX);
  const unit = (isTime && [HOUR, MINUTE].find((size) => rough > size / 2)) || 1;
  const power = unit * 10 ** Math.max(0, Math.floor(Math.log10(rough / unit)));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough)!;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** Gives where a value lies in a window, as a CSS length. */
export function shareOf(value: number, [from, to]: Span): string {
  return `${100 * Math.min(1, Math.max(0, (value - from) / (to - from)))}%`;
}
