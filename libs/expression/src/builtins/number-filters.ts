import { BigInteger, DIGITS_MAX, TOO_MANY_DIGITS, type Json } from '#libs/json';
import { Fault } from '../error.js';
import { power } from '../runtime/arithmetic.js';
import { fixed, roundTo } from '../runtime/decimal.js';
import { spendOnText, spend } from '../runtime/evaluation.js';
import { floorOf, fromBigInt, isWhole, magnitudeOf, nearestOf, toBigInt } from '../runtime/integers.js';
import { asInteger, asNumber, finite, isNumeric, isTruthy, show } from '../runtime/conversions.js';
import { type Builtin, onJson } from './builtin.js';
import { strip } from './strings.js';

const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const PREFIXES: Record<string, number> = { '0b': 2, '0o': 8, '0x': 16 };
/** For each radix, this pattern finds a character that is not one of its digits. */
const NOT_DIGITS = Array.from(
  { length: 37 },
  (_, radix) => new RegExp(`[^${'0123456789abcdefghijklmnopqrstuvwxyz'.slice(0, radix)}]`),
);

/** Converts a value as Python's `float` does, or gives undefined. */
function parseDecimal(value: Json): number | undefined {
  if (typeof value !== 'string') return isNumeric(value) ? Number(value) : undefined;
  spendOnText(value.length);
  if (value.length > DIGITS_MAX) return undefined;
  const text = strip(value, null, 'both').replace(/(?<=\d)_(?=\d)/g, '');
  if (/^[+-]?(?:inf|infinity|nan)$/i.test(text)) return NaN;
  return DECIMAL.test(text) ? Number(text) : undefined;
}

function parseInteger(text: string, base: number): Json | undefined {
  spendOnText(text.length);
  const [, sign, rest] = /^([+-]?)([^]*)$/.exec(strip(text, null, 'both').toLowerCase())!;
  const prefixed = PREFIXES[rest!.slice(0, 2)];
  const radix = base === 0 ? (prefixed ?? 10) : base;
  const body = prefixed === radix ? rest!.slice(2).replace(/^_/, '') : rest!;
  if (radix < 2 || radix > 36 || /^$|^_|__|_$/.test(body)) return undefined;
  const digits = body.replaceAll('_', '');
  if (NOT_DIGITS[radix]!.test(digits)) return undefined;
  if (digits.length > DIGITS_MAX) throw new Fault(TOO_MANY_DIGITS);
  spendOnText(digits.length * 8);
  let total = 0n;
  for (const character of digits) total = total * BigInt(radix) + BigInt(parseInt(character, radix));
  return fromBigInt(sign === '-' ? -total : total);
}

function int(value: Json, fallback: Json = 0, base: Json = 10): Json {
  if (value instanceof BigInteger) return value;
  const exact = typeof value === 'string' ? parseInteger(value, asInteger(base)) : undefined;
  if (exact !== undefined) return exact;
  const number = parseDecimal(value);
  return number === undefined || !Number.isFinite(number) ? fallback : fromBigInt(BigInt(Math.trunc(number)));
}

function float(value: Json, fallback: Json = 0): Json {
  const number = parseDecimal(value);
  return number === undefined ? fallback : finite(number);
}

function round(value: Json, precision: Json = 0, method: Json = 'common'): Json {
  const places = precision === null ? 0 : asInteger(precision);
  if (method !== 'common' && method !== 'ceil' && method !== 'floor') {
    throw new Fault("the method must be 'common', 'ceil' or 'floor'");
  }
  if (isWhole(value)) return fromBigInt(roundWhole(toBigInt(value), places, method));
  if (method === 'common') return finite(roundTo(asNumber(value), places));
  const scale = power(10, places);
  return finite(Math[method](asNumber(value) * scale) / scale);
}

function roundWhole(value: bigint, places: number, method: 'common' | 'ceil' | 'floor'): bigint {
  if (places >= 0) return value;
  const zeros = Math.min(-places, DIGITS_MAX + 1);
  spend(zeros / 8);
  const unit = 10n ** BigInt(zeros);
  if (method === 'common') return nearestOf(value, unit) * unit;
  return (method === 'floor' ? floorOf(value, unit) : -floorOf(-value, unit)) * unit;
}

function abs(value: Json): Json {
  return value instanceof BigInteger ? fromBigInt(magnitudeOf(toBigInt(value))) : Math.abs(asNumber(value));
}

function filesizeformat(value: Json, binary: Json = false): Json {
  const bytes = parseDecimal(value);
  if (bytes === undefined) throw new Fault(`expected a number, not ${show(value)}`);
  const base = isTruthy(binary) ? 1024 : 1000;
  if (finite(bytes) < base) return bytes === 1 ? '1 Byte' : `${Math.trunc(bytes)} Bytes`;
  let rank = 1;
  while (rank < 8 && bytes >= power(base, rank + 1)) rank++;
  const unit = base === 1024 ? `${'KMGTPEZY'[rank - 1]}iB` : `${'kMGTPEZY'[rank - 1]}B`;
  return `${fixed((base * bytes) / power(base, rank + 1), 1)} ${unit}`;
}

export const NUMBER_FILTERS: Record<string, Builtin> = {
  abs: onJson('', abs),
  filesizeformat: onJson('binary?', filesizeformat),
  float: onJson('default?', float),
  int: onJson('default? base?', int),
  round: onJson('precision? method?', round),
};
