import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient, type EddyClient, type Role } from '#libs/client';
import { Settings, startServer, type Flags, type Server, type ServerOptions } from '../src/index.js';

export const API_KEY = 'the-first-key-of-the-tests';
export const ENCRYPTION_KEY = 'an encryption key for the tests alone';

const BUILT_COMMAND = process.env.EDDY_TEST_BIN ?? join(__dirname, '../../../dist/apps/cli/src/main.js');
const ENVIRONMENT = { EDDY_API_KEY: API_KEY, EDDY_ENCRYPTION_KEY: ENCRYPTION_KEY };

type Environment = Record<string, string | undefined>;

export interface CallOptions {
  /** Null sends none. Default: the first key. */
  key?: string | null;
  /** Text and bytes are sent as they are, and anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
}

const cleanups: (() => unknown)[] = [];

// Whatever a test file starts lasts until its end.
afterAll(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

export function temporaryFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'eddy-server-')));
  cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The ways to call a server. */
export class Reach {
  /** With the first key. */
  readonly client: EddyClient;

  constructor(
    readonly url: string,
    readonly data: string,
    readonly apiKey: string,
  ) {
    this.client = this.as(apiKey);
  }

  as(apiKey: string) {
    return createClient({ url: this.url, apiKey });
  }

  async keyOf(role: Role) {
    return (await this.client.keys.create(`the ${role} key`, role)).key;
  }

  /** `route` is such as `GET /v1/me`. */
  async call(route: string, { key = this.apiKey, body, headers }: CallOptions = {}) {
    const [method, path] = route.split(' ');
    const response = await fetch(this.url + path, {
      method,
      headers: { ...(key !== null && { authorization: `Bearer ${key}` }), ...headers },
      body: typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const json: any = response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined;
    return { status: response.status, headers: response.headers, text, json };
  }
}

export type TestServer = Reach & { server: Server; log: any[] };

/** A server in this process, on a free port and, unless `flags` name one, a new data folder. */
export async function serveHere(
  options: Omit<ServerOptions, 'logTo'> & { flags?: Flags; env?: Environment } = {},
): Promise<TestServer> {
  const flags = { port: 0, ...options.flags, data: options.flags?.data ?? temporaryFolder() };
  const settings = new Settings(flags, { ...ENVIRONMENT, EDDY_GRACE_SECONDS: '0', ...options.env });
  const log: any[] = [];
  const server = await startServer(settings, { ...options, logTo: { write: (line) => log.push(JSON.parse(line)) } });
  cleanups.push(() => server.close());
  return Object.assign(new Reach(server.url, flags.data, settings.apiKey ?? server.apiKey!), { server, log });
}

export type SpawnedServer = Reach & {
  child: ChildProcess;
  /** What it printed on starting. */
  greeting: { url: string; api_key: string | null };
  log(): string;
  /** Gives its exit code. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
};

/** The built `eddy serve`, in a process of its own. */
export async function spawnServer({
  data = temporaryFolder(),
  args = [] as string[],
  env = {} as Environment,
} = {}): Promise<SpawnedServer> {
  const environment = { ...process.env, ...ENVIRONMENT, ...env };
  const argv = [BUILT_COMMAND, 'serve', '--json', '--port', '0', '--data', data, ...args];
  const child = spawn(process.execPath, argv, { env: environment });
  const ended = once(child, 'close').then(([code]) => code as number | null);
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), ended);
  cleanups.push(() => stop('SIGKILL'));
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (log += text));
  const [printed] = await Promise.race([once(child.stdout, 'data'), ended.then(() => ['{}'])]);
  const greeting = JSON.parse(String(printed));
  if (!greeting.url) throw new Error(`The server did not start: ${printed} ${log}`);
  const reach = new Reach(greeting.url, data, environment.EDDY_API_KEY || greeting.api_key);
  return Object.assign(reach, { child, greeting, log: () => log, stop });
}

/** Asks until the answer is truthy, and gives it. The test's own timeout ends it. */
export async function until<Answer>(ask: () => Answer | Promise<Answer>): Promise<NonNullable<Answer>> {
  while (cleanups.length > 0) {
    const answer = await ask();
    if (answer) return answer;
    await sleep(25);
  }
  throw new Error('The tests have ended.');
}

/** A flow whose nodes run one after another. A node is an `echo` step unless it says otherwise. */
export function chain(nodes: Record<string, object>, rest: object = {}) {
  const ids = ['start', ...Object.keys(nodes)];
  return {
    nodes: Object.entries({ start: { type: 'start' }, ...nodes }).map(([id, node]) => ({
      id,
      ...('type' in node ? {} : { type: 'step', handler: 'echo' }),
      ...node,
    })),
    edges: ids.slice(1).map((id, index) => {
      const { type } = (nodes[ids[index]!] ?? {}) as { type?: string };
      const outcome = type === 'approval' ? 'approved' : type === 'wait_event' ? 'received' : 'success';
      return `${ids[index]}.${outcome} -> ${id}`;
    }),
    ...rest,
  };
}
