import { isContainer, isJsonObject, type Json } from '#libs/json';
import { Fault } from '../error.js';
import { itemsOf, iterate } from '../runtime/access.js';
import { lengthOf, substring } from '../runtime/code-points.js';
import { current, spendOnText, spend } from '../runtime/evaluation.js';
import { percentFormat, substitute } from '../runtime/percent-format.js';
import { repr } from '../runtime/repr.js';
import { COMPACT, joinText, countedText, percentEncode, repeatText, rewrite, toText, write } from '../runtime/text.js';
import type { Value } from '../runtime/value.js';
import { asInteger, asString, isTruthy, toJson } from '../runtime/conversions.js';
import { type Builtin, type Keywords, onJson, builtinsOn } from './builtin.js';
import { FUNCTIONS } from './functions.js';
import { escapeHtml, stripTags } from './html.js';
import { pairsOf } from './list-filters.js';
import { capitalize, lower, pad, replace, SPACES, splitLines, strip, upper } from './strings.js';
import { wordWrap } from './word-wrap.js';

/** As in Jinja, most text filters first convert their subject to text. */
const onText = builtinsOn((subject) => toText(toJson(subject)));
const onString = builtinsOn((subject) => asString(toJson(subject)));

const TITLE_WORD = new RegExp(`[^-${SPACES}({[<]+`, 'g');

function format(subject: Value, args: Value[], keywords: Keywords): Json {
  const text = toText(toJson(subject));
  if (keywords.size === 0) return percentFormat(text, args.map(toJson), true);
  if (args.length > 0) throw new Fault('give the values either by position or by name, not both');
  return percentFormat(text, toJson(FUNCTIONS.get('dict')!(null, [], keywords)), false);
}

const indentation = (width: Json): string => (typeof width === 'string' ? width : repeatText(' ', asInteger(width)));

function indent(text: string, width: Json = 4, first: Json = false, blank: Json = false): Json {
  const margin = indentation(width);
  const [indentsFirst, indentsBlank] = [isTruthy(first), isTruthy(blank)];
  const lines = splitLines(`${text}\n`).map((line, index) =>
    (index === 0 ? indentsFirst : indentsBlank || line !== '') ? margin + line : line,
  );
  return joinText(lines, '\n');
}

function truncate(
  text: string,
  length: Json = 255,
  killwords: Json = false,
  end: Json = '...',
  leeway: Json = null,
): Json {
  const kept = asInteger(length) - lengthOf(asString(end));
  const slack = asInteger(leeway ?? 5);
  if (kept < 0) throw new Fault('the length cannot be less than that of the ending');
  if (slack < 0) throw new Fault('the leeway cannot be negative');
  if (lengthOf(text) <= asInteger(length) + slack) return text;
  const head = substring(text, 0, kept);
  const space = isTruthy(killwords) ? -1 : head.lastIndexOf(' ');
  return countedText((space === -1 ? head : head.slice(0, space)) + asString(end));
}

function wordcount(text: string): Json {
  const word = /[\p{L}\p{N}_]+/gu;
  let count = 0;
  spendOnText(text.length);
  for (; word.test(text); count++) spend(1);
  return count;
}

/** Writes a JSON string, and also escapes non-ASCII characters and those that are special in HTML. */
function jsonString(text: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `"${rewrite(text, (piece) =>
    JSON.stringify(piece)
      .slice(1, -1)
      .replace(/[<>&'\x7f-\uffff]/g, escape),
  )}"`;
}

function tojson(value: Json, width: Json = null): Json {
  const layout = width === null ? { comma: ', ' } : { indent: indentation(width) };
  return write(value, { ...COMPACT, string: jsonString, colon: ': ', sortsKeys: true, ...layout });
}

function query(value: Json): string {
  const pairs = isJsonObject(value) ? pairsOf(value) : iterate(value).map(itemsOf);
  const fields = pairs.map((pair) => {
    if (pair.length !== 2) throw new Fault('each item must be a pair of a name and a value');
    return pair.map((part) => percentEncode(toText(part)).replaceAll('%20', '+')).join('=');
  });
  return joinText(fields, '&');
}

function urlencode(value: Json): Json {
  const encoded = isContainer(value) ? query(value) : percentEncode(toText(value));
  current()!.lastEncoded = encoded;
  return encoded;
}

export const TEXT_FILTERS: Record<string, Builtin> = {
  capitalize: onText('', capitalize),
  center: onText('width?', (text, width = 80) => pad(text, width, ' ', '^')),
  e: onText('', escapeHtml),
  escape: onText('', escapeHtml),
  forceescape: onText('', escapeHtml),
  format,
  indent: onString('width? first? blank?', indent),
  lower: onText('', lower),
  pprint: onJson('', (value) => repr(value, true)),
  replace: onText('old new count?', (text, old, replacement, count = null) =>
    replace(text, toText(old), toText(replacement), asInteger(count ?? -1)),
  ),
  safe: onText('', (text) => text),
  string: onText('', (text) => text),
  striptags: onText('', stripTags),
  title: onText('', (text) => substitute(text, TITLE_WORD, ([word]) => lower(word).replace(/^./u, upper))),
  tojson: onJson('indent?', tojson),
  trim: onText('chars?', (text, characters = null) => strip(text, characters, 'both')),
  truncate: onString('length? killwords? end? leeway?', truncate),
  upper: onText('', upper),
  urlencode: onJson('', urlencode),
  wordcount: onText('', wordcount),
  wordwrap: onString('width? break_long_words? wrapstring? break_on_hyphens?', wordWrap),
};
