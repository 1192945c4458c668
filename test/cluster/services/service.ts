import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** Found by name, since the benchmarks run a compiled copy of this folder. */
export const ROOT = dirname(require.resolve('eddyflow/package.json'));

const START_MS = 120_000;
const STOP_MS = 30_000;

export interface Recipe {
  folder: string;
  command: [program: string, ...args: string[]];
  env?: NodeJS.ProcessEnv;
  user?: { uid: number; gid: number };
  signals: { stop: NodeJS.Signals; kill: NodeJS.Signals };
  /** Rejects until the server can be used. */
  probe: () => Promise<unknown>;
}

/** A server on loopback. Its port and its data outlast `stop` and `kill`. */
export class Service {
  private child: ChildProcess | undefined;

  constructor(private readonly recipe: Recipe) {}

  get pid() {
    return this.child?.pid;
  }

  get output() {
    return readFileSync(join(this.recipe.folder, 'output.log'), 'utf8');
  }

  /** Resolves once it can be used. */
  async start() {
    const { folder, command, probe } = this.recipe;
    const log = join(folder, 'output.log');
    if (!this.child) await this.launch(log);
    for (const deadline = Date.now() + START_MS; ; await sleep(100)) {
      try {
        await probe();
        return;
      } catch (cause) {
        if (this.child && Date.now() < deadline) continue;
        await this.kill();
        throw new Error(`${command[0]} did not start:\n${this.output.slice(-4000)}`, { cause });
      }
    }
  }

  /** Shuts it down in good order. */
  stop() {
    return this.end(this.recipe.signals.stop);
  }

  /** Ends it as a crash would. */
  kill() {
    return this.end(this.recipe.signals.kill);
  }

  async restart(how: 'stop' | 'kill' = 'stop') {
    await this[how]();
    await this.start();
  }

  /** Ends it for good, and removes its data. */
  async dispose() {
    await this.kill();
    rmSync(this.recipe.folder, { recursive: true, force: true });
  }

  private async launch(log: string) {
    const { folder, command, env, user, signals } = this.recipe;
    const output = openSync(log, 'a');
    const child = spawn(command[0], command.slice(1), { cwd: folder, env, stdio: ['ignore', output, output], ...user });
    closeSync(output);
    await once(child, 'spawn');
    // Its input closes when this process ends, however that happens, and then it clears up what was not disposed of.
    const script = 'read -r _; kill -s "$1" "$2"; kill -s CONT "$2"; sleep 1; rm -rf "$3"';
    const guard = spawn('sh', ['-c', script, 'guard', signals.kill.slice(3), String(child.pid), folder], {
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
    guard.unref();
    child.unref();
    this.child = child.once('exit', () => {
      this.child = undefined;
      guard.kill();
    });
  }

  private async end(signal: NodeJS.Signals) {
    const { child } = this;
    if (!child) return;
    const timer = setTimeout(() => child.kill('SIGKILL'), STOP_MS);
    child.kill(signal);
    await once(child, 'exit');
    clearTimeout(timer);
  }
}

export const newFolder = (name: string) => mkdtempSync(join(tmpdir(), `eddy-${name}-`));

/** Below the range of outgoing connections, one of which could otherwise take the port during a restart. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(10_000 + Math.floor(Math.random() * 20_000), '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return freePort();
    throw error;
  }
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
