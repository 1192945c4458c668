import { getKey, isContainer, type Json } from '#libs/json';
import { Fault } from '../error.js';
import { lengthOf, substring } from './code-points.js';
import { formatFloat, formatInteger } from './decimal.js';
import { spendOnText, spend } from './evaluation.js';
import { isWhole } from './integers.js';
import { ascii, repr } from './repr.js';
import { countedText, repeatText, toText } from './text.js';
import { asBigInt, asInteger, asMapping, asNumber, explainAbsence, show } from './conversions.js';

const CONVERSION = /%(?:\(([^()]*)\))?([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?[hlL]?([^]?)/g;
export const WRITERS: Record<string, (value: Json) => string> = { s: toText, r: repr, a: ascii };

/**
 * Implements Python's `format % values`. Pairs from `items()` or `dictsort` are lists here, so a list is taken as the
 * arguments unless the format has room for exactly one.
 */
export function percentFormat(format: string, values: Json, isTuple: boolean): string {
  const isSpread = Array.isArray(values) && (isTuple || countConversions(format) > 1);
  const args = isSpread ? values : [values];
  let used = 0;
  const next = (): Json => {
    if (used === args.length) throw new Fault('the format needs more values than were given');
    return args[used++]!;
  };
  const text = substitute(format, CONVERSION, ([whole, key, given = '', size, digits, type = '']) => {
    if (whole === '%%') return '%';
    const width = size === '*' ? asInteger(next()) : Number(size);
    const precision = digits === '*' ? Math.max(0, asInteger(next())) : digits === undefined ? digits : Number(digits);
    const value = key === undefined ? next() : getKey(asMapping(values), key);
    if (value === undefined) throw new Fault(explainAbsence(values, key!));
    const flags = width < 0 ? `${given}-` : given;
    const [lead, body] = convert(value, type, flags, precision);
    const room = Math.abs(width) - lead.length - lengthOf(body);
    if (flags.includes('-')) return lead + body + repeatText(' ', room);
    const isZeroed = flags.includes('0') && !'srac'.includes(type);
    return isZeroed ? lead + repeatText('0', room) + body : repeatText(' ', room) + lead + body;
  });
  const mayGoUnused = !isSpread && isContainer(values);
  if (used < args.length && !mayGoUnused) throw new Fault('the format has no place for some of the values');
  return text;
}

/** Works like `replace` with a function, but counts each piece before the next is made. */
export function substitute(text: string, pattern: RegExp, replace: (match: RegExpExecArray) => string): string {
  let result = '';
  let end = 0;
  spendOnText(text.length);
  for (const match of text.matchAll(pattern)) {
    spend(4);
    result += countedText(text.slice(end, match.index) + replace(match));
    end = match.index + match[0].length;
  }
  return result + countedText(text.slice(end));
}

function countConversions(format: string): number {
  let count = 0;
  for (const [whole] of format.matchAll(CONVERSION)) {
    spend(1);
    if (whole !== '%%' && (count += whole.includes('*') ? 2 : 1) > 1) break;
  }
  return count;
}

/** Gives the sign and prefix, and then the rest, since zeros go between them. */
function convert(value: Json, type: string, flags: string, precision: number | undefined): [string, string] {
  const writer = WRITERS[type];
  if (writer) return ['', precision === undefined ? writer(value) : substring(writer(value), 0, precision)];
  if (type === 'c') return ['', typeof value === 'string' && lengthOf(value) === 1 ? value : character(value)];
  if (!/[diuoxXeEfFgG]/.test(type)) throw new Fault(`${show(`%${type}`)} is not a conversion; write %% for a % sign`);
  const signOf = (number: number | bigint): string =>
    number < 0 ? '-' : flags.includes('+') ? '+' : flags.includes(' ') ? ' ' : '';
  const isAlternate = flags.includes('#');
  if (/[efg]/i.test(type)) {
    const number = asNumber(value);
    return [signOf(number), formatFloat(number, type, precision ?? 6, isAlternate)];
  }
  const integer = asBigInt('diu'.includes(type) && !isWhole(value) ? Math.trunc(asNumber(value)) : value);
  const { digits, prefix } = formatInteger(integer, type);
  return [signOf(integer) + (isAlternate ? prefix : ''), repeatText('0', (precision ?? 0) - digits.length) + digits];
}

export function character(value: Json): string {
  const point = asInteger(value);
  if (point < 0 || point > 0x10ffff) throw new Fault(`${show(point)} is not the number of a character`);
  return String.fromCodePoint(point);
}
