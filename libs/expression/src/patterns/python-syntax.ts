import { Fault } from '../error.js';

const WORD = '\\p{L}\\p{N}_';
const SPACE = '\\t-\\r\\x1c-\\x1f\\x85\\p{Z}';

/** Python's classes cover Unicode, and RE2's only ASCII. Each is written here as it would stand between brackets. */
const CLASSES: Record<string, string> = {
  '\\d': '\\p{Nd}',
  '\\D': '\\P{Nd}',
  '\\w': WORD,
  '\\W': '\\p{M}\\p{S}\\p{Z}\\p{C}\\p{Pd}\\p{Ps}\\p{Pe}\\p{Pi}\\p{Pf}\\p{Po}‿⁀⁔︳︴﹍-﹏＿',
  '\\s': SPACE,
  '\\S': '\\x00-\\x08\\x0e-\\x1b!-\\x84\\x86-\\x9f\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}\\p{Cf}\\p{Co}',
};
const OUTSIDE_BRACKETS: Record<string, string> = {
  '\\W': `[^${WORD}]`,
  '\\S': `[^${SPACE}]`,
  '\\Z': '\\z',
};
const TOKEN = /\\u[\da-fA-F]{4}|\\U[\da-fA-F]{8}|\\[^]|\[\^?\]?|\(\?(?:[=!]|P=)|\{,\d{1,4}\}|[^]/gu;
const BACKTRACKS = /^(?:\\[1-9]|\(\?.+)$/;

/** Writes a pattern of Python's `re` in the syntax of RE2. */
export function fromPython(pattern: string): string {
  let isInBrackets = false;
  return pattern.replace(TOKEN, (token) => {
    if (/^\\u./i.test(token)) return `\\x{${token.slice(2)}}`;
    if (isInBrackets) {
      isInBrackets = token.startsWith('\\') || !token.endsWith(']');
      return CLASSES[token] ?? (token.startsWith('[') ? `\\${token}` : token);
    }
    if (BACKTRACKS.test(token))
      throw new Fault('patterns match in linear time, so they have no lookahead or backreferences');
    isInBrackets = token.startsWith('[');
    if (token.startsWith('{,')) return `{0${token.slice(1)}`;
    return OUTSIDE_BRACKETS[token] ?? (token in CLASSES ? `[${CLASSES[token]}]` : token);
  });
}

/** In quotes, `'\1'` and `'\b'` are control characters, which nobody means in a pattern or a replacement. */
export function refuseLostEscapes(text: string): void {
  // eslint-disable-next-line no-control-regex -- Those characters are what it looks for.
  const code = /[\x01-\x08]/.exec(text)?.[0].charCodeAt(0);
  if (code === undefined) return;
  const escape = `\\${code === 8 ? 'b' : code}`;
  throw new Fault(`in quotes, '${escape}' is a control character; write '\\${escape}'`);
}
