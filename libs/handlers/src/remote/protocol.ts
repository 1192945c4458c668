// The messages of docs/worker-protocol.md, and their framing.
import type { LogLevel } from '#libs/engine';
import { MIB, parseJson, stringifyJson, type Json, type JsonObject } from '#libs/json';

export const PROTOCOL = 1;
export const CONCURRENCY_MAX = 10_000;
/** A worker sends no larger frame, and takes one of twice the size. */
export const FRAME_BYTES_MAX = 64 * MIB;

/** The other side can begin on a batch of this size while this side makes the next. */
const BATCH_LINES = 32;
/** V8 keeps a longer text in a space of its own, which costs a call to the system each time. */
const BATCH_LENGTH = 100_000;
const LINGER_MS = 10;
/** A server's values are within the limit on depth, and its messages and a step's parameters add so many levels at most. */
const TRUSTED_WRAPPERS = 128;

export interface Hello {
  type: 'hello';
  protocol: number;
  handlers: JsonObject;
  concurrency: number;
  name?: string;
  session?: string;
  running?: Record<string, number>;
  finished?: string[];
  draining?: boolean;
}

export interface Start {
  type: 'start';
  id: string;
  handler: string;
  params: JsonObject;
  run_id: string;
  key: string;
  attempt: number;
  idempotency_key: string;
  undoes?: string;
  last_checkpoint?: Json;
  traceparent?: string;
}

export interface Result {
  type: 'result';
  id: string;
  output?: Json;
  outcome?: string;
  failure?: { message?: string; retryable?: boolean; retry_after_seconds?: number; unsure?: boolean };
  error?: { message: string; unsure?: boolean; bad_params?: boolean };
}

export type Checkpoint = { type: 'checkpoint'; id: string; seq: number; value: Json };
export type Charge = { type: 'charge'; id: string; total: number };
export type Saved = { type: 'saved'; id: string; seq: number; error?: string };
export type Cancel = { type: 'cancel'; id: string; reason: 'timeout' | 'cancelled'; message: string };

/** What a worker says about a step that it holds. */
export type StepReport =
  | Result
  | Checkpoint
  | Charge
  | { type: 'progress'; id: string; data: Json }
  | { type: 'log'; id: string; level: LogLevel; message: Json; data?: Json };

export type WorkerMessage =
  Hello | StepReport | { type: 'drain' } | { type: 'heartbeat'; session?: string; busy?: boolean };

export type ServerMessage =
  | { type: 'welcome'; session: string; heartbeat_seconds: number }
  | { type: 'refused'; code: string; message: string }
  | Start
  | Saved
  | Cancel
  | { type: 'ack' | 'interrupt'; id: string }
  | { type: 'heartbeat' | 'bye' };

/** Carries frames to the other side. A frame is one or more lines, with no line feed after the last. */
export interface Transport {
  send(frame: string): void;
  close(): void;
}

/** Gathers the messages of one turn of the event loop into few frames. */
export class LineWriter<Message extends object> {
  #lines: string[] = [];
  #length = 0;
  /** So many of the lines are to be sent in this turn. */
  #urgent = 0;
  #isLingering = false;

  constructor(private readonly send: (frame: string) => void) {}

  write(message: Message): void {
    this.writeLine(stringifyJson(message));
  }

  writeLine(line: string): void {
    this.#add(line);
    if (++this.#urgent === BATCH_LINES) this.flush();
    // A tick that is asked for from a promise's callback comes after all the other callbacks that are due.
    else if (this.#urgent === 1) queueMicrotask(this.#flushSoon);
  }

  /** Lets a message wait a moment for a frame that is sent anyway, since a frame costs more than a step's other work. */
  writeWithNext(message: Message): void {
    this.#add(JSON.stringify(message));
    if (this.#isLingering) return;
    this.#isLingering = true;
    setTimeout(() => {
      this.#isLingering = false;
      this.flush();
    }, LINGER_MS);
  }

  readonly flush = (): void => {
    if (this.#lines.length === 0) return;
    const frame = this.#lines.join('\n');
    this.#lines = [];
    this.#length = this.#urgent = 0;
    this.send(frame);
  };

  #add(line: string): void {
    if (this.#length + line.length > BATCH_LENGTH) this.flush();
    this.#length += line.length;
    this.#lines.push(line);
  }

  readonly #flushSoon = (): void => process.nextTick(this.flush);
}

/**
 * Reads a line. If the line is JSON that passes Eddy's limits on values, `problem` says how, and the message is good only
 * for finding the step that it is about.
 * @throws SyntaxError for what is not JSON.
 */
export function readLine<Message>(line: string, wrappers = TRUSTED_WRAPPERS): { message: Message; problem?: string } {
  try {
    return { message: parseJson(line, wrappers) as Message };
  } catch (error) {
    // Text with too many values must not be parsed at all.
    if (error instanceof RangeError) return { message: headOf(line, error), problem: error.message };
    return { message: JSON.parse(line) as Message, problem: (error as Error).message };
  }
}

function headOf<Message>(line: string, error: Error): Message {
  const head = /^\{\s*"type":\s*"\w+",\s*"id":\s*"(?:[^"\\]|\\.)*"/.exec(line.slice(0, 100_000));
  if (!head) throw error;
  return JSON.parse(`${head[0]}}`) as Message;
}
