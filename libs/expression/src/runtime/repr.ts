import type { Json } from '#libs/json';
import { type Notation, rewrite, write } from './text.js';

const ESCAPES: Record<string, string> = { '\\': '\\\\', '\n': '\\n', '\r': '\\r', '\t': '\\t' };

function escapeCharacter(character: string): string {
  const point = character.codePointAt(0)!;
  const [letter, width] = point < 0x100 ? ['x', 2] : point < 0x10000 ? ['u', 4] : ['U', 8];
  return ESCAPES[character] ?? `\\${letter}${point.toString(16).padStart(width, '0')}`;
}

const PYTHON: Notation = {
  comma: ', ',
  colon: ': ',
  sortsKeys: false,
  constants: ['None', 'False', 'True'],
  string(text) {
    const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
    const escape = (piece: string): string =>
      piece.replace(/(?! )[\\\p{C}\p{Z}]/gu, escapeCharacter).replaceAll(quote, `\\${quote}`);
    return quote + rewrite(text, escape) + quote;
  },
};

/** Writes a value as Python source, for `%r`, `!r` and `pprint`. */
export function repr(value: Json, sortsKeys = false): string {
  return write(value, { ...PYTHON, sortsKeys });
}

/** Works like `repr`, but escapes non-ASCII characters, for `%a` and `!a`. */
export function ascii(value: Json): string {
  return rewrite(repr(value), (piece) => piece.replace(/\P{ASCII}/gu, escapeCharacter));
}
