import { setTimeout as sleep } from 'node:timers/promises';
import { Logger } from '@nestjs/common';
import {
  createClient,
  createEngine,
  createWorker,
  type EddyClient,
  type EddyWorker,
  type Engine,
  type Handlers,
} from '#libs/sdk';
import type { EddyModuleOptions, EmbeddedOptions, RemoteOptions } from './options.js';

/** This is a little less than the 30 seconds after which Kubernetes kills a process. */
const GRACE_SECONDS = 25;
/** A refused key stops the application from starting, but a server that is down holds it up only so long. */
const CONNECT_MS = 5000;
const LEVELS = { debug: 'debug', info: 'log', warn: 'warn', error: 'error' } as const;

/** Gives an application's providers the embedded engine, or the client of a server. */
export class EddyService {
  readonly #options: EddyModuleOptions;
  readonly #findHandlers: () => Handlers;
  readonly #logger = new Logger('Eddy');
  #hasProviders = false;
  #engine: Engine | undefined;
  #client: EddyClient | undefined;
  #worker: EddyWorker | undefined;

  /** @internal */
  constructor(options: EddyModuleOptions, findHandlers: () => Handlers) {
    this.#options = options;
    this.#findHandlers = findHandlers;
  }

  /** Tells which of `engine` and `client` there is. */
  get isEmbedded(): boolean {
    return !this.#options.url;
  }

  get engine(): Engine {
    if (!this.isEmbedded) throw new Error('With "url", EddyModule embeds no engine. Use "client".');
    if (!this.#hasProviders)
      throw new Error("Eddy's engine needs every provider's handlers, so use it in a method and not in a constructor.");
    return (this.#engine ??= createEngine({
      log: (line, level) => this.#logger[LEVELS[level]](line),
      onWarning: (message) => this.#logger.warn(message),
      ...(this.#options as EmbeddedOptions),
      handlers: this.#findHandlers(),
    }));
  }

  get client(): EddyClient {
    if (this.isEmbedded) throw new Error('Without "url", EddyModule has no server to call. Use "engine".');
    const { url, apiKey } = this.#options as RemoteOptions;
    return (this.#client ??= createClient({ url, apiKey }));
  }

  /** @internal Nest calls this before any module that is not global begins, when all providers have been made. */
  onModuleInit(): void {
    this.#hasProviders = true;
  }

  /** @internal */
  async start(): Promise<void> {
    // An engine carries on its folder's unfinished runs as soon as it is made.
    if (this.isEmbedded) return void this.engine;
    const handlers = this.#findHandlers();
    if (Object.keys(handlers).length === 0) return;
    const { url, apiKey, workerApiKey, concurrency, name, log } = this.#options as RemoteOptions;
    const logLine = log ?? ((line: string): void => this.#logger.log(line));
    this.#worker = createWorker({ url, apiKey: workerApiKey ?? apiKey, handlers, concurrency, name, log: logLine });
    await within(CONNECT_MS, this.#worker.connected);
    this.#worker.stopped.catch((error: Error) => this.#logger.error(`The worker has stopped. ${error.message}`));
  }

  /** @internal */
  async stop(): Promise<void> {
    await this.#engine?.close();
    if (this.#worker === undefined) return;
    const { graceSeconds = GRACE_SECONDS } = this.#options as RemoteOptions;
    // A refusal has been reported already, and must not keep the rest of the application from stopping.
    const ignore = (): void => {};
    await within(graceSeconds * 1000, this.#worker.stop().catch(ignore));
    await this.#worker.abort().catch(ignore);
  }
}

/** Waits for a promise, but no longer than this. */
async function within(ms: number, promise: Promise<void>): Promise<void> {
  const over = new AbortController();
  await Promise.race([promise, sleep(ms, undefined, { signal: over.signal })]).finally(() => over.abort());
}
