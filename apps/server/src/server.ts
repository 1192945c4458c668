import 'reflect-metadata';
import type { AddressInfo } from 'node:net';
import fastifyStatic from '@fastify/static';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { DestinationStream } from 'pino';
import { loadHandlers, type Handlers } from '#libs/handlers';
import { Refusal, systemClock } from '#libs/runtime';
import { AppModule } from './app.module.js';
import { Directory } from './core/directory.js';
import { openLocal, type Infrastructure } from './core/infrastructure.js';
import { Lifecycle } from './core/lifecycle.js';
import { createLog, type Log } from './core/log.js';
import { Metrics } from './core/metrics.js';
import { Tenants } from './core/tenants.js';
import { FlowFolder } from './flows/flow-folder.js';
import { GrpcServer } from './grpc/grpc-server.js';
import { createAdapter } from './http/adapter.js';
import { serveOpenApi } from './http/openapi.js';
import { VERSION } from './package.js';
import type { Settings } from './settings.js';
import { scheduleClock, type ScheduleClock } from './triggers/clock-watch.js';
import { Scheduler } from './triggers/scheduler.js';
import { WorkerGateway } from './workers/worker-gateway.js';

export interface ServerOptions {
  /** Takes the log, a line of JSON at a time. */
  logTo: DestinationStream;
  /** In place of the module that the settings name. */
  handlers?: Handlers;
  /** In place of that which the settings describe. The server closes it. */
  infrastructure?: Infrastructure;
  /** The time that schedules go by. */
  clock?: ScheduleClock;
}

export interface Server {
  url: string;
  /** As `host:port`, unless gRPC is off. */
  grpc: string | undefined;
  /** The admin key, if this start made it. */
  apiKey: string | undefined;
  app: NestFastifyApplication;
  /** Each as `METHOD /path`. */
  routes: string[];
  /** Records what was thrown with nothing to catch it. */
  stray(thrown: unknown): void;
  /** Gives the reason if the server has begun to close of its own accord. */
  failed: Promise<Refusal>;
  /** Stops admitting, gives the steps in flight their grace, and releases the runs. */
  close(): Promise<void>;
}

/** How long the last answers have to get out. */
const LINGER_MS = 2000;
const SWEEP_MS = 20;
const SHORT_KEY = 16;

/** Resolves once the server is ready for calls. */
export async function startServer(settings: Settings, options: ServerOptions): Promise<Server> {
  const log = createLog(settings.logLevel, options.logTo);
  const handlers = options.handlers ?? (settings.handlers === undefined ? {} : await loadHandlers(settings.handlers));
  const infrastructure = options.infrastructure ?? (await openInfrastructure(settings));
  const lifecycle = new Lifecycle();
  const unwatchClock = systemClock.watch((message) => log.warn(message));
  let created: NestFastifyApplication | undefined;
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= (async () => {
      lifecycle.stop();
      unwatchClock();
      if (created) await stop(created).finally(() => infrastructure.close());
      else await infrastructure.close();
    })());

  try {
    const adapter = createAdapter();
    const routes: string[] = [];
    const fastify = adapter.getInstance();
    fastify.addHook('onRoute', ({ method, url }) => {
      for (const one of [method].flat()) routes.push(`${one} ${url}`);
    });
    const module = AppModule.on({
      settings,
      log,
      handlers,
      infrastructure,
      lifecycle,
      clock: options.clock ?? scheduleClock,
    });
    const nestOptions = { logger: false, abortOnError: false, bodyParser: false } as const;
    const app = (created = await NestFactory.create<NestFastifyApplication>(module, adapter, nestOptions));
    const failed = new Promise<Refusal>((resolve) => {
      lifecycle.onFatal = (reason) => {
        log.error(`The server stops. ${reason.message}`);
        // The steps in flight get no grace, since their results must not be stored either.
        const released = app.get(Tenants).runtimes.map((runtime) => runtime.close(0));
        void Promise.allSettled([...released, close()]);
        resolve(reason);
      };
    });
    await fastify.register(fastifyStatic, { serve: false });
    serveOpenApi(app, VERSION);
    await app.init();

    const directory = app.get(Directory);
    if (settings.apiKey) await adoptKey(directory, settings.apiKey, log);
    await app.get(FlowFolder).follow();
    const url = await listen(app, settings);
    app.get(WorkerGateway).attach(app.getHttpServer());
    const grpc = await app.get(GrpcServer).listen();
    // Last, so that a start which fails does not use up the one showing of the key.
    const apiKey = await directory.makeFirstKey();
    app.get(Tenants).recover();
    infrastructure.join?.(app);
    app.get(Scheduler).start();
    log.info({ url, grpc }, 'Listening.');
    const stray = (err: unknown): void => {
      app.get(Metrics).faults.inc({ kind: 'stray' });
      log.error({ err }, 'Code failed outside any step or call, most likely in a handler. The server goes on.');
    };
    return { url, grpc, apiKey, app, routes, stray, failed, close };
  } catch (error) {
    // Nest's close repeats an error from its start.
    await close().catch(() => {});
    throw error;
  }
}

/** Kafka's client is loaded only for those who use it. */
async function openInfrastructure(settings: Settings): Promise<Infrastructure> {
  if (settings.kafka === undefined) return openLocal(settings);
  return (await import('./cluster/with-kafka.js')).openWithKafka(settings);
}

async function adoptKey(directory: Directory, key: string, log: Log): Promise<void> {
  if (!(await directory.setFirstKey(key))) log.warn('EDDY_API_KEY has been revoked, and stays so. Set a new one.');
  else if (key.length < SHORT_KEY) log.warn('EDDY_API_KEY is short enough to guess. Use a long, random one.');
}

async function listen(app: NestFastifyApplication, { host, port }: Settings): Promise<string> {
  await app.listen(port, host).catch(({ code, message }: NodeJS.ErrnoException) => {
    const reason = code === 'EADDRINUSE' ? 'the port is in use. Choose another with --port' : message;
    throw Refusal.of('usage', `Cannot listen on ${host}:${port}: ${reason}.`);
  });
  const { address, family, port: bound } = app.getHttpServer().address() as AddressInfo;
  return `http://${family === 'IPv6' ? `[${address}]` : address}:${bound}`;
}

/** Node would wait for each connection that was busy at the close to time out. */
async function stop(app: NestFastifyApplication): Promise<void> {
  const http = app.getHttpServer();
  let deadline = Infinity;
  const sweep = setInterval(() => {
    if (http.listening) return;
    deadline = Math.min(deadline, performance.now() + LINGER_MS);
    if (performance.now() < deadline) http.closeIdleConnections();
    else http.closeAllConnections();
  }, SWEEP_MS);
  await app.close().finally(() => clearInterval(sweep));
}
