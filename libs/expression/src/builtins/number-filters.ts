import { Fault } from '../error.js';
import type { Json } from '../json.js';
import { power } from '../runtime/arithmetic.js';
import { fixed, roundTo } from '../runtime/decimal.js';
import { scan } from '../runtime/evaluation.js';
import { asInteger, asNumber, finite, isNumeric, isTruthy, show } from '../runtime/values.js';
import { type Builtin, onJson } from './builtin.js';
import { strip } from './strings.js';

const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const PREFIXES: Record<string, number> = { '0b': 2, '0o': 8, '0x': 16 };
const DIGITS_MAX = 4300;

/** What Python's `float` makes of a value, if anything. */
function parseDecimal(value: Json): number | undefined {
  if (typeof value !== 'string') return isNumeric(value) ? Number(value) : undefined;
  scan(value.length);
  if (value.length > DIGITS_MAX) return undefined;
  const text = strip(value, null, 'both').replace(/(?<=\d)_(?=\d)/g, '');
  if (/^[+-]?(?:inf|infinity|nan)$/i.test(text)) return NaN;
  return DECIMAL.test(text) ? Number(text) : undefined;
}

/** An integer that a double would round stays text, as it does everywhere else. */
function parseInteger(text: string, base: number): Json | undefined {
  if (text.length > DIGITS_MAX) return undefined;
  const [, sign, rest] = /^([+-]?)([^]*)$/.exec(strip(text, null, 'both').toLowerCase())!;
  const prefixed = PREFIXES[rest!.slice(0, 2)];
  const radix = base === 0 ? (prefixed ?? 10) : base;
  const body = prefixed === radix ? rest!.slice(2).replace(/^_/, '') : rest!;
  if (radix < 2 || radix > 36 || !/^[\da-z]+(?:_[\da-z]+)*$/.test(body)) return undefined;
  scan(body.length * 8);
  let total = 0n;
  for (const character of body.replaceAll('_', '')) {
    const digit = parseInt(character, radix);
    if (Number.isNaN(digit)) return undefined;
    total = total * BigInt(radix) + BigInt(digit);
  }
  if (sign === '-') total = -total;
  return Number.isSafeInteger(Number(total)) ? Number(total) : String(total);
}

function int(value: Json, fallback: Json = 0, base: Json = 10): Json {
  const exact = typeof value === 'string' ? parseInteger(value, asInteger(base)) : undefined;
  if (exact !== undefined) return exact;
  const number = parseDecimal(value);
  return number === undefined || !Number.isFinite(number) ? fallback : finite(Math.trunc(number));
}

function float(value: Json, fallback: Json = 0): Json {
  const number = parseDecimal(value);
  return number === undefined ? fallback : finite(number);
}

function round(value: Json, precision: Json = 0, method: Json = 'common'): Json {
  const places = precision === null ? 0 : asInteger(precision);
  if (method === 'common') return finite(roundTo(asNumber(value), places));
  if (method !== 'ceil' && method !== 'floor') throw new Fault("the method must be 'common', 'ceil' or 'floor'");
  const scale = power(10, places);
  return finite(Math[method](asNumber(value) * scale) / scale);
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
  abs: onJson('', (value) => Math.abs(asNumber(value))),
  filesizeformat: onJson('binary?', filesizeformat),
  float: onJson('default?', float),
  int: onJson('default? base?', int),
  round: onJson('precision? method?', round),
};
