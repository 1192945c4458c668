import { spawn, type ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { HandlerError } from '../declaration.js';
import { shorten } from '../messages.js';
import { Broker } from '../remote/broker.js';
import { Roster } from '../remote/roster.js';
import { WorkerConnection } from '../remote/worker-connection.js';
import { Workers } from '../remote/workers.js';

const CONCURRENCY = 1000;
const RESTART_MS = 1000;
/** A process that a handler has started may keep the pipes open, so they get only this long after the exit. */
const DRAIN_MS = 200;
const ERRORS_KEPT = 8000;

/** Runs the handlers of one Python file in a child process, and starts that process again whenever it dies. */
export class PythonChild {
  readonly workers = new Workers(new Roster(() => {}), false);
  readonly #broker: Broker;
  #process: ChildProcess | undefined;
  #onWelcome: (() => void) | undefined;

  constructor(
    private readonly file: string,
    private readonly path: string,
  ) {
    const { workers } = this;
    this.#broker = new Broker({
      roster: workers.roster,
      onSession: (what) => what === 'connected' && this.#onWelcome?.(),
    });
    const owner = { tell: workers.hear };
    workers.attach((order) => {
      this.#broker.order(owner, order);
      this.#holdProcess();
    });
  }

  /** Resolves once the handlers are declared. */
  start(): Promise<void> {
    const python = process.env.EDDY_PYTHON || (process.platform === 'win32' ? 'python' : 'python3');
    const flags = ['--child', '--concurrency', `${CONCURRENCY}`, `--handlers=${this.path}`];
    const child = (this.#process = spawn(python, ['-m', 'eddyflow', 'worker', ...flags]));
    const send = (frame: string): unknown => child.stdin.write(`${frame}\n`);
    const connection = new WorkerConnection(this.#broker, { send, close: () => child.stdin.end() });
    let errors = '';
    createInterface({ input: child.stdout }).on('line', (line) => connection.receive(line));
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      if (this.#onWelcome) errors = (errors + text).slice(-ERRORS_KEPT);
      else process.stderr.write(text);
    });
    // A write to a child that has died is followed by its exit.
    child.stdin.on('error', () => {});
    for (const pipe of [child.stdin, child.stdout, child.stderr]) (pipe as Socket).unref();

    return new Promise((resolve, reject) => {
      this.#onWelcome = (): void => {
        this.#onWelcome = undefined;
        process.stderr.write(errors);
        this.#holdProcess();
        resolve();
      };
      child.on('error', (error) => reject(this.#cannotRun(python, error)));
      whenEnded(child, (how) => {
        if (this.#onWelcome) reject(this.#cannotLoad(python, errors, how));
        else void this.#restart(connection, how);
      });
    });
  }

  async #restart(dead: WorkerConnection, how: string): Promise<void> {
    const warn = (message: string): unknown => process.stderr.write(`${message}\n`);
    warn(`The Python process for ${this.file} ended ${how}, and is started again.`);
    dead.closed();
    for (let isUrgent = this.workers.hasSteps; ; isUrgent = false) {
      if (!isUrgent) await new Promise((resolve) => setTimeout(resolve, RESTART_MS).unref());
      const failure = await this.start().catch((error: Error) => error);
      // The loss is told only now, so that no run finds itself without a worker in between.
      dead.closed(true);
      if (!failure) return;
      warn(failure.message);
    }
  }

  /** An idle child does not keep this process alive. It exits when its input ends. */
  #holdProcess(): void {
    if (this.workers.hasSteps || this.#onWelcome) this.#process?.ref();
    else this.#process?.unref();
  }

  #cannotRun(python: string, { message }: Error): HandlerError {
    const advice = 'Install Python 3.10 or later, or set EDDY_PYTHON to its path.';
    return new HandlerError(
      `Cannot load the handlers in ${this.file}: ${python} cannot be run (${message}). ${advice}`,
    );
  }

  #cannotLoad(python: string, errors: string, how: string): HandlerError {
    const heading = `Cannot load the handlers in ${this.file}`;
    const last = errors.trim().split('\n').at(-1)!;
    if (/No module named '?eddyflow/.test(last)) {
      const advice = "Install it from Eddy's folder python/ with pip, or set EDDY_PYTHON to a Python that has it.";
      return new HandlerError(`${heading}: ${python} does not have the package eddyflow. ${advice}`);
    }
    // The worker's own refusals name the file.
    if (last.includes(this.path)) return new HandlerError(shorten(last.replaceAll(this.path, () => this.file)));
    return new HandlerError(`${heading}: ${python} ended ${how}. ${last}`.trim());
  }
}

function whenEnded(child: ChildProcess, callback: (how: string) => void): void {
  child.once('exit', (code, signal) => {
    const timer = setTimeout(end, DRAIN_MS);
    child.once('close', end);
    function end(): void {
      clearTimeout(timer);
      child.off('close', end);
      callback(signal ? `by ${signal}` : `with the code ${code}`);
    }
  });
}
