/** The date is required. The time may stop after its hours, minutes, seconds or their fraction, and may have an offset. */
const ISO =
  /^(\d{4})-(\d\d)-(\d\d)(?:[Tt ](\d\d)(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)? ?([Zz]|[+-]\d\d(?::?\d\d)?)?)?$/;

export const MINUTE_MS = 60_000;
export const DAY_MS = 86_400_000;

/** A wall time is what a clock on the wall says, counted in milliseconds as if that clock were in UTC. */
export interface Reading {
  wall: number;
  /** The offset from UTC is in milliseconds, and undefined if the text has none. */
  offset: number | undefined;
}

/** Gives undefined for a date or a time of day that does not exist. */
export function wallTimeOf(
  year: number,
  month: number,
  day: number,
  hour = 0,
  minute = 0,
  second = 0,
): number | undefined {
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  const exists = year >= 1 && date.getUTCMonth() === month - 1 && date.getUTCDate() === day;
  return exists && hour < 24 && minute < 60 && second < 60 ? date.setUTCHours(hour, minute, second) : undefined;
}

/** Reads `Z`, `+01`, `+0100` or `+01:00`. Gives NaN for an offset that cannot be. */
export function offsetOf(text: string): number {
  const digits = text.slice(1).replace(':', '');
  const [hours, minutes] = [Number(digits.slice(0, 2)), Number(digits.slice(2))];
  return hours < 24 && minutes < 60 ? (text[0] === '-' ? -1 : 1) * (hours * 60 + minutes) * MINUTE_MS : NaN;
}

export function millisecondsOf(fraction: string): number {
  return Number(fraction.slice(0, 3).padEnd(3, '0'));
}

/** `Date.parse` cannot do this: it takes 30 February, and reads a time with no offset in the machine's own zone. */
export function readIso(text: string): Reading | undefined {
  const [, year, month, day, hour = 0, minute = 0, second = 0, fraction = '', zone] = ISO.exec(text.trim()) ?? [];
  const wall = wallTimeOf(Number(year), Number(month), Number(day), Number(hour), Number(minute), Number(second));
  const offset = zone === undefined ? undefined : offsetOf(zone);
  return wall === undefined || Number.isNaN(offset) ? undefined : { wall: wall + millisecondsOf(fraction), offset };
}

/** Reads ISO 8601 text as milliseconds since 1970. A time with no offset is in UTC. */
export function instantOf(text: string): number | undefined {
  const reading = readIso(text);
  return reading && reading.wall - (reading.offset ?? 0);
}
