import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { COMMAND } from './services/eddy.js';
import { newFolder, ROOT, run, startEddy, type EddyServer, type KafkaBroker } from './services/index.js';

export const PARTITIONS = 12;
const PATIENCE_MS = 400_000;

/** A line that the handlers in fixtures/handlers.cjs write when a call begins, and again with `ended`. */
export interface Call {
  run: string;
  key: string;
  idempotencyKey: string;
  call: string;
  pid: number;
  at: number;
  ended?: true;
}

/** Asks again until the answer is truthy and nothing is thrown, and gives it. */
export async function until<Value>(ask: () => Value | Promise<Value>, everyMs = 100): Promise<NonNullable<Value>> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(everyMs)) {
    try {
      const value = await ask();
      if (value) return value;
      throw new Error(`This never came true: ${String(ask)}`);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Does the work for each of `count` numbers, `width` at a time. */
export async function inParallel<Result>(count: number, width: number, work: (index: number) => Promise<Result>) {
  const results: Result[] = [];
  const indexes = Array(count).keys();
  const worker = async () => {
    for (const index of indexes) results[index] = await work(index);
  };
  await Promise.all(Array.from({ length: width }, worker));
  return results;
}

/** Servers with topics, streams and tables of their own, on services that other clusters may use too. */
export class TestCluster {
  readonly name = `t${randomUUID().slice(0, 8)}`;
  readonly topic = `${this.name}.events`;
  readonly servers: EddyServer[] = [];
  readonly store: string;
  readonly history: string;
  private readonly folder = newFolder('calls');

  constructor(
    readonly kafka: KafkaBroker,
    storeUrl: string,
    historyUrl: string,
    private readonly env: Record<string, string> = {},
  ) {
    const own = (url: string) => `${url}${url.includes('?') ? '&' : '?'}namespace=${this.name}`;
    [this.store, this.history] = [own(storeUrl), own(historyUrl)];
  }

  async add(env: Record<string, string> = {}, brokers = this.kafka.brokers.join()) {
    const handlers = join(ROOT, 'test/cluster/fixtures/handlers.cjs');
    const args = ['--store', this.store, '--kafka', brokers, '--history', this.history, '--handlers', handlers];
    const own = { EDDY_KAFKA_PREFIX: this.name, EDDY_KAFKA_PARTITIONS: String(PARTITIONS), CALLS: this.folder };
    const server = await startEddy(args, { ...own, ...this.env, ...env });
    this.servers.push(server);
    return server;
  }

  /** Starts them all at once, and waits until they have their shares. */
  async start(count: number) {
    const servers = await Promise.all(Array.from({ length: count }, () => this.add()));
    await this.balanced(servers);
    return servers;
  }

  balanced(servers: EddyServer[]) {
    const hasShare = async (server: EddyServer) =>
      (await server.metric('eddy_partitions')) === PARTITIONS / servers.length;
    return until(async () => (await Promise.all(servers.map(hasShare))).every(Boolean));
  }

  /** Runs a command on the cluster's store, and gives its JSON. */
  async eddy(...args: string[]) {
    const all = [COMMAND, ...args, '--store', this.store, '--json'];
    return JSON.parse((await run(process.execPath, all, { cwd: this.folder })).stdout);
  }

  /** Lets every call of `work` end at once, from now on. */
  hurry() {
    writeFileSync(join(this.folder, 'hurry'), '');
  }

  /** In order of time. */
  calls(): Call[] {
    return readdirSync(this.folder)
      .filter((name) => name.endsWith('.jsonl'))
      .flatMap((name) => readFileSync(join(this.folder, name), 'utf8').split('\n').slice(0, -1))
      .map((line) => JSON.parse(line) as Call)
      .sort((a, b) => a.at - b.at);
  }

  async dispose() {
    if (process.env.EDDY_TEST_LOGS) for (const { output } of this.servers) process.stderr.write(output);
    await Promise.all(this.servers.map((server) => server.dispose()));
    rmSync(this.folder, { recursive: true, force: true });
  }
}
