import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import type { Worker as Thread } from 'node:worker_threads';
import { MIB, type JsonObject } from '#libs/json';
import { cancellation, type RegisteredHandler } from '../attempt.js';
import { checkHandlers, declarationOf, HandlerError } from '../declaration.js';
import type { Handlers } from '../handler.js';
import { childOf } from '../python/python-handlers.js';
import { PassingMap } from '../remote/passing-map.js';
import {
  CONCURRENCY_MAX,
  FRAME_BYTES_MAX,
  LineWriter,
  PROTOCOL,
  readLine,
  type Hello,
  type ServerMessage,
  type Start,
  type WorkerMessage,
} from '../remote/protocol.js';
import { ParamsError } from '../report.js';
import { isStandardSchema } from '../standard-schema.js';
import { withSchemas } from '../with-schemas.js';
import { RunningStep, type SendLine } from './running-step.js';
import type { FromSocket, SocketOptions, ToSocket } from './socket-messages.js';

/** Without a connection, progress and log lines are kept up to this many characters. */
const WAITING_LENGTH_MAX = 4 * MIB;

export interface WorkerOptions {
  /** The server's address, such as `http://127.0.0.1:4700`. */
  url: string;
  /** A key with the role `worker` or `admin`. */
  apiKey: string;
  handlers: Handlers;
  /** The worker runs so many steps at once. The default is 100. */
  concurrency?: number;
  /** Names the worker in the server's log. The default is the machine's name and the process's id. */
  name?: string;
  /** Takes each line about the connection. By default the lines go to standard error. */
  log?: (line: string) => void;
}

/** The server has refused the worker, and connecting again would not help. */
export class WorkerError extends Error {
  override readonly name = 'WorkerError';

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Runs handlers for a server. It connects at once, and again whenever the connection breaks. */
export class EddyWorker {
  /** Resolves once a server has taken the worker on, or the worker has stopped. Rejects with a `WorkerError`. */
  readonly connected: Promise<void>;
  /** Resolves once the worker has stopped. Rejects with a `WorkerError`. */
  readonly stopped: Promise<void>;
  readonly #runs = new Map<string, RegisteredHandler>();
  readonly #steps = new PassingMap<RunningStep>();
  readonly #hello: Hello;
  readonly #thread: Thread;
  readonly #writer = new LineWriter<WorkerMessage>((frame) => this.#post(frame));
  readonly #log: (line: string) => void;
  readonly #url: string;
  #phase: 'away' | 'greeting' | 'welcomed' | 'stopped' = 'away';
  #session: string | undefined;
  #isDraining = false;
  #waiting = { lines: [] as string[], length: 0 };
  #trouble = '';
  #onConnected!: () => void;
  #onStopped!: (error?: Error) => void;

  /** @internal */
  constructor({ url, apiKey, handlers, concurrency = 100, name, log }: WorkerOptions) {
    const address = addressOf(url);
    if (!/^[!-~]+$/.test(apiKey ?? '')) throw new WorkerError('usage', 'A worker needs an API key, without spaces.');
    if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > CONCURRENCY_MAX)
      throw new WorkerError('usage', `The concurrency must be a whole number from 1 to 10,000; got ${concurrency}.`);
    name ??= `${hostname()}:${process.pid}`;
    this.#hello = { type: 'hello', protocol: PROTOCOL, name, concurrency, handlers: this.#register(handlers) };
    this.#log = log ?? ((line): void => void process.stderr.write(`${line}\n`));
    this.#url = address.origin;
    this.stopped = new Promise(
      (resolve, reject) => (this.#onStopped = (error): void => (error ? reject(error) : resolve())),
    );
    this.connected = Promise.race([new Promise<void>((resolve) => (this.#onConnected = resolve)), this.stopped]);
    // A program may await either promise alone.
    this.connected.catch(() => {});
    this.#thread = startThread({ url: address.href, apiKey, frameBytesMax: 2 * FRAME_BYTES_MAX })
      .on('message', (message: FromSocket) => this.#hear(message))
      .on('error', (error: Error) => this.#end(error));
  }

  /** Takes no more steps, and resolves once the results of those in hand are stored. */
  stop(): Promise<void> {
    if (!this.#isDraining && this.#phase === 'welcomed') this.#writer.write({ type: 'drain' });
    this.#isDraining = true;
    this.#endIfIdle();
    return this.stopped;
  }

  /** Aborts the steps in hand and disconnects. The server counts them as interrupted once it has missed the worker. */
  abort(): Promise<void> {
    this.#end();
    return this.stopped;
  }

  /** The server checks JSON Schemas, and only a library's own schemas are left to check here. */
  #register(handlers: Handlers): JsonObject {
    const declarations = checkHandlers(handlers).map(([name, definition]) => {
      if (childOf(definition))
        throw new HandlerError(`The handler "${name}" is in Python. Run its file with python -m eddyflow worker.`);
      const [params, returns] = [definition.params, definition.returns].map((schema) =>
        isStandardSchema(schema) ? schema : undefined,
      );
      this.#runs.set(
        name,
        withSchemas(name, (given, ctx) => definition.run(given, ctx), { params, returns }),
      );
      return [name, declarationOf(definition)];
    });
    if (declarations.length === 0) throw new HandlerError('A worker needs at least one handler.');
    return Object.fromEntries(declarations) as JsonObject;
  }

  #hear(news: FromSocket): void {
    if (this.#phase === 'stopped') return;
    if (typeof news === 'string') for (const line of news.split('\n')) this.#take(line);
    else if (news.type === 'ping') this.#post({ type: 'pong' });
    else if (news.type === 'opened') this.#greet(news.connection);
    else if (news.type === 'closed') this.#noteClosed(news.reason);
    else this.#end(new WorkerError(news.status === 401 ? 'unauthorised' : 'forbidden', news.message));
  }

  #greet(connection: number): void {
    this.#writer.flush();
    this.#phase = 'greeting';
    this.#post({ type: 'greeting', connection });
    const [running, finished] = [{} as Record<string, number>, [] as string[]];
    for (const { id, isFinished, beganAt } of this.#steps.values()) {
      if (isFinished) finished.push(id);
      else running[id] = Math.round(performance.now() - beganAt);
    }
    this.#writer.write({ ...this.#hello, session: this.#session, running, finished, draining: this.#isDraining });
  }

  #noteClosed(reason: string): void {
    this.#phase = 'away';
    if (reason !== this.#trouble)
      this.#log(`No connection to ${this.#url}: ${reason.replace(/\.$/, '')}. Trying again.`);
    this.#trouble = reason;
    this.#endIfIdle();
  }

  #take(line: string): void {
    if (this.#phase === 'stopped') return;
    const { message, problem } = readLine<ServerMessage>(line);
    switch (message.type) {
      case 'start':
        return this.#start(message, problem);
      case 'ack':
        return this.#forget(message.id);
      case 'cancel': {
        const name = message.reason === 'timeout' ? 'TimeoutError' : 'AbortError';
        return this.#forget(message.id, new DOMException(message.message, name));
      }
      case 'interrupt':
        return this.#steps.get(message.id)?.abort(cancellation());
      case 'saved':
        return this.#steps.get(message.id)?.noteSaved(message);
      case 'welcome':
        return this.#resume(message.session, message.heartbeat_seconds);
      case 'refused':
        return this.#end(new WorkerError(message.code, message.message));
      case 'bye':
        return this.#end();
      case 'heartbeat':
    }
  }

  #resume(session: string, heartbeatSeconds: number): void {
    if (session !== this.#session && this.#steps.size > 0) {
      this.#log(`The server had given this worker up as lost. Steps aborted: ${this.#steps.size}.`);
      this.#forgetAll();
    }
    this.#session = session;
    this.#phase = 'welcomed';
    this.#trouble = '';
    this.#post({ type: 'welcomed', session, heartbeatSeconds });
    for (const line of this.#waiting.lines) this.#writer.writeLine(line);
    this.#waiting = { lines: [], length: 0 };
    for (const step of this.#steps.values()) for (const line of step.unacknowledged()) this.#writer.writeLine(line);
    if (this.#isDraining) this.#writer.write({ type: 'drain' });
    this.#log(`Connected to ${this.#url}.`);
    this.#onConnected();
  }

  #start(start: Start, problem: string | undefined): void {
    const step = new RunningStep(start.id, this.#send);
    this.#steps.set(start.id, step);
    if (problem === undefined) step.start(this.#runs.get(start.handler)!, start);
    else step.onThrow(new ParamsError(`The step's parameters cannot be sent to a worker: ${problem}`));
  }

  readonly #send: SendLine = (line, mayWait) => {
    if (this.#phase === 'welcomed') this.#writer.writeLine(line);
    else if (mayWait && (this.#waiting.length += line.length) <= WAITING_LENGTH_MAX) this.#waiting.lines.push(line);
  };

  #forget(id: string, reason?: DOMException): void {
    const step = this.#steps.get(id);
    this.#steps.delete(id);
    step?.forget();
    if (reason) step?.abort(reason);
  }

  #forgetAll(): void {
    for (const { id } of this.#steps.values()) this.#forget(id, cancellation());
    this.#waiting = { lines: [], length: 0 };
  }

  #endIfIdle(): void {
    if (this.#isDraining && this.#phase === 'away' && this.#steps.size === 0) this.#end();
  }

  #end(error?: Error): void {
    if (this.#phase === 'stopped') return;
    this.#phase = 'stopped';
    this.#forgetAll();
    void this.#thread.terminate().then(() => this.#onStopped(error));
  }

  #post(message: ToSocket): void {
    this.#thread.postMessage(message);
  }
}

/** @throws HandlerError for a malformed handler, and WorkerError for another option. */
export function createWorker(options: WorkerOptions): EddyWorker {
  return new EddyWorker(options);
}

function addressOf(url: string): URL {
  const address = URL.parse(`${String(url).replace(/\/+$/, '')}/v1/workers`);
  if (address && /^(http|ws)s?:$/.test(address.protocol)) return address;
  throw new WorkerError('usage', `The server's address must be like http://127.0.0.1:4700; got "${url}".`);
}

function startThread(workerData: SocketOptions): Thread {
  // The package is found by its name, because the relative path differs once it is built.
  const file = join(dirname(require.resolve('eddyflow/package.json')), 'dist/libs/handlers/src/socket-thread.chunk.js');
  return new (process.getBuiltinModule('node:worker_threads').Worker)(file, { workerData, execArgv: [] });
}
