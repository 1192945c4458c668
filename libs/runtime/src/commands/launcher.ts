import { breakpointProblem, type Recall, type RunStarted } from '#libs/engine';
import type { PlanBundle } from '#libs/flow';
import type { Clock } from '../clock.js';
import type { HandlerSource } from '../effects/calls.js';
import { demandHandlers } from '../hosting/demand-handlers.js';
import type { Host } from '../hosting/host.js';
import { letGo, type HostedRun } from '../hosting/hosted-run.js';
import type { NewRun, RunFactory } from '../hosting/run-factory.js';
import type { Programs } from '../reading/programs.js';
import type { RunReader } from '../reading/run-reader.js';
import { Refusal } from '../refusal.js';
import { keyedId, refuseIfPruned } from '../retention/tombstones.js';
import { checkRunId, newRunId } from '../run-id.js';
import type { Streams } from '../streams/organisation-store.js';
import { givenLabels } from './given-labels.js';
import { demandSameInputs, inputsFor, sharingInputs } from './run-inputs.js';

export interface StartOptions extends Pick<
  RunStarted,
  'version' | 'request' | 'scheduled_at' | 'breakpoints' | 'key_seed' | 'traceparent'
> {
  id?: string;
  /** Leaving these out gives a new run no inputs, and fits whatever inputs an existing run has. */
  inputs?: unknown;
  /** These labels are added to the flow's own, and replace those of the same names. */
  labels?: unknown;
  /** Queues at a full concurrency key even if the flow says to skip. */
  alwaysQueue?: boolean;
  /** The run that has the id already is given whatever its inputs are. */
  anyInputs?: boolean;
  /** Called with the run that has the id already, before that run is carried on. It may refuse. */
  checkExisting?: (start: RunStarted) => void;
}

export interface OnceOptions extends Omit<StartOptions, 'id'> {
  /** The run does the work that was started under these keys again, and gives its steps the same idempotency keys. */
  repeats?: string[];
}

/** A new run as its caller asks for it. Without an id it gets one. */
type Launch = Omit<NewRun, 'id' | 'bundle' | 'inputs'> & { id: string | undefined; inputs: unknown };

export interface LauncherOptions {
  store: Streams;
  clock: Clock;
  handlers: HandlerSource;
  programs: Programs;
  reader: RunReader;
  factory: RunFactory;
  host: Pick<Host, 'claims' | 'resume' | 'watchRun'>;
}

/** How many ids are drawn in the hope of one that is this server's, which saves handing the run over. */
const ID_DRAWS = 50;

/** Starts root runs. */
export class Launcher {
  constructor(private readonly options: LauncherOptions) {}

  async start(flow: () => PlanBundle, options: StartOptions): Promise<HostedRun> {
    const { id, inputs, alwaysQueue, anyInputs, checkExisting, ...rest } = options;
    const given = { ...rest, labels: givenLabels(rest.labels) };
    const expected = anyInputs ? undefined : inputs;
    const existing = await this.runWithId(id);
    if (existing) {
      checkExisting?.(existing);
      demandSameInputs(existing, (await this.options.programs.load(existing.bundle, existing.plan)).plan, expected);
      return this.carryOn(existing.id);
    }
    const bundle = flow();
    const run = await this.launch(bundle, { id, plan: bundle.entry, inputs, ...given }, { alwaysQueue });
    if (id === undefined) return run;
    // Someone else may have taken the id in the meantime.
    checkExisting?.(run.state.start);
    demandSameInputs(run.state.start, run.state.plan, expected);
    return run;
  }

  async startOnce(key: string, flow: () => PlanBundle, { repeats = [], ...options }: OnceOptions): Promise<HostedRun> {
    for (const earlier of repeats) {
      const start = await this.options.reader.startOf(await this.#idFor(earlier));
      if (start) options.key_seed = start.key_seed ?? start.seed;
    }
    return this.start(flow, { ...options, id: await this.#idFor(key) });
  }

  async #idFor(key: string): Promise<string> {
    const { reader } = this.options;
    // A run that a gate turned away keeps its id, so the next try takes the next id.
    for (let tries = 0; ; tries++) {
      const id = keyedId(key, tries);
      const isRefused =
        (await reader.startOf(id))?.gates && (await reader.chains.atGates(id)).stop?.status === 'refused';
      if (!isRefused) return id;
    }
  }

  /** Gives the run that has the id which a caller chose, if there is one. Refuses an id that no new run may take. */
  async runWithId(id: string | undefined): Promise<RunStarted | undefined> {
    if (id === undefined) return undefined;
    const existing = await this.options.reader.startOf(checkRunId(id));
    if (!existing) await refuseIfPruned(this.options.store, id);
    return existing;
  }

  /** This is the one way in for starts and retries. If someone else has just taken the id, it gives their run. */
  async launch(
    bundle: PlanBundle,
    given: Launch,
    options: { recall?: Recall; alwaysQueue?: boolean },
  ): Promise<HostedRun> {
    const { handlers, programs, factory } = this.options;
    const { id = this.#newId(), plan, breakpoints } = given;
    const inputs = inputsFor(bundle.plans[plan]!, given.inputs);
    demandHandlers(bundle, handlers);
    const hash = await programs.pin(bundle);
    const program = await programs.load(hash, plan);
    const problem = breakpointProblem(program, breakpoints);
    if (problem) throw Refusal.of(problem.code, problem.message);
    const fields = { ...given, id, inputs, request: sharingInputs(given.request, given.inputs, inputs), bundle: hash };
    return this.#accepted(await factory.create(program, fields, options));
  }

  /** Answers a repeated start or retry as the first one was answered. */
  async carryOn(id: string): Promise<HostedRun> {
    return this.#accepted(await this.options.host.resume(id));
  }

  /** Waits until the run is stored and its gates can no longer refuse it. */
  async #accepted(run: HostedRun): Promise<HostedRun> {
    const { stop, accepted, ending } = await this.options.host.watchRun(run, {
      until: (state) => state.accepted || state.ending !== undefined,
      read: (state) => state,
    });
    if (stop?.status === 'refused') throw Refusal.of(stop.error.code, stop.error.message);
    if (!accepted && !ending) throw letGo(run.id);
    return run;
  }

  #newId(): string {
    for (let draws = 1; ; draws++) {
      const id = newRunId(this.options.clock.now());
      if (draws === ID_DRAWS || this.options.host.claims.isAssigned(id)) return id;
    }
  }
}
