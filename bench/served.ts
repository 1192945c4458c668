import { spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { createClient, type EddyClient, type RunStatus, type RunView } from '#libs/sdk';
import { inFolder } from './measure.js';

export const COMMAND = join(__dirname, '../apps/cli/src/main.js');
export const HANDLERS = join(__dirname, 'handlers.js');
export const API_KEY = randomUUID();

/** `eddy serve` with its defaults, in a process of its own. */
export class Served {
  readonly client: EddyClient;
  /** For load, where `fetch` would take more of the machine than the server does. */
  readonly #pool: Pool;

  private constructor(
    private readonly child: ChildProcess,
    url: string,
    readonly grpc: string,
  ) {
    this.client = createClient({ url, apiKey: API_KEY });
    this.#pool = new Pool(url, { connections: 128, headersTimeout: 0 });
  }

  static async start(data: string, flags: string[], settings: object): Promise<Served> {
    const args = [COMMAND, 'serve', '--json', '--port', '0', '--data', data, '--handlers', HANDLERS, ...flags];
    const env = { ...process.env, EDDY_API_KEY: API_KEY, EDDY_LOG_LEVEL: 'warn', ...settings };
    const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
    const [greeting] = (await once(child.stdout, 'data')) as [Buffer];
    const { url, grpc } = JSON.parse(greeting.toString()) as { url?: string; grpc: string };
    if (!url) throw new Error(`The server did not start: ${greeting.toString()}`);
    return new Served(child, url, grpc);
  }

  /** Its resident memory. Linux only. */
  get mib(): number {
    return this.#statusMib('VmRSS');
  }

  /** The most resident memory that it has had. Linux only. */
  get peakMib(): number {
    return this.#statusMib('VmHWM');
  }

  #statusMib(name: string): number {
    const status = readFileSync(`/proc/${this.child.pid}/status`, 'utf8');
    return Number(new RegExp(`${name}:\\s+(\\d+)`).exec(status)![1]) / 1024;
  }

  start(flow: string, inputs: object, wait = 0): Promise<RunView> {
    return this.post(`/v1/flows/${flow}/runs?wait=${wait}`, { inputs });
  }

  async post<Reply>(path: string, given: object, more?: Record<string, string>): Promise<Reply> {
    const headers = { authorization: `Bearer ${API_KEY}`, 'content-type': 'application/json', ...more };
    const { statusCode, body } = await this.#pool.request({
      method: 'POST',
      path,
      headers,
      body: JSON.stringify(given),
    });
    if (statusCode >= 300) throw new Error(`${path}: ${await body.text()}`);
    return (await body.json()) as Reply;
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    await this.#pool.close();
    if (this.child.exitCode !== null || !this.child.kill(signal)) throw new Error('The server had died.');
    await once(this.child, 'exit');
  }
}

export async function serving<Result>(
  data: string,
  work: (server: Served) => Promise<Result>,
  flags: string[] = [],
  settings = {},
): Promise<Result> {
  const server = await Served.start(data, flags, settings);
  try {
    return await work(server);
  } finally {
    await server.stop();
  }
}

export function withServer<Result>(
  work: (server: Served) => Promise<Result>,
  flags: string[] = [],
  settings = {},
): Promise<Result> {
  return inFolder((data) => serving(data, work, flags, settings));
}

/** 64 callers, each of whom goes on while `more` says so. */
export async function underLoad(more: () => boolean, call: () => Promise<unknown>): Promise<void> {
  const caller = async (): Promise<void> => {
    while (more()) await call();
  };
  await Promise.all(Array.from({ length: 64 }, caller));
}

export function times(count: number): () => boolean {
  return () => count-- > 0;
}

export async function countRuns({ client }: Served, status: RunStatus): Promise<number> {
  let total = 0;
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page = await client.runs.list({ status, cursor, limit: 1000 });
    total += page.items.length;
    cursor = page.next_cursor;
  }
  return total;
}

/** The same callers, who share out these items. */
export function forEach<Item>(items: Item[], call: (item: Item) => Promise<unknown>): Promise<void> {
  let next = 0;
  return underLoad(
    () => next < items.length,
    () => call(items[next++]!),
  );
}

/** Resolves once so many runs have completed. Counting them is work for the server, so that waits until none is running. */
export async function completed(server: Served, n: number): Promise<void> {
  const isBusy = async (): Promise<boolean> =>
    (await server.client.runs.list({ status: 'running', limit: 1 })).items.length > 0;
  while ((await isBusy()) || (await countRuns(server, 'completed')) < n) await sleep(50);
}
