import { BigInteger, DIGITS_MAX, TOO_MANY_DIGITS } from '#libs/json';
import { Fault } from '../error.js';
import { clip } from '../wording.js';
import type { Word } from './ast.js';

export interface Token extends Word {
  /** The `end` token is the closing `}}` or `%}`, or is empty at the end of the source. */
  kind: 'name' | 'operator' | 'number' | 'string' | 'end';
  value?: string | number | BigInteger;
}

export type Closer = '}}' | '%}';

const SPACE = /\s*/y;
const NAME = /[\p{ID_Start}_]\p{ID_Continue}*/uy;
// After a dot there is no fraction, so that `rows.0.1` is two indexes.
const FLOAT = /(?<!\.)\d[\d_]*(?:(?:\.\d[\d_]*)?e[+-]?\d[\d_]*|\.\d[\d_]*)/iy;
const INTEGER = /0b[01_]+|0o[0-7_]+|0x[\da-f_]+|[1-9][\d_]*|0[0_]*/iy;
const OPERATOR = /\/\/|\*\*|[=!<>]=|[-+*/%~[\](){}<>=.:|,]/y;
const CLOSERS: Record<Closer, RegExp> = { '}}': /-?\}\}/y, '%}': /[-+]?%\}/y };
const ESCAPE = /\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-7]{1,3}|[^])/g;

const ESCAPED: Record<string, string> = {
  '\n': '',
  '\\': '\\',
  "'": "'",
  '"': '"',
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};

const HINTS: Record<string, string> = {
  '&': "; write 'and'",
  '!': "; write 'not'",
  '?': "; write 'a if condition else b'",
  '“': '; use straight quotes',
  '‘': '; use straight quotes',
};

/** Reads from `offset` to the end of the source, or to the first `closer` outside brackets. */
export function tokenize(source: string, offset: number, closer?: Closer): Token[] {
  const tokens: Token[] = [];
  let openBrackets = 0;
  for (;;) {
    const start = offset + matchAt(SPACE, source, offset)!.length;
    const closing = closer && openBrackets <= 0 ? matchAt(CLOSERS[closer], source, start) : undefined;
    if (closing || start === source.length) {
      tokens.push(token('end', closing ?? '', start));
      return tokens;
    }
    const next = readToken(source, start);
    if (next.kind === 'operator' && '([{'.includes(next.text)) openBrackets++;
    if (next.kind === 'operator' && ')]}'.includes(next.text)) openBrackets--;
    tokens.push(next);
    offset = next.end;
  }
}

export function matchAt(pattern: RegExp, source: string, offset: number): string | undefined {
  pattern.lastIndex = offset;
  return pattern.exec(source)?.[0];
}

function token(kind: Token['kind'], text: string, start: number, value?: string | number): Token {
  return { kind, text, start, end: start + text.length, value };
}

function readToken(source: string, start: number): Token {
  let text: string | undefined;
  if ((text = matchAt(NAME, source, start))) return token('name', text, start);
  if ((text = matchAt(OPERATOR, source, start))) return token('operator', text, start);
  if ((text = matchAt(FLOAT, source, start))) return readNumber(text, start, false);
  if ((text = matchAt(INTEGER, source, start))) return readNumber(text, start, true);
  const character = String.fromCodePoint(source.codePointAt(start)!);
  if (character === '"' || character === "'") return readString(source, start);
  throw new Fault(`unexpected character '${character}'${HINTS[character] ?? ''}`, token('end', character, start));
}

function readNumber(text: string, start: number, isInteger: boolean): Token {
  const digits = text.replaceAll('_', '');
  const value = Number(digits);
  const number = token('number', text, start, value);
  if (/__|_$/.test(text) || (!isInteger && /_[.e]/i.test(text))) {
    throw new Fault(`'${clip(text, 40)}' is not a number`, number);
  }
  if (!isInteger && !Number.isFinite(value)) throw new Fault('the number is too large', number);
  if (!isInteger || Number.isSafeInteger(value)) return number;
  number.value = digits.length > DIGITS_MAX ? undefined : BigInteger.parse(String(BigInt(digits)));
  if (number.value === undefined) throw new Fault(`the number is too large: ${TOO_MANY_DIGITS}`, number);
  return number;
}

function readString(source: string, start: number): Token {
  let at = start + 1;
  while (at < source.length && source[at] !== source[start]) at += source[at] === '\\' ? 2 : 1;
  const string = token('string', source.slice(start, at + 1), start);
  if (at >= source.length) throw new Fault('the string is never closed', string);
  string.value = string.text.slice(1, -1).replace(ESCAPE, (whole, code: string) => {
    if (/^[0-7]/.test(code)) return String.fromCharCode(parseInt(code, 8));
    if (!/^[xuUN]/.test(code)) return ESCAPED[code] ?? whole;
    const point = parseInt(code.slice(1), 16);
    if (point <= 0x10ffff) return String.fromCodePoint(point);
    throw new Fault(`the escape ${whole} is not valid; write \\\\ for a backslash`, string);
  });
  return string;
}
