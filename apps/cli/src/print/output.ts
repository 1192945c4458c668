import { EXIT_REFUSED } from '../exit-codes.js';
import type { Io, Stream } from '../io.js';
import { jsonPieces } from './json.js';
import { cut, printable, render, styled, type Line, type Lines } from './text.js';

const CHUNK_LENGTH = 64 * 1024;
const ERASE_LINE = '\r\x1b[K';

/** Prints a command's one answer on standard output, and its remarks on standard error. */
export class Output {
  /** This is true once the command has started on its answer. */
  answering = false;
  #written = false;
  #sealed = false;
  #statusShown = false;
  #writeError: NodeJS.ErrnoException | undefined;

  constructor(
    private readonly io: Io,
    readonly json: boolean,
  ) {}

  /** Says whether a line on standard error can be drawn again in place. */
  get redraws(): boolean {
    return this.#isTerminal(this.io.stderr);
  }

  /** Prints the document under `--json`, and otherwise the lines. */
  async result(document: unknown, lines: () => Lines): Promise<void> {
    if (this.#sealed) return;
    this.answering = true;
    await this.#answer(this.json ? jsonPieces(document) : this.#rendered(lines()));
  }

  /** From now on only a failure is printed. */
  seal(): void {
    this.#sealed = true;
  }

  async failure(document: { ok: false; diagnostics: unknown[] }, lines: Iterable<Line>): Promise<void> {
    if (this.json && !this.#written) await this.#answer(jsonPieces(document));
    else for (const line of lines) this.note(line);
  }

  async refuse(code: string, message: string): Promise<number> {
    const [first, ...rest] = message.split('\n');
    const diagnostic = { severity: 'error', code, node: null, message, line: null, column: null };
    await this.failure({ ok: false, diagnostics: [diagnostic] }, [[styled('red', `error ${code}: `), first!], ...rest]);
    return EXIT_REFUSED;
  }

  note(line: Line): void {
    this.status('');
    this.io.stderr.write(`${render(line, this.#hasColour(this.io.stderr))}\n`);
  }

  /** Draws the terminal's last line, or with no text clears it. */
  status(text: string): void {
    const { stderr } = this.io;
    if (text || this.#statusShown) stderr.write(ERASE_LINE + cut(printable(text), (stderr.columns || 80) - 1));
    this.#statusShown = text !== '';
  }

  /** Waits for both streams, and says whether the answer got out. A reader that has had enough is no failure. */
  async finish(): Promise<boolean> {
    const error = this.#writeError?.code === 'EPIPE' ? undefined : this.#writeError;
    if (error) this.note(`Cannot write to standard output: ${error.message}`);
    await Promise.all([write(this.io.stdout, ''), write(this.io.stderr, '')]);
    return !error;
  }

  async #answer(pieces: AsyncIterable<string>): Promise<void> {
    let chunk = '';
    for await (const piece of pieces) {
      chunk += piece;
      if (chunk.length < CHUNK_LENGTH) continue;
      if (!(await this.#send(chunk))) return;
      chunk = '';
    }
    await this.#send(this.json ? `${chunk}\n` : chunk);
  }

  async #send(chunk: string): Promise<boolean> {
    this.status('');
    this.#written = true;
    this.#writeError ??= await write(this.io.stdout, chunk);
    return !this.#writeError;
  }

  async *#rendered(lines: Lines): AsyncGenerator<string> {
    const colour = this.#hasColour(this.io.stdout);
    for await (const line of lines) yield `${render(line, colour)}\n`;
  }

  #isTerminal(stream: Stream): boolean {
    return stream.isTTY === true && this.io.env.TERM !== 'dumb';
  }

  #hasColour(stream: Stream): boolean {
    return this.#isTerminal(stream) && !this.io.env.NO_COLOR;
  }
}

function write(stream: Stream, text: string): Promise<Error | undefined> {
  return new Promise((resolve) => stream.write(text, (error) => resolve(error ?? undefined)));
}
