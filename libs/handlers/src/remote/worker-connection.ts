import type { HandlerDeclaration } from '#libs/flow';
import { isJsonObject, quote, type JsonObject } from '#libs/json';
import { checkHandlers, declarationOf, HandlerError, isCredits } from '../declaration.js';
import { describeThrown } from '../messages.js';
import type { Broker } from './broker.js';
import {
  CONCURRENCY_MAX,
  LineWriter,
  PROTOCOL,
  readLine,
  type Hello,
  type ServerMessage,
  type Transport,
  type WorkerMessage,
} from './protocol.js';
import type { Line, Session } from './session.js';

const HANDLERS_MAX = 2000;
const DECLARATIONS_MAX = 20_000;
const NAME_LENGTH_MAX = 200;
const HELLO_LENGTH_MAX = 8_000_000;
const LEVELS: unknown[] = ['debug', 'info', 'warn', 'error'];

/** What a worker's key allows. Without `handlers` it allows any. */
export interface WorkerGrant {
  handlers?: readonly string[];
}

class Refused extends Error {
  constructor(
    message: string,
    readonly code = 'usage',
  ) {
    super(message);
  }
}

/** The server's end of one connection to a worker, over any transport. It trusts nothing that the worker sends. */
export class WorkerConnection implements Line {
  readonly writer: LineWriter<ServerMessage>;
  #session: Session | undefined;
  #hasGreeted = false;
  #isClosed = false;

  constructor(
    private readonly broker: Broker,
    private readonly transport: Transport,
    private readonly grant: WorkerGrant = {},
  ) {
    this.writer = new LineWriter((frame) => this.#isClosed || transport.send(frame));
  }

  /** Takes one or more whole lines. */
  receive(frame: string): void {
    if (this.#session) this.#session.silentTicks = 0;
    try {
      for (const line of frame.split('\n')) if (!this.#isClosed && line.trim() !== '') this.#take(line);
    } catch (error) {
      if (error instanceof Refused) this.refuse(error.code, error.message);
      else this.refuse('usage', `The worker sent a line that cannot be read: ${describeThrown(error)}`);
    }
  }

  /** To be called once in each period of heartbeats. Part of a large frame is a sign of life too. */
  tick(hasReadBytes: boolean): void {
    if (this.#session && hasReadBytes) this.#session.silentTicks = 0;
    this.writer.write({ type: 'heartbeat' });
  }

  /** Says that the transport has closed. With `isForGood`, the worker will not connect again, and is lost at once. */
  closed(isForGood = false): void {
    this.#isClosed = true;
    if (!this.#session) return;
    if (isForGood) this.broker.lose(this.#session);
    else this.broker.disconnected(this.#session, this);
  }

  /** A worker that is refused aborts its steps and stops. */
  refuse(code: string, message: string): void {
    if (this.#isClosed) return;
    this.writer.write({ type: 'refused', code, message });
    this.close();
    this.closed(true);
  }

  close(): void {
    if (this.#isClosed) return;
    this.writer.flush();
    this.closed();
    this.transport.close();
  }

  #take(line: string): void {
    const { message, problem } = readLine<WorkerMessage>(line, 1);
    if (typeof message !== 'object' || message === null) throw new Refused('A message must be an object.');
    const session = this.#session;
    if (message.type === 'heartbeat')
      return session
        ? this.broker.noteBusy(session, message.busy === true)
        : this.broker.heard(String(message.session));
    if (message.type === 'hello') return this.#greet(message, line.length);
    if (!session) throw new Refused('Send "hello" first, and then wait for "welcome".');
    if (message.type === 'drain') return this.broker.drain(session);
    const report = message;
    const isSound = SOUND.get(report.type);
    if (!isSound) return;
    if (typeof report.id !== 'string' || !isSound(report as unknown as JsonObject))
      throw new Refused(`The worker sent a malformed "${report.type}".`);
    if (problem === undefined) return this.broker.report(session, report);
    const error = { message: `The handler's ${report.type} cannot be stored as JSON: ${problem}`, unsure: true };
    if (report.type !== 'log') this.broker.report(session, { type: 'result', id: report.id, error });
  }

  #greet(hello: Hello, length: number): void {
    if (this.#hasGreeted) throw new Refused('Send "hello" only once on a connection.');
    if (length > HELLO_LENGTH_MAX) throw new Refused('A "hello" may have at most 8,000,000 characters.');
    this.#hasGreeted = true;
    checkHello(hello);
    const declared = declarationsIn(hello);
    const { handlers: allowed } = this.grant;
    const barred = allowed ? declared.map(([name]) => name).filter((name) => !allowed.includes(name)) : [];
    if (barred.length > 0)
      throw new Refused(
        `The key is not for ${barred.join(', ')}. It may run only ${allowed!.join(', ')}.`,
        'forbidden',
      );
    if (this.broker.countWith(Object.keys(hello.handlers)) > DECLARATIONS_MAX)
      throw new Refused("An organisation's workers may declare at most 20,000 handlers.", 'too_many');
    this.broker.sessionFor(hello, declared).then(
      (session) => {
        if (this.#isClosed) return;
        this.#session = session;
        this.broker.welcome(session, this, hello);
      },
      // The store is in trouble, or there is another broker. Either way the worker tries again.
      () => this.close(),
    );
  }
}

const isAbsent = (value: unknown): boolean => value === undefined || value === null;
const isText = (value: unknown): boolean => typeof value === 'string';

const SOUND = new Map<string, (report: JsonObject) => boolean>([
  [
    'result',
    ({ outcome, failure, error }) =>
      (isAbsent(outcome) || isText(outcome)) &&
      (isAbsent(failure) || isJsonObject(failure)) &&
      (isAbsent(error) || (isJsonObject(error) && isText(error.message))),
  ],
  ['checkpoint', ({ seq }) => Number.isInteger(seq)],
  ['charge', ({ total }) => isCredits(total)],
  ['progress', () => true],
  ['log', ({ level }) => LEVELS.includes(level)],
]);

function checkHello({ protocol, handlers, concurrency, name, session, running, finished }: Hello): void {
  const demand = (holds: boolean, field: string, wanted: string): void => {
    if (!holds) throw new Refused(`In "hello", "${field}" must be ${wanted}.`);
  };
  demand(protocol === PROTOCOL, 'protocol', `${PROTOCOL}, which is the one that this server speaks`);
  const names = isJsonObject(handlers) ? Object.keys(handlers) : [];
  demand(names.length > 0 && names.length <= HANDLERS_MAX, 'handlers', 'an object with 1 to 2,000 handlers');
  const isName = (text: unknown): boolean => isText(text) && (text as string).length <= NAME_LENGTH_MAX;
  demand(names.every(isName), 'handlers', 'an object whose keys have at most 200 characters');
  const fits = Number.isInteger(concurrency) && concurrency >= 1 && concurrency <= CONCURRENCY_MAX;
  demand(fits, 'concurrency', 'a whole number from 1 to 10,000');
  demand(isAbsent(name) || isName(name), 'name', 'text of at most 200 characters');
  demand(isAbsent(session) || isText(session), 'session', 'text');
  const isTimes = isJsonObject(running) && Object.values(running).every(Number.isFinite);
  demand(isAbsent(running) || isTimes, 'running', 'an object that maps ids to numbers');
  demand(isAbsent(finished) || (Array.isArray(finished) && finished.every(isText)), 'finished', 'a list of ids');
}

function declarationsIn({ handlers }: Hello): [string, HandlerDeclaration][] {
  const definitions = Object.entries(handlers).map(([name, given]): [string, object] => {
    if (!isJsonObject(given)) throw new Refused(`The declaration of the handler ${quote(name)} must be an object.`);
    return [name, { ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)), run() {} }];
  });
  try {
    return checkHandlers(Object.fromEntries(definitions)).map(([name, definition]) => [
      name,
      declarationOf(definition),
    ]);
  } catch (error) {
    throw error instanceof HandlerError ? new Refused(error.message) : error;
  }
}
