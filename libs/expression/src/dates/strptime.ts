import { Fault } from '../error.js';
import { show } from '../runtime/conversions.js';
import { spend } from '../runtime/evaluation.js';
import { DAY_MS, millisecondsOf, offsetOf, wallTimeOf, type Reading } from '../runtime/instants.js';
import { MONTHS, partsOf, WEEKDAYS, type Part } from './format-codes.js';

type Field = 'year' | 'month' | 'day' | 'ordinal' | 'weekday' | 'hour' | 'half' | 'minute' | 'second';
type Fields = Partial<Record<Field | 'fraction' | 'offset' | 'universal' | 'epoch', number>>;
type Reader = [field: keyof Fields, pattern: string, read: (text: string) => number];

const TEXT_MAX = 2000;
const DAY: Reader = ['day', '3[01]|[12]\\d|0?[1-9]', Number];
const ONE_TO_TWELVE = '1[0-2]|0?[1-9]';
const OFFSET: Reader = ['offset', 'Z|[+-]\\d\\d(?::?\\d\\d)?', offsetOf];

function named(field: Field, names: string[], first: number): Reader {
  const short = names.map((name) => name.slice(0, 3).toLowerCase());
  return [field, [...names, ...short].join('|'), (text) => first + short.indexOf(text.slice(0, 3).toLowerCase())];
}

const READERS: Record<string, Reader> = {
  Y: ['year', '\\d{4}', Number],
  y: ['year', '\\d\\d', (text) => Number(text) + (Number(text) < 69 ? 2000 : 1900)],
  m: ['month', ONE_TO_TWELVE, Number],
  b: named('month', MONTHS, 1),
  B: named('month', MONTHS, 1),
  d: DAY,
  e: DAY,
  j: ['ordinal', '\\d{1,3}', Number],
  a: named('weekday', WEEKDAYS, 0),
  A: named('weekday', WEEKDAYS, 0),
  u: ['weekday', '[1-7]', (text) => Number(text) % 7],
  w: ['weekday', '[0-6]', Number],
  H: ['hour', '2[0-3]|[01]?\\d', Number],
  I: ['hour', ONE_TO_TWELVE, (text) => Number(text) % 12],
  p: ['half', '[AP]M', (text) => (/^p/i.test(text) ? 12 : 0)],
  M: ['minute', '[0-5]?\\d', Number],
  S: ['second', '[0-5]?\\d', Number],
  f: ['fraction', '\\d{1,9}', millisecondsOf],
  z: OFFSET,
  ':z': OFFSET,
  // Other abbreviations each stand for several zones.
  Z: ['universal', 'UTC|GMT|Z', () => 0],
  s: ['epoch', '-?\\d{1,12}', Number],
};

export function strptime(text: string, format: string): Reading {
  const parts = partsOf(format.trim());
  const codes = parts.flatMap((part) => (typeof part === 'string' ? [] : part.code));
  const readers = readersOf(codes);
  spend(100 + Math.min(text.length, TEXT_MAX));
  // Each field comes once and has few lengths, and no part repeats without a bound, so there is little to backtrack over.
  const pattern = new RegExp(`^${parts.map(patternOf).join('').replace(/\s+/g, ' ')}$`, 'i');
  const match = text.length > TEXT_MAX ? null : pattern.exec(text.trim().replace(/\s+/g, ' '));
  if (!match) throw new Fault(`${show(text)} is not a time in the format ${show(format)}`);
  const fields: Fields = Object.fromEntries(readers.map(([field, , read], index) => [field, read(match[index + 1]!)]));
  if (codes.includes('I')) fields.hour! += fields.half!;
  const { epoch, fraction = 0, offset = fields.universal } = fields;
  if (epoch !== undefined) return { wall: epoch * 1000 + fraction, offset: 0 };
  const wall = wallOf(fields);
  if (wall === undefined || Number.isNaN(offset)) throw new Fault(`${show(text)} is a date that does not exist`);
  return { wall: wall + fraction, offset };
}

function readersOf(codes: string[]): Reader[] {
  if (codes.includes('I') !== codes.includes('p'))
    throw new Fault('%I and %p go together; %H is the hour from 0 to 23');
  const seen = new Set<string>();
  return codes.map((code) => {
    const reader = READERS[code];
    if (!reader) throw new Fault(`%${code} can be written, but not read`);
    if (seen.has(reader[0])) throw new Fault(`the format gives the ${reader[0]} twice`);
    seen.add(reader[0]);
    return reader;
  });
}

function patternOf(part: Part): string {
  return typeof part === 'string' ? part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') : `(${READERS[part.code]![1]})`;
}

/** Gives undefined if the date does not exist, or its weekday or its day of the year contradicts the rest. */
function wallOf({ year, month, day, ordinal, weekday, hour, minute, second }: Fields): number | undefined {
  const at = (inMonth = 1, onDay = 1): number | undefined =>
    wallTimeOf(year ?? 1900, inMonth, onDay, hour, minute, second);
  const wall = ordinal === undefined ? at(month, day) : (at() ?? NaN) + (ordinal - 1) * DAY_MS;
  const date = new Date(wall ?? NaN);
  const isWholeDate = year !== undefined && (day ?? ordinal) !== undefined;
  const pairs = [
    [year ?? 1900, date.getUTCFullYear()],
    [month, date.getUTCMonth() + 1],
    [day, date.getUTCDate()],
    [isWholeDate ? weekday : undefined, date.getUTCDay()],
  ];
  return pairs.every(([given, found]) => given === undefined || given === found) ? wall : undefined;
}
