import { toText } from '#libs/expression';
import type { RegisteredHandler } from '../attempt.js';

/** These characters could start another line, control a terminal, or reverse the text that is shown. */
const CONTROLS = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

export function logHandler(write = (line: string): void => void process.stderr.write(`${line}\n`)): RegisteredHandler {
  return (params, ctx, secrets) => {
    const { message = null, ...rest } = params;
    const parts = [
      `[${ctx.key}]`,
      toText(secrets.hide(message)),
      Object.keys(rest).length > 0 ? toText(secrets.hide(rest)) : '',
    ];
    write(parts.filter(Boolean).join(' ').replace(CONTROLS, escape));
    return params;
  };
}

function escape(character: string): string {
  return SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
