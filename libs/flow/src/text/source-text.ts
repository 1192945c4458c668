import type { Place } from '../diagnostic.js';
import { lazy } from '../lazy.js';

/** An excerpt of a long line shows this many characters on each side of the caret. */
const EXCERPT_REACH = 60;

/** Turns offsets in a text whose lines end in `\n` into lines, columns and excerpts. */
export class SourceText {
  private readonly lineStarts = lazy(() => [0, ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1)]);

  constructor(readonly text: string) {}

  place(offset: number, caret: number = offset): Place {
    const line = this.lineAt(offset);
    return { line: line + 1, column: offset - this.lineStarts()[line]! + 1, excerpt: this.excerpt(caret) };
  }

  /**
   * Finds where a character of a scalar's value was written. Quotes, escapes and folded lines only add to the text, so
   * the value's visible characters are found in it in order.
   */
  offsetIn(value: string, within: number, start: number, end: number): number {
    const written = this.text.slice(start, end);
    let from = /^(?:["']|[|>].*\n)/.exec(written)?.[0].length ?? 0;
    for (let index = 0; index < value.length; index++) {
      if (value[index]! <= ' ') continue;
      const found = written.indexOf(value[index]!, from);
      if (found < 0) return start;
      if (index >= within) return start + found;
      from = found + 1;
    }
    return start + from;
  }

  private lineAt(offset: number): number {
    const starts = this.lineStarts();
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (starts[middle]! <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  private excerpt(caret: number): string {
    const line = this.lineAt(caret);
    const start = this.lineStarts()[line]!;
    const end = (this.lineStarts()[line + 1] ?? this.text.length + 1) - 1;
    const from = Math.max(start, Math.min(caret - EXCERPT_REACH, end - 2 * EXCERPT_REACH));
    const to = Math.min(end, from + 2 * EXCERPT_REACH);
    const before = printable(`${from > start ? '…' : ''}${this.text.slice(from, caret)}`);
    const after = printable(`${this.text.slice(caret, to)}${to < end ? '…' : ''}`);
    return `${before}${after}\n${' '.repeat([...before].length)}^`;
  }
}

/** Tabs would move the caret, other controls could steer a terminal, and a cut may leave half a surrogate pair. */
function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}]/gu, ' ');
}
