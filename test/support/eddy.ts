import { spawn, type ChildProcess } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import type { Io } from '../../apps/cli/src/io.js';
import { runCli } from '../../apps/cli/src/run-cli.js';

export const ROOT = join(__dirname, '../..');
export const BUILT_COMMAND = join(ROOT, 'dist/apps/cli/src/main.js');

export interface Reply {
  code: number | null;
  signal?: string | null;
  stdout: string;
  stderr: string;
  readonly json: any;
}

const folders: string[] = [];
const children: ChildProcess[] = [];

afterEach(() => {
  for (const child of children.splice(0)) child.kill('SIGKILL');
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
});

/** A temporary folder with its own data, and two ways to run `eddy` on it. It is removed after the test. */
export class Sandbox {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), 'eddy-test-')));
  readonly data = this.path('data');

  constructor() {
    folders.push(this.folder);
  }

  path(name: string) {
    return join(this.folder, name);
  }

  /** Anything but text or bytes is written as YAML. */
  write(name: string, body: unknown) {
    const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), isRaw ? body : stringify(body, { aliasDuplicateObjects: false }));
    return this.path(name);
  }

  /** In this process. */
  async eddy(args: string[], { terminal = false, ...io }: Partial<Io> & { terminal?: boolean } = {}) {
    const reply = emptyReply();
    const stream = (name: 'stdout' | 'stderr') => ({
      isTTY: terminal,
      write(text: string, done?: () => void) {
        reply[name] += text;
        done?.();
      },
    });
    const streams = { stdin: this.path('stdin'), stdout: stream('stdout'), stderr: stream('stderr') };
    reply.code = await runCli(['--data', this.data, ...args], { env: {}, ...streams, ...io });
    return reply;
  }

  /** The built command, in a process of its own. */
  spawn(args: string[], env: Io['env'] = {}) {
    const child = spawn(process.execPath, [BUILT_COMMAND, '--data', this.data, ...args], {
      cwd: this.folder,
      env: { ...process.env, ...env },
    });
    children.push(child);
    const reply = emptyReply();
    for (const name of ['stdout', 'stderr'] as const)
      child[name].setEncoding('utf8').on('data', (text) => (reply[name] += text));
    const ended = new Promise<Reply>((resolve) =>
      child.on('close', (code, signal) => resolve(Object.assign(reply, { code, signal }))),
    );
    /** Resolves once standard error holds the text. */
    const says = (text: string) =>
      new Promise<void>((resolve, reject) => {
        const check = () => reply.stderr.includes(text) && resolve();
        child.stderr.on('data', check);
        check();
        void ended.then(() => reject(new Error(`It ended without saying "${text}": ${reply.stderr}`)));
      });
    return { child, ended, says };
  }
}

function emptyReply(): Reply {
  return {
    code: null,
    stdout: '',
    stderr: '',
    get json() {
      return JSON.parse(this.stdout);
    },
  };
}

/** A flow whose nodes run one after another. */
export function chain(...nodes: ({ id: string } & Record<string, unknown>)[]) {
  const all = [{ id: 'start', type: 'start' }, ...nodes.map((node) => ({ type: 'step', ...node }))];
  return { nodes: all, edges: nodes.map(({ id }, index) => `${all[index]!.id} -> ${id}`) };
}
