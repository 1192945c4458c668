import type { Recall, RunStarted } from '#libs/engine';
import type { PlanBundle } from '#libs/flow';
import { demandHandlers } from '../hosting/demand-handlers.js';
import type { Birth, Host } from '../hosting/host.js';
import { letGo, type HostedRun } from '../hosting/hosted-run.js';
import { Refusal } from '../refusal.js';
import { checkRunId, newRunId } from '../run-id.js';
import { inputsFor } from './run-inputs.js';
import { refuseIfPruned } from '../retention/tombstones.js';

/** A new run as its caller asks for it. Without an id it gets one. */
type Application = Omit<Birth, 'id' | 'bundle' | 'inputs'> & { id: string | undefined; inputs: unknown };

/** How many ids are drawn in the hope of one that is this server's, which saves handing the run over. */
const ID_DRAWS = 50;

/** The run that has the id which a caller chose, if any. Refuses an id that no new run may take. */
export async function runWithId(host: Host, id: string | undefined): Promise<RunStarted | undefined> {
  if (id === undefined) return undefined;
  const existing = await host.reader.startOf(checkRunId(id));
  if (!existing) await refuseIfPruned(host.store, id);
  return existing;
}

/** The one way in for starts and retries. If someone else has just taken the id, it gives their run. */
export async function launch(
  host: Host,
  bundle: PlanBundle,
  application: Application,
  options: { recall?: Recall; alwaysQueue?: boolean },
): Promise<HostedRun> {
  const { id = newId(host), plan, breakpoints } = application;
  const inputs = inputsFor(bundle.plans[plan]!, application.inputs);
  demandHandlers(bundle, host.handlers);
  const hash = await host.programs.pin(bundle);
  const program = await host.programs.load(hash, plan);
  const unknown = breakpoints?.find((node) => !program.nodes.has(node));
  if (unknown !== undefined)
    throw Refusal.of('usage', `The breakpoint ${unknown} is not a node of ${program.plan.name}.`);
  return accepted(await host.create(program, { ...application, id, inputs, bundle: hash }, options));
}

/** Waits until the run is stored and past its gates' refusals. */
export async function accepted(run: HostedRun): Promise<HostedRun> {
  const { stop, accepted, ending } = await run.when(
    (state) => state.accepted || state.ending !== undefined,
    (state) => state,
  );
  if (stop?.status === 'refused') throw Refusal.of(stop.error.code, stop.error.message);
  if (!accepted && !ending) throw letGo(run.id);
  return run;
}

function newId(host: Host): string {
  for (let draws = 1; ; draws++) {
    const id = newRunId(host.clock.now());
    if (draws === ID_DRAWS || host.isAssigned(id)) return id;
  }
}
