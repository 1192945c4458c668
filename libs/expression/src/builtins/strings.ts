import type { Json } from '#libs/json';
import { Fault } from '../error.js';
import { lengthOf } from '../runtime/code-points.js';
import { OBJECT_BYTES, reserve, spendOnText, spend } from '../runtime/evaluation.js';
import { findText } from '../runtime/search.js';
import { countedText, repeatText, reserveText } from '../runtime/text.js';
import { asInteger, asString } from '../runtime/conversions.js';

/** Python counts these characters as white space. They are written for use inside a character class. */
export const SPACES = '\\t-\\r\\x1c- \\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000';
const SPACE = new RegExp(`[${SPACES}]`);
// eslint-disable-next-line no-control-regex -- Python also ends a line at the three separator characters.
const LINE_END = /\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]/g;

export function matches(text: string, pattern: RegExp): boolean {
  spendOnText(text.length);
  return pattern.test(text);
}

export const isLower = (text: string): boolean =>
  matches(text, /\p{Lowercase}/u) && !/[\p{Uppercase}\p{Lt}]/u.test(text);
export const isUpper = (text: string): boolean =>
  matches(text, /\p{Uppercase}/u) && !/[\p{Lowercase}\p{Lt}]/u.test(text);

export function lower(text: string): string {
  reserveText(text.length);
  return text.toLowerCase();
}

export function upper(text: string): string {
  reserveText(text.length);
  return text.toUpperCase();
}

export function capitalize(text: string): string {
  const [first = ''] = text;
  const [head = '', ...tail] = first.toUpperCase();
  return head + tail.join('').toLowerCase() + lower(text).slice(first.toLowerCase().length);
}

/** Strips any of `characters`, or white space if that is null. */
export function strip(text: string, characters: Json, sides: 'left' | 'right' | 'both'): string {
  const set = characters === null ? undefined : new Set(countedText(asString(characters)));
  const isStripped = (character: string): boolean => {
    spend(0.25);
    return set ? set.has(character) : SPACE.test(character);
  };
  let [start, end] = [0, text.length];
  while (sides !== 'right' && start < end) {
    const width = text.codePointAt(start)! > 0xffff ? 2 : 1;
    if (!isStripped(text.slice(start, start + width))) break;
    start += width;
  }
  while (sides !== 'left' && start < end) {
    const width = text.codePointAt(end - 2)! > 0xffff ? 2 : 1;
    if (!isStripped(text.slice(end - width, end))) break;
    end -= width;
  }
  return text.slice(start, end);
}

export function pad(text: string, width: Json, fill: Json, align: '<' | '>' | '^'): string {
  const filler = asString(fill);
  if (lengthOf(filler) !== 1) throw new Fault('the fill must be one character');
  const size = asInteger(width);
  const room = size - lengthOf(text);
  // When the room is odd, Python puts the spare character on the left only if the width is odd too.
  const left = align === '<' ? 0 : align === '>' ? room : Math.floor(room / 2) + (room & size & 1);
  return room <= 0 ? text : repeatText(filler, left) + countedText(text) + repeatText(filler, room - left);
}

/** Slices one piece from a text that is being split, and counts its cost. */
export function piece(text: string, start: number, end?: number): string {
  spend(1);
  reserve(OBJECT_BYTES / 2);
  return text.slice(start, end);
}

export function splitLines(text: string, keepsEnds = false): string[] {
  const lines: string[] = [];
  let start = 0;
  spendOnText(text.length);
  for (const { 0: ending, index } of text.matchAll(LINE_END)) {
    lines.push(piece(text, start, keepsEnds ? index + ending.length : index));
    start = index + ending.length;
  }
  if (start < text.length) lines.push(piece(text, start));
  return lines;
}

/** Cuts at the first `limit` occurrences of `separator`, or at all of them if that is negative. */
export function splitAt(text: string, separator: string, limit: number): string[] {
  const parts: string[] = [];
  let start = 0;
  for (
    let at;
    parts.length !== limit && (at = findText(text, separator, start)) !== -1;
    start = at + separator.length
  ) {
    parts.push(piece(text, start, at));
  }
  parts.push(piece(text, start));
  return parts;
}

export function replace(text: string, old: string, replacement: string, limit: number): string {
  const parts = old === '' ? splitEverywhere(text, limit) : splitAt(text, old, limit);
  reserveText(text.length + (parts.length - 1) * (replacement.length - old.length));
  return parts.join(replacement);
}

function splitEverywhere(text: string, limit: number): string[] {
  if (limit === 0) return [text];
  const parts = [''];
  let start = 0;
  for (const character of text) {
    if (parts.length === limit) break;
    parts.push(piece(text, start, (start += character.length)));
  }
  parts.push(text.slice(start));
  return parts;
}
