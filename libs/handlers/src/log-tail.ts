import type { LogLevel, LogLine } from '#libs/engine';
import { clip, toText } from '#libs/expression';
import type { Json } from '#libs/json';
import { toLogged } from './output.js';
import type { Secrets } from './secrets.js';

const LINES_KEPT = 100;
const LENGTH_KEPT = 32_000;
const PART_LENGTH_MAX = 2000;

/** These characters could start another line, control a terminal, or reverse the text that is shown. */
const CONTROLS = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Takes one line for the process's own log, without a line ending. */
export type WriteLog = (line: string, level: LogLevel) => void;

export const writeToStandardError: WriteLog = (line) => void process.stderr.write(`${line}\n`);

/** Joins a step's key and the parts that are not empty into one line. */
export function lineOf(key: string, ...parts: string[]): string {
  return [`[${key}]`, ...parts].filter(Boolean).join(' ').replace(CONTROLS, escape);
}

function escape(character: string): string {
  return SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Masks what one attempt logs, passes it on to the process's log, and keeps the latest lines. */
export class LogTail {
  readonly lines: LogLine[] = [];
  dropped = 0;
  readonly #lengths: number[] = [];
  #length = 0;

  constructor(
    private readonly key: string,
    private readonly secrets: Secrets,
    private readonly write: WriteLog,
  ) {}

  add(level: LogLevel, givenMessage: unknown, givenData: unknown): void {
    const message = shortened(toText(this.#shown(givenMessage)));
    const line: LogLine = { at: Date.now(), level, message };
    let text = '';
    if (givenData !== undefined) {
      const data = this.#shown(givenData);
      text = toText(data);
      line.data = text.length > PART_LENGTH_MAX ? (text = shortened(text)) : data;
    }
    if (level !== 'debug') this.write(lineOf(this.key, level === 'info' ? '' : `${level}:`, message, text), level);

    this.lines.push(line);
    this.#lengths.push(message.length + text.length);
    this.#length += message.length + text.length;
    while (this.lines.length > LINES_KEPT || this.#length > LENGTH_KEPT) {
      this.lines.shift();
      this.#length -= this.#lengths.shift()!;
      this.dropped += 1;
    }
  }

  #shown(value: unknown): Json {
    return this.secrets.hide(toLogged(value));
  }
}

/** A text that is cut is copied through bytes, since a slice would keep the whole text alive. */
function shortened(text: string): string {
  return text.length > PART_LENGTH_MAX ? Buffer.from(clip(text, PART_LENGTH_MAX)).toString() : text;
}
