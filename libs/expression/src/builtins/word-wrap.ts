import type { Json } from '#libs/json';
import { Fault } from '../error.js';
import { lengthOf } from '../runtime/code-points.js';
import { spend } from '../runtime/evaluation.js';
import { joinText } from '../runtime/text.js';
import { asInteger, asString, isTruthy } from '../runtime/conversions.js';
import { piece, splitLines, strip } from './strings.js';

const LETTER = '[\\p{L}_]';
const WORD = '[\\p{L}\\p{N}_]';
const BEFORE_DASH = `[\\p{L}\\p{N}_!"'&.,?]`;
const AT_SPACES = '(?<=[ \\t])(?![ \\t])|(?<![ \\t])(?=[ \\t])';
const AFTER_HYPHEN = `(?<=${LETTER}-?${LETTER}-)(?=${LETTER}-?${LETTER})`;
const AROUND_DASH = `(?<=${BEFORE_DASH})(?=--+${WORD})|(?=${WORD})(?<=${BEFORE_DASH}--+)`;

/** These patterns match where a line may be broken. */
const BREAKS = new RegExp(`${AT_SPACES}|$`, 'gu');
const BREAKS_WITH_HYPHENS = new RegExp(`${AT_SPACES}|${AFTER_HYPHEN}|${AROUND_DASH}|$`, 'gu');

interface Wrapping {
  width: number;
  cutsWords: boolean;
  breaksAtHyphens: boolean;
}

/** Breaks lines where Python's `textwrap` does. */
export function wordWrap(
  text: string,
  width: Json = 79,
  cutsWords: Json = true,
  lineEnd: Json = null,
  breaksAtHyphens: Json = true,
): Json {
  const wrapping = {
    width: asInteger(width),
    cutsWords: isTruthy(cutsWords),
    breaksAtHyphens: isTruthy(breaksAtHyphens),
  };
  if (wrapping.width < 1) throw new Fault('the width must be at least 1');
  const separator = asString(lineEnd ?? '\n');
  spend(text.length / 4);
  const lines = splitLines(text).flatMap((paragraph) => {
    const wrapped = wrap(paragraph, wrapping);
    return wrapped.length === 0 ? [''] : wrapped;
  });
  return joinText(lines, separator);
}

function chunksOf(paragraph: string, breaks: RegExp): string[] {
  const chunks: string[] = [];
  let start = 0;
  for (const { index } of paragraph.matchAll(breaks)) {
    if (index > start) chunks.push(piece(paragraph, start, index));
    start = index;
  }
  return chunks;
}

const isBlank = (chunk: string | undefined): boolean => chunk !== undefined && strip(chunk, null, 'left') === '';

/** A long word is cut again and again, so this looks at no more of it than could fit. */
const fits = (chunk: string, room: number): boolean => chunk.length <= 2 * room && lengthOf(chunk) <= room;

function wrap(paragraph: string, { width, cutsWords, breaksAtHyphens }: Wrapping): string[] {
  const pending = chunksOf(paragraph, breaksAtHyphens ? BREAKS_WITH_HYPHENS : BREAKS).reverse();
  const lines: string[] = [];
  while (pending.length > 0) {
    if (lines.length > 0 && isBlank(pending.at(-1))) pending.pop();
    const line: string[] = [];
    let room = width;
    while (pending.length > 0 && fits(pending.at(-1)!, room)) {
      line.push(pending.pop()!);
      room -= lengthOf(line.at(-1)!);
    }
    const next = pending.at(-1);
    if (next !== undefined && !fits(next, width)) {
      if (cutsWords) {
        line.push(headOf(next, room, breaksAtHyphens));
        pending[pending.length - 1] = piece(next, line.at(-1)!.length);
      } else if (line.length === 0) line.push(pending.pop()!);
    }
    if (isBlank(line.at(-1))) line.pop();
    if (line.length > 0) lines.push(line.join(''));
  }
  return lines;
}

function headOf(word: string, room: number, breaksAtHyphens: boolean): string {
  const head = [...word.slice(0, 2 * room)].slice(0, room).join('');
  const hyphen = breaksAtHyphens ? head.lastIndexOf('-') : -1;
  return hyphen > 0 && /[^-]/.test(head.slice(0, hyphen)) ? head.slice(0, hyphen + 1) : head;
}
