import { spawn } from 'node:child_process';
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { openSqliteStore } from '#libs/event-store';
import { BUILT_COMMAND, Sandbox } from '../support/eddy.js';

const FIXTURES = join(__dirname, 'fixtures');

interface Options {
  /** A shell script that ends up running `"$@"`, and what starts its shell. */
  wrapper?: string[];
  data?: string;
  inputs?: object;
  /** Told of each handler call, with how many this process has made. */
  onCall?: (calls: number, kill: () => void) => void;
}

/** Runs one flow with the built command, again and again, and holds the handler's calls against what is stored. */
export class Tally {
  readonly box = new Sandbox();
  /** How often each step was called, by its run and key. */
  readonly calls = new Map<string, number>();
  readonly #keys = new Map<string, string>();
  readonly #faults: string[] = [];
  #ended = new Set<string>();

  constructor(private readonly count: number) {}

  /** Starts the run, or carries it on. */
  run(id: string, { wrapper = [], data = this.box.data, inputs, onCall }: Options = {}) {
    const [program, ...args] = [
      ...[...wrapper, process.execPath, BUILT_COMMAND, 'run', join(FIXTURES, 'tally.yaml'), '--json'],
      ...['--handlers', join(FIXTURES, 'handlers.mjs'), '--data', data, '--run-id', id],
      ...['--input', JSON.stringify({ count: this.count, ...inputs })],
    ];
    const child = spawn(program!, args, { cwd: this.box.folder, timeout: 50_000 });
    const kill = () => void child.kill('SIGKILL');
    let [stdout, said, calls] = ['', '', 0];
    child.stdout.on('data', (text) => (stdout += text));
    createInterface(child.stderr).on('line', (line) => {
      const [word, run, key, idempotencyKey] = line.split(' ');
      if (word !== 'called') return void (said += `${line}\n`);
      this.#noteCall(`${run} ${key}`, idempotencyKey!);
      onCall?.(++calls, kill);
    });
    const ended = new Promise<{ code: number | null; signal: string | null; stdout: string; said: string }>((resolve) =>
      child.on('close', (code, signal) => resolve({ code, signal, stdout, said })),
    );
    return { kill, ended };
  }

  /** For when no process is running. It reads a copy, so that the next process finds the files as they were left. */
  async audit() {
    const copy = this.box.path('copy');
    rmSync(copy, { recursive: true, force: true });
    if (existsSync(this.box.data)) cpSync(this.box.data, copy, { recursive: true });
    const store = openSqliteStore(copy);
    const [started, ended] = [new Set<string>(), new Set<string>()];
    for await (const { stream, events } of store.readAll({ prefix: 'run-' })) {
      for (const { type, key } of events as { type: string; key?: string }[]) {
        const step = `${stream.slice('run-'.length)} ${key}`;
        if (type === 'attempt_started') started.add(step);
        if (type === 'attempt_ended' && ended.has(step)) this.#faults.push(`${step} ended twice`);
        if (type === 'attempt_ended') ended.add(step);
      }
    }
    await store.close();
    for (const step of this.calls.keys()) if (!started.has(step)) this.#faults.push(`${step} was called unstored`);
    for (const step of this.#ended) if (!ended.has(step)) this.#faults.push(`the end of ${step} was lost`);
    this.#ended = ended;
    expect(this.#faults.slice(0, 5)).toEqual([]);
  }

  /** Checks the reply of a process that finished a run, that every step of it was called, and that it replays. */
  async expectWhole(id: string, { code, stdout, said }: { code: number | null; stdout: string; said: string }) {
    expect(code === 0 ? '' : stdout + said).toBe('');
    const results = Array.from({ length: this.count }, (_, n) => n);
    expect(JSON.parse(stdout).outputs).toEqual({ results, sum: (this.count * (this.count - 1)) / 2 });
    const steps = [...this.calls.keys()].filter((step) => step.split(/[ ~]/)[0] === id);
    expect(steps).toHaveLength(this.count + Math.ceil(this.count / 10));
    expect((await this.box.eddy(['replay', id, '--json'])).code).toBe(0);
  }

  #noteCall(step: string, idempotencyKey: string) {
    if (this.#ended.has(step)) this.#faults.push(`${step} was called after its end was stored`);
    if ((this.#keys.get(step) ?? idempotencyKey) !== idempotencyKey) this.#faults.push(`${step} changed its key`);
    this.#keys.set(step, idempotencyKey);
    this.calls.set(step, (this.calls.get(step) ?? 0) + 1);
  }
}
