import type { Matcher, RE2JS } from 're2js';
import { isContainer, type Json } from '#libs/json';
import { Fault } from '../error.js';
import { compilePattern, matcherOf } from '../patterns/pattern.js';
import { refuseLostEscapes } from '../patterns/python-syntax.js';
import { asInteger, asString, isTruthy, mismatch, show, toJson } from '../runtime/conversions.js';
import { OBJECT_BYTES, reserve, spend } from '../runtime/evaluation.js';
import { countedText, toText } from '../runtime/text.js';
import type { Value } from '../runtime/value.js';
import { binder, type Builtin, builtinsOn, type Keywords } from './builtin.js';

/** A group is known by its number or its name. */
type Group = { group: number | string };

const REFERENCE = /^\\(?:g<(\w+)>|(\d\d?))$/;
const ESCAPES: Record<string, string> = { '\\n': '\n', '\\r': '\r', '\\t': '\t', '\\\\': '\\' };
const MATCH_COST = 4;
const bindFlags = binder('ignorecase? multiline?');

function textOf(subject: Value): string {
  const value = toJson(subject);
  if (value === null || isContainer(value)) throw mismatch('text', value);
  return toText(value);
}

const onText = builtinsOn(textOf);

function patternOf(source: Json, ignoresCase: Json = false, isMultiline: Json = false): RE2JS {
  return compilePattern(asString(source), isTruthy(ignoresCase), isTruthy(isMultiline));
}

function groupOf(reference: string, pattern: RE2JS): Group {
  refuseLostEscapes(reference);
  const [, name, digits = name] = REFERENCE.exec(reference) ?? [];
  if (digits === undefined)
    throw new Fault(`expected a group such as '\\\\1' or '\\\\g<name>', not ${show(reference)}`);
  const group = /^\d+$/.test(digits) ? Number(digits) : digits;
  if (typeof group === 'number' ? group <= pattern.groupCount() : Object.hasOwn(pattern.namedGroups(), group))
    return { group };
  throw new Fault(`the pattern has no group ${show(group)}`);
}

function read(matcher: Matcher, group: Group['group']): string | null {
  const text = matcher.group(group);
  reserve(OBJECT_BYTES);
  return text === null ? null : countedText(text);
}

function search(subject: Value, [source, ...references]: Value[], keywords: Keywords): Json {
  if (source === undefined) throw new Fault('the pattern is missing');
  const [ignoresCase = false, isMultiline = false] = bindFlags([], keywords);
  const pattern = patternOf(toJson(source), toJson(ignoresCase), toJson(isMultiline));
  const groups = references.map((reference) => groupOf(asString(toJson(reference)), pattern));
  const matcher = matcherOf(pattern, textOf(subject));
  if (!matcher.find()) return null;
  return groups.length === 0 ? read(matcher, 0) : groups.map(({ group }) => read(matcher, group));
}

function findAll(text: string, source: Json, isMultiline?: Json, ignoresCase?: Json): Json {
  const matcher = matcherOf(patternOf(source, ignoresCase, isMultiline), text);
  const count = matcher.groupCount();
  const found: Json[] = [];
  while (matcher.find()) {
    spend(MATCH_COST);
    if (count <= 1) found.push(read(matcher, count) ?? '');
    else found.push(Array.from({ length: count }, (_, index) => read(matcher, index + 1) ?? ''));
  }
  return found;
}

function partsOf(replacement: string, pattern: RE2JS): (string | Group)[] {
  refuseLostEscapes(replacement);
  spend(replacement.length);
  // Splitting leaves the escapes at the odd indexes.
  return replacement
    .split(/(\\(?:g<\w+>|\d\d?|[a-zA-Z\\]))/)
    .map((part, index) => (index % 2 === 0 ? part : (ESCAPES[part] ?? groupOf(part, pattern))));
}

function replace(
  text: string,
  source: Json,
  replacement: Json = '',
  ignoresCase?: Json,
  isMultiline?: Json,
  count: Json = 0,
  mandatoryCount: Json = 0,
): Json {
  const pattern = patternOf(source, ignoresCase, isMultiline);
  const parts = partsOf(textOf(replacement), pattern);
  const [most, wanted] = [asInteger(count) || Infinity, asInteger(mandatoryCount)];
  const matcher = matcherOf(pattern, text);
  let [result, end, done] = ['', 0, 0];
  for (; done < most && matcher.find(); done++) {
    spend(MATCH_COST + parts.length);
    result += countedText(text.slice(end, matcher.start()));
    for (const part of parts)
      result += countedText(typeof part === 'string' ? part : (matcher.group(part.group) ?? ''));
    end = matcher.end();
  }
  if (wanted !== 0 && done !== wanted) throw new Fault(`the pattern must match ${wanted} times, not ${done}`);
  return result + countedText(text.slice(end));
}

function testing(method: 'lookingAt' | 'find'): Builtin {
  return onText('pattern ignorecase? multiline?', (text, source, ignoresCase, isMultiline) =>
    matcherOf(patternOf(source, ignoresCase, isMultiline), text)[method](),
  );
}

export const PATTERN_FILTERS: Record<string, Builtin> = {
  regex_findall: onText('regex multiline? ignorecase?', findAll),
  regex_replace: onText('pattern replacement? ignorecase? multiline? count? mandatory_count?', replace),
  regex_search: search,
};

export const PATTERN_TESTS: Record<string, Builtin> = { match: testing('lookingAt'), search: testing('find') };
