import { Fault, type Span } from '../error.js';
import { clip } from '../wording.js';
import type { Token } from './lexer.js';

/** Brackets and blocks may nest this deep. The parser recurses, so the limit protects the stack. */
export const NESTING_MAX = 100;

const HINTS: Record<string, string> = { '=': "; write '==' to compare", '|': "; write 'or' in place of '||'" };

/** Steps through the tokens of one expression or tag. */
export class Tokens {
  private index = 0;
  private nesting = 0;

  constructor(private readonly tokens: Token[]) {}

  get current(): Token {
    return this.tokens[this.index]!;
  }

  /**
   * Tells whether the token `ahead` places on is this word or operator. A string keeps its quotes, so it never matches.
   */
  at(text: string, ahead = 0): boolean {
    return this.tokens[this.index + ahead]?.text === text;
  }

  next(): Token {
    const token = this.current;
    if (token.kind !== 'end') this.index++;
    return token;
  }

  accept(text: string): boolean {
    if (!this.at(text)) return false;
    this.index++;
    return true;
  }

  expect(text: string): void {
    if (!this.accept(text)) this.fail(`'${text}'`);
  }

  name(wanted: string): Token {
    return this.current.kind === 'name' ? this.next() : this.fail(wanted);
  }

  /** Gives the span from `start` to the end of the last token taken. */
  since(start: number): Span {
    return { start, end: this.tokens[this.index - 1]!.end };
  }

  nested<T>(parse: () => T): T {
    if (++this.nesting > NESTING_MAX) throw new Fault(`nested more than ${NESTING_MAX} deep`, this.current);
    const result = parse();
    this.nesting--;
    return result;
  }

  /** Parses items separated by commas, with an optional trailing comma, up to and including `closer`. */
  separated<T>(closer: string, parse: () => T): T[] {
    const items: T[] = [];
    while (!this.accept(closer)) {
      items.push(parse());
      if (!this.at(closer) && !this.accept(',')) this.fail(`',' or '${closer}'`);
    }
    return items;
  }

  fail(wanted: string): never {
    const { text, kind } = this.current;
    const found = text === '' ? 'the end' : kind === 'string' ? clip(text, 40) : `'${clip(text, 40)}'`;
    const hint = kind === 'operator' && (text !== '|' || this.at('|', -1)) ? (HINTS[text] ?? '') : '';
    throw new Fault(`expected ${wanted}, found ${found}${hint}`, this.current);
  }
}
