import type { DateTime } from 'luxon';
import { MINUTE_MS } from '../runtime/instants.js';
import { luxon } from '../runtime/libraries.js';
import { joinText } from '../runtime/text.js';
import { MONTHS, partsOf, WEEKDAYS } from './format-codes.js';
import { abbreviationAt, offsetAt } from './zones.js';

/** For each code that writes a number: the number, and how many digits it is padded to. */
const NUMBERS: Record<string, [read: (wall: DateTime) => number, width: number]> = {
  C: [({ year }) => Math.floor(year / 100), 2],
  d: [({ day }) => day, 2],
  e: [({ day }) => day, 2],
  f: [({ millisecond }) => millisecond * 1000, 6],
  G: [({ weekYear }) => weekYear, 4],
  H: [({ hour }) => hour, 2],
  I: [({ hour }) => hour % 12 || 12, 2],
  j: [({ ordinal }) => ordinal, 3],
  m: [({ month }) => month, 2],
  M: [({ minute }) => minute, 2],
  S: [({ second }) => second, 2],
  u: [({ weekday }) => weekday, 1],
  U: [({ ordinal, weekday }) => Math.floor((ordinal + 6 - (weekday % 7)) / 7), 2],
  V: [({ weekNumber }) => weekNumber, 2],
  w: [({ weekday }) => weekday % 7, 1],
  W: [({ ordinal, weekday }) => Math.floor((ordinal + 7 - weekday) / 7), 2],
  y: [({ year }) => year % 100, 2],
  Y: [({ year }) => year, 4],
};

export function strftime(instant: number, format: string, zone: string): string {
  const offset = offsetAt(zone, instant);
  const wall = luxon().DateTime.fromMillis(instant + offset, { zone: 'utc', locale: 'en-US' });
  const word = (code: string): string => {
    if (code === 'a' || code === 'A') return WEEKDAYS[wall.weekday % 7]!.slice(0, code === 'a' ? 3 : undefined);
    if (code === 'b' || code === 'B') return MONTHS[wall.month - 1]!.slice(0, code === 'b' ? 3 : undefined);
    if (code === 'p') return wall.hour < 12 ? 'AM' : 'PM';
    if (code === 's') return String(Math.floor(instant / 1000));
    if (code === 'Z') return abbreviationAt(zone, instant) ?? offsetText(offset, '').replace(/00$/, '');
    return offsetText(offset, code === ':z' ? ':' : '');
  };
  const texts = partsOf(format).map((part) => {
    if (typeof part === 'string') return part;
    const [read, width = 0] = NUMBERS[part.code] ?? [];
    return read ? String(read(wall)).padStart(part.isBare ? 0 : width, part.code === 'e' ? ' ' : '0') : word(part.code);
  });
  return joinText(texts, '');
}

function offsetText(offset: number, separator: string): string {
  const minutes = Math.floor(Math.abs(offset) / MINUTE_MS);
  const digits = [Math.floor(minutes / 60), minutes % 60].map((number) => String(number).padStart(2, '0'));
  return (offset < 0 ? '-' : '+') + digits.join(separator);
}
