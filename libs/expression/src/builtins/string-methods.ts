import type { Json } from '#libs/json';
import { Fault } from '../error.js';
import { slice, iterate } from '../runtime/access.js';
import { lengthOf } from '../runtime/code-points.js';
import { spendOnText, spend } from '../runtime/evaluation.js';
import { substitute } from '../runtime/percent-format.js';
import { findLastText, findText } from '../runtime/search.js';
import { joinText, repeatText } from '../runtime/text.js';
import { asInteger, asMapping, asString, isTruthy, show, toJson } from '../runtime/conversions.js';
import { braceFormat } from './brace-format.js';
import { type Builtin, table, builtinsOn } from './builtin.js';
import { pairsOf } from './list-filters.js';
import {
  capitalize,
  isLower,
  isUpper,
  lower,
  matches,
  pad,
  piece,
  replace,
  SPACES,
  splitAt,
  splitLines,
  strip,
  upper,
} from './strings.js';

const onString = builtinsOn((subject) => asString(toJson(subject)));

const WORD = new RegExp(`[^${SPACES}]+`, 'g');
const CASED_RUN = /\p{Cased}+/gu;

function separatorOf(value: Json): string {
  if (value === '') throw new Fault('the separator cannot be empty');
  return asString(value);
}

function wordsOf(text: string): { word: string; start: number }[] {
  spendOnText(text.length);
  return Array.from(text.matchAll(WORD), ({ 0: word, index }) => ({ word: piece(word, 0), start: index }));
}

function split(text: string, separator: Json = null, maxsplit: Json = -1): Json {
  const limit = asInteger(maxsplit);
  if (separator !== null) return splitAt(text, separatorOf(separator), limit);
  const words: string[] = [];
  spendOnText(text.length);
  for (const { 0: word, index } of text.matchAll(WORD)) {
    if (words.length === limit) return [...words, text.slice(index)];
    words.push(piece(word, 0));
  }
  return words;
}

function rsplit(text: string, separator: Json = null, maxsplit: Json = -1): Json {
  const limit = asInteger(maxsplit);
  if (separator === null) {
    const words = wordsOf(text);
    const joined = limit < 0 ? 0 : Math.max(0, words.length - limit);
    const last = words[joined - 1];
    const rest = words.slice(joined).map(({ word }) => word);
    return last ? [text.slice(0, last.start + last.word.length), ...rest] : rest;
  }
  const needle = separatorOf(separator);
  const parts: string[] = [];
  let end = text.length;
  for (let at; parts.length !== limit && (at = findLastText(text.slice(0, end), needle)) !== -1; end = at) {
    parts.push(piece(text, at + needle.length, end));
  }
  return [text.slice(0, end), ...parts.reverse()];
}

function partition(isFromRight: boolean): Builtin {
  return onString('sep', (text, separator) => {
    const needle = separatorOf(separator);
    const at = isFromRight ? findLastText(text, needle) : findText(text, needle);
    if (at === -1) return isFromRight ? ['', '', text] : [text, '', ''];
    return [text.slice(0, at), needle, text.slice(at + needle.length)];
  });
}

/** Gives the part of the text that a search covers, and its offset. Gives undefined if `end` is before `start`. */
function windowOf(text: string, start: Json, end: Json): { part: string; offset: number } | undefined {
  if (start === null && end === null) return { part: text, offset: 0 };
  const length = lengthOf(text);
  const resolve = (index: number): number => (index < 0 ? Math.max(0, index + length) : index);
  const offset = resolve(asInteger(start ?? 0));
  if (offset > Math.min(length, resolve(asInteger(end ?? length)))) return undefined;
  return { part: asString(slice(text, start, end, null)), offset };
}

function search(isFromRight: boolean, mustFind: boolean): Builtin {
  return onString('sub start? end?', (text, sub, start = null, end = null) => {
    const needle = asString(sub);
    const window = windowOf(text, start, end);
    const at = !window ? -1 : isFromRight ? findLastText(window.part, needle) : findText(window.part, needle);
    if (window && at !== -1) return window.offset + lengthOf(window.part.slice(0, at));
    if (mustFind) throw new Fault(`${show(needle)} is not in the text`);
    return -1;
  });
}

function count(text: string, sub: Json, start: Json = null, end: Json = null): Json {
  const needle = asString(sub);
  const part = windowOf(text, start, end)?.part;
  if (part === undefined) return 0;
  if (needle === '') return lengthOf(part) + 1;
  let found = 0;
  for (let at = findText(part, needle); at !== -1; at = findText(part, needle, at + needle.length), found++) spend(1);
  return found;
}

function affixTest(method: 'startsWith' | 'endsWith'): Builtin {
  return onString('affix start? end?', (text, affix, start = null, end = null) => {
    const part = windowOf(text, start, end)?.part;
    return (Array.isArray(affix) ? iterate(affix) : [affix]).some((each) => {
      const needle = asString(each);
      spendOnText(needle.length);
      return part?.[method](needle);
    });
  });
}

function zfill(text: string, width: Json): Json {
  const sign = /^[+-]?/.exec(text)![0];
  return sign + pad(text.slice(sign.length), asInteger(width) - sign.length, '0', '>');
}

function expandtabs(text: string, tabsize: Json = 8): Json {
  const size = asInteger(tabsize);
  return substitute(text, /[^\t\r\n]*[\t\r\n]?/g, ([run]) => {
    if (!run.endsWith('\t')) return run;
    const head = run.slice(0, -1);
    return head + repeatText(' ', size > 0 ? size - (lengthOf(head) % size) : 0);
  });
}

/** Makes a method that tests whether a text is not empty and has no character that matches `other`. */
const isNonEmptyWithout = (other: RegExp): Builtin => onString('', (text) => text !== '' && !matches(text, other));

export const STRING_METHODS = table({
  capitalize: onString('', capitalize),
  casefold: onString('', (text) => lower(upper(lower(text))).replaceAll('ς', 'σ')),
  center: onString('width fillchar?', (text, width, fill = ' ') => pad(text, width, fill, '^')),
  count: onString('sub start? end?', count),
  endswith: affixTest('endsWith'),
  expandtabs: onString('tabsize?', expandtabs),
  find: search(false, false),
  format: (subject, args, keywords) => braceFormat(asString(toJson(subject)), args, keywords),
  format_map: onString('mapping', (text, mapping) => braceFormat(text, [], new Map(pairsOf(asMapping(mapping))))),
  index: search(false, true),
  isalnum: isNonEmptyWithout(/[^\p{L}\p{N}]/u),
  isalpha: isNonEmptyWithout(/\P{L}/u),
  isascii: onString('', (text) => !matches(text, /\P{ASCII}/u)),
  isdecimal: isNonEmptyWithout(/\P{Nd}/u),
  isdigit: isNonEmptyWithout(/[^\p{Nd}²³¹⁰⁴-⁹₀-₉①-⑨]/u),
  isidentifier: isNonEmptyWithout(/^[^\p{XID_Start}_]|\P{XID_Continue}/u),
  islower: onString('', isLower),
  isnumeric: isNonEmptyWithout(/\P{N}/u),
  isprintable: onString('', (text) => !matches(text, /(?! )[\p{C}\p{Z}]/u)),
  isspace: isNonEmptyWithout(new RegExp(`[^${SPACES}]`)),
  istitle: onString(
    '',
    (text) => matches(text, /\p{Cased}/u) && !/\p{Cased}[\p{Uppercase}\p{Lt}]|(?<!\p{Cased})\p{Lowercase}/u.test(text),
  ),
  isupper: onString('', isUpper),
  join: onString('iterable', (text, items) => joinText(iterate(items).map(asString), text)),
  ljust: onString('width fillchar?', (text, width, fill = ' ') => pad(text, width, fill, '<')),
  lower: onString('', lower),
  lstrip: onString('chars?', (text, characters = null) => strip(text, characters, 'left')),
  partition: partition(false),
  removeprefix: onString('prefix', (text, prefix) => {
    const affix = asString(prefix);
    spendOnText(affix.length);
    return text.startsWith(affix) ? text.slice(affix.length) : text;
  }),
  removesuffix: onString('suffix', (text, suffix) => {
    const affix = asString(suffix);
    spendOnText(affix.length);
    return text.endsWith(affix) ? text.slice(0, text.length - affix.length) : text;
  }),
  replace: onString('old new count?', (text, old, replacement, limit = -1) =>
    replace(text, asString(old), asString(replacement), asInteger(limit)),
  ),
  rfind: search(true, false),
  rindex: search(true, true),
  rjust: onString('width fillchar?', (text, width, fill = ' ') => pad(text, width, fill, '>')),
  rpartition: partition(true),
  rsplit: onString('sep? maxsplit?', rsplit),
  rstrip: onString('chars?', (text, characters = null) => strip(text, characters, 'right')),
  split: onString('sep? maxsplit?', split),
  splitlines: onString('keepends?', (text, keepsEnds = false) => splitLines(text, isTruthy(keepsEnds))),
  startswith: affixTest('startsWith'),
  strip: onString('chars?', (text, characters = null) => strip(text, characters, 'both')),
  swapcase: onString('', (text) =>
    substitute(text, /(\p{Uppercase}+)|\p{Lowercase}+/gu, ([run, capitals]) => (capitals ? lower(run) : upper(run))),
  ),
  title: onString('', (text) => substitute(text, CASED_RUN, ([run]) => capitalize(run))),
  upper: onString('', upper),
  zfill: onString('width', zfill),
});
