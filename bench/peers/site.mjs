// Everything that one measurement owns: a fresh directory, the engine's processes and the connections to them.
import { spawn } from 'node:child_process';
import { chmodSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';

const home = process.env.PEERS_HOME;
const LOG_LINES_MAX = 15;

export const HOST = '127.0.0.1';
export const program = (name) => join(home, 'conda', 'bin', name);
export const installed = (...parts) => join(home, 'node_modules', ...parts);
export const app = (file) => join(import.meta.dirname, 'apps', file);
export const packageVersion = (name) => JSON.parse(readFileSync(installed(name, 'package.json'))).version;
export const programVersion = (name) => readFileSync(join(home, 'programs.done'), 'utf8').match(`${name}=(\\S+)`)[1];

export class Site {
  dir = mkdtempSync(join(process.env.PEERS_WORK, 'data-'));
  /** How often the step function has been called, as last reported by apps/step.mjs. */
  stepsCalled = 0;
  #processes = [];
  #closers = [];
  #death = Promise.withResolvers();
  #closing;

  constructor() {
    chmodSync(this.dir, 0o711);
    this.#death.promise.catch(() => {});
  }

  /** Starts a process. A `oneOff` is expected to exit with 0, which the returned promise waits for. */
  spawn(name, command, args, { env, oneOff, stopSignal = 'SIGKILL', ...user } = {}) {
    if (this.#closing) throw new Error('the measurement is over');
    const child = spawn(command, args, {
      ...user,
      cwd: this.dir,
      stdio: ['ignore', 'pipe', 'pipe'],
      env: {
        PATH: `${program('')}:${process.env.PATH}`,
        HOME: this.dir,
        NODE_ENV: 'production',
        DO_NOT_TRACK: '1',
        ...env,
      },
    });
    const log = [];
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        const count = /^steps-called (\d+)$/.exec(line);
        if (count) this.stepsCalled = Number(count[1]);
        else if (log.push(line) > LOG_LINES_MAX) log.shift();
      });
    }
    const exited = new Promise((resolve) => {
      child.on('error', (error) => resolve(error.message));
      child.on('exit', (code, signal) => resolve(code ?? signal));
    });
    this.#processes.push({ name, child, log, exited, stopSignal });
    return exited.then((how) => {
      if (!oneOff || how !== 0) this.#death.reject(new Error(`${name} ended (${how})`));
    });
  }

  whileAlive(promise) {
    return Promise.race([promise, this.#death.promise]);
  }

  onClose(closer) {
    this.#closers.push(closer);
  }

  /** Gives `call(method, path, body)`, which sends JSON over kept-alive connections and throws unless it gets a 2xx. */
  http(port, extraHeaders) {
    const pool = new Pool(`http://${HOST}:${port}`, { connections: 128, headersTimeout: 0, bodyTimeout: 0 });
    this.onClose(() => pool.destroy());
    const headers = { 'content-type': 'application/json', ...extraHeaders };
    return async (method, path, body) => {
      const response = await pool.request({ method, path, headers, body: JSON.stringify(body) });
      const text = await response.body.text();
      if (response.statusCode >= 300)
        throw new Error(`${method} ${path}: ${response.statusCode} ${text.slice(0, 600)}`);
      return text && /json/.test(response.headers['content-type']) ? JSON.parse(text) : text;
    };
  }

  /** Retries until `attempt` succeeds. The start-up cap ends this by closing the site. */
  async until(attempt) {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        this.lastRefusal = error.message;
        if (this.#closing) throw error;
        await sleep(20);
      }
    }
  }

  listening(port) {
    return this.until(
      () =>
        new Promise((resolve, reject) => {
          const socket = connect(port, HOST, () => resolve(socket.end())).on('error', reject);
        }),
    );
  }

  // The kernel keeps each process's high-water mark, so nothing is sampled while the clock runs.
  // RSS counts shared pages once for each process (Postgres's buffers); PSS counts them once.
  memory() {
    const pids = this.#pids();
    const mib = (file, field) => Math.round(pids.reduce((sum, pid) => sum + procNumber(pid, file, field), 0) / 1024);
    return { peak_rss_mib: mib('status', 'VmHWM'), end_pss_mib: mib('smaps_rollup', 'Pss'), processes: pids.length };
  }

  logTails() {
    const tails = this.#processes.map(({ name, log }) => `--- ${name}\n${log.join('\n')}`);
    return [...tails, `--- last refusal during start-up: ${this.lastRefusal ?? 'none'}`].join('\n');
  }

  close() {
    return (this.#closing ??= this.#close());
  }

  async #close() {
    await Promise.race([Promise.allSettled(this.#closers.map(async (closer) => closer())), sleep(2000)]);
    for (const { child, exited, stopSignal } of this.#processes.toReversed()) {
      const descendants = this.#pids([child]).slice(1);
      child.kill(stopSignal);
      await Promise.race([exited, sleep(5000)]);
      child.kill('SIGKILL');
      await exited;
      for (const pid of descendants) {
        try {
          process.kill(pid, 'SIGKILL');
        } catch {
          // It went with its parent.
        }
      }
    }
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }

  #pids(children = this.#processes.map(({ child }) => child)) {
    const all = readdirSync('/proc').map(Number).filter(Boolean);
    const parents = new Map(all.map((pid) => [pid, procNumber(pid, 'status', 'PPid')]));
    const tree = (root) => [root, ...all.filter((pid) => parents.get(pid) === root).flatMap(tree)];
    return children.filter((c) => c.pid && c.exitCode === null && c.signalCode === null).flatMap((c) => tree(c.pid));
  }
}

function procNumber(pid, file, field) {
  try {
    return Number(readFileSync(`/proc/${pid}/${file}`, 'utf8').match(`\\n${field}:\\s+(\\d+)`)[1]);
  } catch {
    return 0; // The process has just ended.
  }
}
