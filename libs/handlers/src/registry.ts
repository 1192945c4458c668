import type { AttemptResult } from '#libs/engine';
import type { Helpers } from '#libs/expression';
import type { HandlerDeclaration } from '#libs/flow';
import { Attempt, type RegisteredHandler } from './attempt.js';
import { emit } from './built-ins/emit.js';
import { logHandler } from './built-ins/log.js';
import { merge } from './built-ins/merge.js';
import { RETURNS } from './built-ins/outputs.js';
import type { Access, StartAttempt } from './contract.js';
import { checkHandlers, declarationOf } from './declaration.js';
import type { HttpDispatcher } from './built-ins/http-dispatcher.js';
import type { HandlerDefinition, Handlers } from './handler.js';
import { helpersFor } from './helpers.js';
import { EnvironmentSecrets, KnownSecrets, type SecretValues } from './known-secrets.js';
import { writeToStandardError, type WriteLog } from './log-tail.js';
import { childOf } from './python/python-handlers.js';
import { RemoteAttempt } from './remote/remote-attempt.js';
import type { Workers } from './remote/workers.js';
import { Secrets } from './secrets.js';
import { uninstrumented } from './trace-context.js';
import { withSchemas } from './with-schemas.js';

export interface RegistryOptions {
  /** By default secrets come from the process's environment, and `env()` and `file()` may read nothing. */
  access?: Access;
  /** These secrets are masked in results. By default they are the secrets in the environment of `access`. */
  secrets?: SecretValues;
  /** Takes each line of the `log` handler and of `ctx.log`. By default the lines go to standard error. */
  log?: WriteLog;
  /** Makes the connections of the `http` handler. */
  dispatcher?: HttpDispatcher;
}

/** Holds the built-in handlers and the user's own, and starts their attempts. */
export class HandlerRegistry {
  private readonly declared = new Map<string, HandlerDeclaration>();
  private readonly runs = new Map<string, RegisteredHandler>();
  private readonly remote = new Map<string, Workers>();
  private readonly knownSecrets: KnownSecrets;
  private readonly helpers: Helpers;
  private readonly writeLog: WriteLog;
  readonly declarations: ReadonlyMap<string, HandlerDeclaration> = this.declared;

  /** @throws HandlerError when a handler is malformed. */
  constructor(handlers: Handlers = {}, { access, secrets, log, dispatcher }: RegistryOptions = {}) {
    access ??= { environment: process.env, allowEnv: [], allowRead: [] };
    this.helpers = helpersFor(access);
    this.knownSecrets = new KnownSecrets(secrets ?? new EnvironmentSecrets(access.environment));
    this.writeLog = log ?? writeToStandardError;
    this.add('echo', (params) => params);
    this.add('log', logHandler(this.writeLog));
    this.add('merge', merge, { returns: RETURNS.merge });
    this.add('emit', emit, { required: ['event', 'correlation'], returns: RETURNS.emit });
    this.add('http', httpHandler(dispatcher), { required: ['url'], returns: RETURNS.http });
    for (const [name, definition] of checkHandlers(handlers)) {
      const run: RegisteredHandler = (params, ctx) => definition.run(params, ctx);
      run.takesBigIntegersAsText = true;
      this.add(name, withSchemas(name, run, definition), definition);
      const child = childOf(definition);
      if (child) this.remote.set(name, child);
    }
  }

  has(name: string): boolean {
    return this.declared.has(name);
  }

  /** Has workers run a handler from now on, unless this process or other workers have one of that name. */
  declare(name: string, declaration: HandlerDeclaration, workers: Workers): void {
    if (this.has(name) && this.remote.get(name) !== workers) return;
    this.remote.set(name, workers);
    this.declared.set(name, declaration);
  }

  workersOf(name: string): Workers | undefined {
    return this.remote.get(name);
  }

  /** Tells whether a name stands for the built-in `emit`, and not for a user's handler that has replaced it. */
  emits(name: string): boolean {
    return this.runs.get(name) === emit;
  }

  readonly start: StartAttempt = (call, done) => {
    const declaration = this.declared.get(call.handler);
    const secrets = new Secrets(this.knownSecrets, call.secretsRead);
    const end = (result: AttemptResult): void => done(secrets.changedData ? { ...result, masked: true } : result);
    const { outcomes = [], required = [] } = declaration ?? {};
    if (call.onWorker) {
      const attempt = new RemoteAttempt(call, outcomes, secrets, end, this.writeLog);
      attempt.offer(this.remote.get(call.handler)!, declaration!, this.helpers);
      return (leave) => attempt.close(leave);
    }
    const attempt = new Attempt(call, outcomes, secrets, end, this.writeLog);
    attempt.start(this.runs.get(call.handler) ?? missing(call.handler), this.helpers, required);
    return () => attempt.cancel();
  };

  private add(name: string, run: RegisteredHandler, definition: Omit<HandlerDefinition, 'run'> = {}): void {
    this.runs.set(name, run);
    this.declared.set(name, declarationOf(definition));
  }
}

function httpHandler(dispatcher: HttpDispatcher | undefined): RegisteredHandler {
  return (params, ctx, secrets) => {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- Slow to load, and import() fails under jest.
    const { http } = require('./built-ins/http.js') as typeof import('./built-ins/http.js');
    const send = (): unknown => http(params, ctx, secrets, dispatcher);
    // Instrumentation would add a second `traceparent`, and put the URL with its secrets into a span.
    return ctx.traceparent === undefined ? send() : uninstrumented(send);
  };
}

function missing(name: string): RegisteredHandler {
  return () => {
    throw new Error(`There is no handler named "${name}".`);
  };
}
