import { Inject, Injectable, type BeforeApplicationShutdown } from '@nestjs/common';
import { guardedDispatcher, HandlerRegistry, type Handlers } from '#libs/handlers';
import { DEFAULT_ORGANISATION, Dispatcher, organisationStore, RunMemory, Runtime } from '#libs/runtime';
import { Catalogue } from '../flows/catalogue.js';
import { findFailureFlow } from '../flows/failure-flows.js';
import { Settings } from '../settings.js';
import type { Workforce } from '../workers/workforce.js';
import { Workforces } from '../workers/workforces.js';
import { Attempts } from './attempts.js';
import { Directory } from './directory.js';
import { Infrastructure } from './infrastructure.js';
import { Lifecycle } from './lifecycle.js';
import { Log } from './log.js';
import { Metrics } from './metrics.js';
import { ProgressBoard } from './progress-board.js';
import { RunMonitor } from './run-monitor.js';
import { Traces } from './traces.js';
import { Vault } from './vault.js';

export const HANDLERS = Symbol('handlers');

/** One organisation's part of the server. Nothing in it can reach another's streams. */
export interface Tenant {
  runtime: Runtime;
  handlers: HandlerRegistry;
  flows: Catalogue;
  workforce: Workforce;
}

@Injectable()
export class Tenants implements BeforeApplicationShutdown {
  readonly #tenants = new Map<string, Tenant>();
  readonly #dispatcher: Dispatcher;
  readonly #memory: RunMemory;
  readonly #monitor: RunMonitor;
  readonly #connections: ReturnType<typeof guardedDispatcher>;

  constructor(
    @Inject(HANDLERS) private readonly handlers: Handlers,
    private readonly settings: Settings,
    private readonly infrastructure: Infrastructure,
    private readonly lifecycle: Lifecycle,
    private readonly vault: Vault,
    private readonly attempts: Attempts,
    private readonly progress: ProgressBoard,
    private readonly workforces: Workforces,
    private readonly metrics: Metrics,
    private readonly log: Log,
    private readonly directory: Directory,
    private readonly traces: Traces,
  ) {
    this.#connections = guardedDispatcher(settings.httpAllow, settings.env);
    this.#memory = new RunMemory({ environment: settings.env });
    const work = infrastructure.history.workIndex();
    this.#monitor = new RunMonitor(metrics, log, work, () => [...directory.organisations.keys()]);
    this.#dispatcher = new Dispatcher(work, {
      runtimeOf: (organisation) => this.of(organisation).runtime,
      onError: (error, subject) => this.#fault(error, { subject }),
    });
    metrics.report('eddy_attempts_waiting_for_limits', 'Attempts that wait here for a shared limit.', () =>
      this.runtimes.reduce((sum, { limiter }) => sum + limiter.waiting, 0),
    );
    metrics.report(
      'eddy_attempts_waiting_for_room',
      "Attempts that wait under this server's ceilings.",
      () => this.#memory.ceilings.handlers.waiting + this.#memory.ceilings.http.waiting,
    );
    metrics.report('eddy_runs_in_memory', 'Runs that this server holds.', () =>
      this.runtimes.reduce((sum, runtime) => sum + runtime.host.runs.size, 0),
    );
    metrics.report(
      'eddy_run_bytes_in_memory',
      'An estimate of the heap that those runs take.',
      () => this.#memory.bytesHeld,
    );
  }

  of(organisation: string): Tenant {
    return this.#tenants.get(organisation) ?? this.#open(organisation);
  }

  get runtimes(): Runtime[] {
    return [...this.#tenants.values()].map(({ runtime }) => runtime);
  }

  /** Takes on the runs that have just become this server's, even if the read models are behind. */
  takeOver(): Promise<void> {
    return this.#dispatcher.wakeRuns();
  }

  /** Carries on the unfinished runs and their timers, from now on. */
  recover(): void {
    this.#dispatcher.start();
  }

  async beforeApplicationShutdown(): Promise<void> {
    // The dispatcher may be waiting for room to load a run, which only closing the runtimes ends.
    const dispatching = this.#dispatcher.close();
    const graceMs = this.settings.graceSeconds * 1000;
    const counts = await Promise.all(this.runtimes.map((runtime) => runtime.close(graceMs)));
    const runs = counts.reduce((sum, count) => sum + count, 0);
    if (runs > 0) this.log.warn({ runs }, 'Interrupted the steps that were still in flight.');
    await dispatching;
  }

  #open(organisation: string): Tenant {
    this.lifecycle.demandRunning();
    const { presence, history, assignment } = this.infrastructure;
    const store = organisationStore(this.infrastructure.store, organisation);
    const { allowEnv = [], allowRead = [] } = organisation === DEFAULT_ORGANISATION ? this.settings : {};
    const handlers = new HandlerRegistry(this.handlers, {
      access: { environment: this.vault.environmentOf(organisation), allowEnv, allowRead },
      secrets: this.vault.valuesOf(organisation),
      log: (line, level) => this.log[level]({ organisation }, line),
      dispatcher: this.#connections,
    });
    const workforce: Workforce = this.workforces.open({
      organisation,
      store,
      runtime: () => runtime,
      onDeclared: (name, declaration) => {
        handlers.declare(name, declaration, workforce.workers);
        flows.noteHandlersChanged();
      },
    });
    const flows = new Catalogue(store, handlers.declarations, workforce.refresh);
    const runtime: Runtime = new Runtime({
      store,
      presence,
      handlers: { ...this.attempts.through(handlers), refresh: workforce.refresh },
      limits: this.settings.runLimits,
      serves: true,
      memory: this.#memory,
      assignment,
      failureFlows: {
        byDefault: () => this.directory.failureFlows.get(organisation) ?? undefined,
        find: async (name) => (await Promise.all([findFailureFlow(flows, name), this.vault.sync()]))[0],
      },
      observer: this.#monitor.observerOf(organisation),
      tracing: this.traces.of(organisation),
      onProgress: (progress) => this.progress.post(organisation, progress),
      pastRuns: () => Promise.resolve(history.pastRuns(organisation)),
      onError: (error, subject) => this.#fault(error, { organisation, subject }),
    });
    const tenant = { runtime, handlers, flows, workforce };
    this.#tenants.set(organisation, tenant);
    return tenant;
  }

  #fault(err: Error, about: object): void {
    this.metrics.faults.inc({ kind: 'run' });
    this.log.error({ err, ...about }, 'Work in the background cannot go on for now.');
  }
}
