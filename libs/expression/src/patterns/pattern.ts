import type { Matcher, RE2JS } from 're2js';
import { Fault } from '../error.js';
import { because, show } from '../runtime/conversions.js';
import { current, spend, spendOnText } from '../runtime/evaluation.js';
import { re2 } from '../runtime/libraries.js';
import { fromPython, refuseLostEscapes } from './python-syntax.js';

const LENGTH_MAX = 10_000;
const INSTRUCTIONS_MAX = 20_000;
const CACHED_MAX = 200;
const COMPILE_COST = 20;

const cache = new Map<string, RE2JS>();

export function compilePattern(source: string, ignoresCase = false, isMultiline = false): RE2JS {
  if (source.length > LENGTH_MAX) throw new Fault('the pattern is longer than the limit of 10,000 characters');
  const { CASE_INSENSITIVE, MULTILINE, LOOKBEHINDS } = re2().RE2JS;
  const flags = LOOKBEHINDS | (ignoresCase ? CASE_INSENSITIVE : 0) | (isMultiline ? MULTILINE : 0);
  const key = `${flags} ${source}`;
  const pattern = cache.get(key) ?? compile(source, flags);
  if (!cache.has(key) && cache.size === CACHED_MAX) cache.clear();
  cache.set(key, pattern);
  // The count must not depend on what the cache holds, or a replay could fail where the run did not.
  const evaluation = current();
  if (evaluation && evaluation.patterns?.has(key) !== true) {
    (evaluation.patterns ??= new Set()).add(key);
    spend(COMPILE_COST * (source.length + pattern.programSize()));
  }
  return pattern;
}

function compile(source: string, flags: number): RE2JS {
  refuseLostEscapes(source);
  const translated = fromPython(source);
  let pattern: RE2JS;
  try {
    pattern = re2().RE2JS.compile(translated, flags);
  } catch (error) {
    const reason = (error as Error).message.replace(/^error parsing regexp: |: `[^]*/g, '');
    throw new Fault(`${show(source)} is not a valid pattern${because({ message: reason })}`);
  }
  if (pattern.programSize() > INSTRUCTIONS_MAX)
    throw new Fault('the pattern is too large once its repeats are written out');
  return pattern;
}

export function matcherOf(pattern: RE2JS, text: string): Matcher {
  spend(4);
  return pattern.matcher(new MeteredText(text, (pattern.programSize() + 8) / 32) as unknown as string);
}

/**
 * Counts what the matcher reads. One search takes linear time, but each of the many that find all matches may read on
 * to the end of the text, so only a count of the reads can bound them.
 */
class MeteredText extends String {
  constructor(
    private readonly text: string,
    private readonly costOfRead: number,
  ) {
    super(text);
  }

  override charCodeAt(index: number): number {
    spend(this.costOfRead);
    return this.text.charCodeAt(index);
  }

  override indexOf(part: string, from = 0): number {
    const index = this.text.indexOf(part, from);
    spendOnText((index === -1 ? this.text.length : index) - from);
    return index;
  }
}
