import { BigInteger, isContainer, stringifyJson, type Json } from '#libs/json';
import { compareText } from './code-points.js';
import { current, reserve, spendOnText, spend } from './evaluation.js';
import { bigDigitsOf } from './integers.js';
import { keysOf } from './conversions.js';

/** A notation is a syntax for writing nested values, such as JSON or Python. */
export interface Notation {
  string(text: string): string;
  /** With this, a whole number past 2^53, exact or not, is written as its digits in quotes. */
  quotesBigIntegers?: boolean;
  /** These are the words for null, false and true. */
  constants: [string, string, string];
  comma: string;
  colon: string;
  sortsKeys: boolean;
  /** With an indent, each item goes on its own line. */
  indent?: string;
}

export const COMPACT: Notation = {
  string: (text) => `"${rewrite(text, (piece) => JSON.stringify(piece).slice(1, -1))}"`,
  constants: ['null', 'false', 'true'],
  comma: ',',
  colon: ':',
  sortsKeys: false,
};
const CANONICAL: Notation = { ...COMPACT, sortsKeys: true, quotesBigIntegers: true };

/** Writes a value as a template does: lists and mappings as compact JSON, and null as nothing. */
export function toText(value: Json): string {
  if (typeof value === 'string') return value;
  if (value === null) return '';
  if (!isContainer(value)) return String(value);
  return current() ? write(value, COMPACT) : stringifyJson(value);
}

/**
 * Gives a key that two values share only if they are deeply the same, whatever the order of their keys. A big integer
 * equals both its digits as text and the double of the same value, so all three have one key.
 */
export function canonical(value: Json): string {
  return write(value, CANONICAL);
}

/** Writes a value and counts on the way, since a value that shares parts can be small in memory and huge as text. */
export function write(value: Json, notation: Notation, margin = '\n'): string {
  spend(1);
  if (typeof value === 'string') return notation.string(value);
  if (typeof value === 'number') {
    const digits = notation.quotesBigIntegers ? bigDigitsOf(value) : undefined;
    return digits === undefined ? countedText(String(value)) : notation.string(digits);
  }
  if (typeof value === 'boolean' || value === null)
    return countedText(notation.constants[value === null ? 0 : value ? 2 : 1]);
  if (value instanceof BigInteger)
    return notation.quotesBigIntegers ? notation.string(value.digits) : countedText(value.digits);
  const { indent } = notation;
  const inner = indent === undefined ? '' : margin + indent;
  const isList = Array.isArray(value);
  const keys = isList ? [] : keysOf(value);
  if (notation.sortsKeys) keys.sort(compareText);
  const count = isList ? value.length : keys.length;
  reserve(2 + count * (notation.comma.length + inner.length));
  if (count === 0) return isList ? '[]' : '{}';
  const items = isList
    ? value.map((item) => write(item, notation, inner))
    : keys.map((key) => notation.string(key) + notation.colon + write(value[key]!, notation, inner));
  const body = inner + items.join(notation.comma + inner) + (indent === undefined ? '' : margin);
  return isList ? `[${body}]` : `{${body}}`;
}

const PIECE_LENGTH = 1 << 16;

/**
 * Converts text character by character, as escaping does. The result can be many times longer, so it is made and
 * counted in pieces.
 */
export function rewrite(text: string, convert: (piece: string) => string): string {
  let result = '';
  for (let start = 0, end; start < text.length; start = end) {
    end = start + PIECE_LENGTH;
    if (text.codePointAt(end - 1)! > 0xffff) end++;
    result += countedText(convert(text.slice(start, end)));
  }
  return result;
}

/** Counts a text after it was made. That is safe only if the text cannot be much longer than its source. */
export function countedText(text: string): string {
  reserveText(text.length);
  return text;
}

export function reserveText(length: number): void {
  reserve(length);
  spendOnText(length);
}

export function repeatText(text: string, count: number): string {
  if (count <= 0 || text === '') return '';
  reserveText(text.length * count);
  return text.repeat(count);
}

export function joinText(parts: string[], separator: string): string {
  let length = separator.length * Math.max(0, parts.length - 1);
  for (const part of parts) length += part.length;
  reserveText(length);
  return parts.join(separator);
}

/** Escapes everything but letters, digits and `_.-~`. Half a surrogate pair is written as U+FFFD. */
export function percentEncode(text: string): string {
  return rewrite(text, (piece) =>
    encodeURIComponent(piece.replace(/\p{Cs}/gu, '\ufffd')).replace(
      /[!'()*]/g,
      (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
    ),
  );
}
