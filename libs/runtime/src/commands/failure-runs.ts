import { withoutMarks, type RunStarted, type RunState } from '#libs/engine';
import type { Plan, PlanBundle } from '#libs/flow';
import { getKey } from '#libs/json';
import { Refusal } from '../refusal.js';
import { keyedId } from '../retention/tombstones.js';
import type { Launcher } from './launcher.js';
import type { RetryFlow } from './retry.js';

/** A later owner might not meet these refusals, so they leave the failed run unsettled. Any other would come again. */
const PASSING = new Set(['usage', 'stopping', 'unknown_handler']);

/** A server has a default, and starts the latest version of a flow. */
export interface FailureFlows {
  byDefault(): string | undefined;
  /** @throws Refusal when the flow cannot be started. */
  find(name: string): Promise<RetryFlow>;
}

/** The id follows from the failed run, which is what makes the start happen once. */
export function failureRunId({ id, seed }: RunStarted): string {
  return keyedId(`on_failure ${id} ${seed}`, 0);
}

/** Starts the `on_failure` flow of each root run that fails or halts. */
export class FailureRuns {
  constructor(
    private readonly launcher: () => Launcher,
    private readonly flows: FailureFlows | undefined,
    private readonly onError: (error: Error, runId: string) => void,
  ) {}

  /** Names the flow for a new run's failure. A child's failure is its parent's to handle. */
  flowFor(plan: Plan, { parent, failure_of }: Pick<RunStarted, 'parent' | 'failure_of'>): string | undefined {
    return parent || failure_of !== undefined ? undefined : (plan.on_failure ?? this.flows?.byDefault());
  }

  /** It may be called any number of times for one run, which stays unsettled until this has resolved. */
  async start(state: RunState): Promise<void> {
    const { start, program } = state;
    const name = start.on_failure!;
    const launcher = this.launcher();
    const id = failureRunId(start);
    try {
      if (await launcher.runWithId(id)) return void (await launcher.carryOn(id));
      // A flow that the command or the library started names a file, and has brought that flow along.
      const isOnServer = this.flows && (start.started_by === 'server' || !getKey(program.bundle.plans, name));
      const { bundle, version } = isOnServer ? await this.flows.find(name) : pinned(program.bundle, name, start.id);
      const given = { id, plan: bundle.entry, version, inputs: inputsFor(state), failure_of: start.id };
      await launcher.launch(bundle, { ...given, traceparent: start.traceparent }, { alwaysQueue: true });
    } catch (error) {
      if (!(error instanceof Refusal) || PASSING.has(error.code)) throw error;
      if (error.code === 'pruned') return;
      this.onError(new Error(`Its on_failure flow, ${name}, cannot be started: ${error.message}`), start.id);
    }
  }
}

function pinned(bundle: PlanBundle, entry: string, runId: string): RetryFlow {
  if (getKey(bundle.plans, entry)) return { bundle: { ...bundle, entry } };
  throw Refusal.of('usage', `Run ${runId} has failed, and only its server can start the flow ${entry} for it.`);
}

function inputsFor({ start, stop, leftStanding }: RunState): object {
  const { id, flow, version = null, labels = {} } = start;
  const error = stop!.status === 'failed' ? withoutMarks(stop!.error) : null;
  return { run: { id, flow, version, status: stop!.status, error, labels, uncompensated: [...leftStanding] } };
}
