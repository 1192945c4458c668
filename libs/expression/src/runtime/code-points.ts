import { current, OBJECT_BYTES, reserve, spendOnText, spend } from './evaluation.js';

const SURROGATE = /[\ud800-\udfff]/;
const SHORT = 64;

/** Gives something to index by code point: the text itself, or an array if the text has surrogate pairs. */
export function pointsOf(text: string): string | string[] {
  const evaluation = text.length > SHORT ? current() : undefined;
  if (evaluation?.lastSplit?.text === text) return evaluation.lastSplit.points;
  spendOnText(text.length);
  const points = SURROGATE.test(text) ? charactersOf(text) : text;
  if (evaluation) evaluation.lastSplit = { text, points };
  return points;
}

export function charactersOf(text: string): string[] {
  spend(text.length);
  reserve(OBJECT_BYTES + text.length * 8);
  return Array.from(text);
}

export function lengthOf(text: string): number {
  spendOnText(text.length);
  if (!SURROGATE.test(text)) return text.length;
  let length = 0;
  for (let at = 0; at < text.length; at += text.codePointAt(at)! > 0xffff ? 2 : 1) length++;
  return length;
}

/** `start` and `end` count code points. */
export function substring(text: string, start: number, end?: number): string {
  const part = pointsOf(text).slice(start, end);
  return typeof part === 'string' ? part : joinPoints(part);
}

export function joinPoints(points: string[]): string {
  spend(points.length);
  reserve(points.length);
  return points.join('');
}

/** JavaScript's `<` compares UTF-16 units, which puts emoji before U+E000 to U+FFFF. */
export function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  let at = 0;
  while (at < shared && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  if (at > SHORT) spendOnText(at);
  return at === shared ? a.length - b.length : a.codePointAt(at)! - b.codePointAt(at)!;
}
