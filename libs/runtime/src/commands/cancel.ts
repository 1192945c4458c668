import type { RunState } from '#libs/engine';
import { demandCompensations, missingHandlers } from '../hosting/demand-handlers.js';
import type { Host } from '../hosting/host.js';
import type { HostedRun } from '../hosting/hosted-run.js';
import { Inbox } from '../coordination/inbox.js';
import { rootOf } from '../run-id.js';

/**
 * Resolves once the run has taken the cancel. Without `compensate`, the compensations wait for whoever next carries it on.
 * @throws Refusal `unknown_handler`, having stored nothing, if this process would have to compensate and cannot.
 */
export async function cancelRun(host: Host, state: RunState, compensate: boolean): Promise<HostedRun> {
  const { id } = state.start;
  const lacksHandlers = missingHandlers(state.program.bundle, host.handlers).length > 0;
  // A process that is running it has its handlers. The servers of a cluster are taken to have the same ones.
  if (compensate && lacksHandlers && !state.ending && (host.isClustered || host.mayClaim(id, state.owner)))
    await demandCompensations(state, host);
  // Left before the run is claimed, so that it is cancelled before any step is called again.
  const revision = state.ending ? 0 : await new Inbox(host.store, id).append({ type: 'cancel_requested' });
  // A child's parent goes on, which takes every handler.
  if (compensate && !lacksHandlers && rootOf(id) !== id) await (await host.open(rootOf(id))).verdict(0);
  const run = await host.open(id, !compensate);
  run.readInbox();
  await run.verdict(revision);
  return run;
}
