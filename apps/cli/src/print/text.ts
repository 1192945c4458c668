import { styleText } from 'node:util';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
export type Span = string | { style: Style; text: string };
export type Line = string | Span[];
export type Lines = Iterable<Line> | AsyncIterable<Line>;

/** These characters can drive a terminal, break a line or reverse text. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** The escapes are those of JSON, so a JSON text keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) =>
    character < ' '
      ? JSON.stringify(character).slice(1, -1)
      : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Every line for a person passes through here, so no caller has to remember to escape. */
export function render(line: Line, colour: boolean): string {
  if (typeof line === 'string') return printable(line);
  const paint = (span: Span): string => {
    if (typeof span === 'string') return printable(span);
    return colour ? styleText(span.style, printable(span.text), { validateStream: false }) : printable(span.text);
  };
  return line.map(paint).join('');
}

export function styled(style: Style, text: string): Span {
  return { style, text };
}

/** Cuts text to `most` characters, counting the ellipsis. It does without `libs/expression`, so that `--help` loads no library. */
export function cut(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

export function brief(value: unknown, most: number): string {
  return cut(JSON.stringify(value), most);
}

/** Groups the digits without Intl, whose first use would slow every command. */
export function figure(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function plural(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;
}
