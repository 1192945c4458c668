import type { JoinNode } from '#libs/flow';
import type { Fork } from '../state/execution-kinds.js';
import { branchOf, type Arrivals, type EnclosingFork, type Execution, type Lane } from '../state/tree.js';
import type { Decider, Site } from './decider.js';
import { succeedOrCancel } from './outcomes.js';

/** Records that a token has reached a join, which ends the race at a join of any. */
export function arrive(decider: Decider, lane: Lane, join: JoinNode): void {
  // What was left of the first branch at a join of any runs after its fork has closed.
  const fork = branchOf(lane, join.id)?.fork;
  decider.emit({ type: 'token_ended', lane: lane.id, target: join.id, how: fork ? 'arrived' : 'dropped' });
  if (fork && join.mode === 'any') decider.emit({ type: 'fork_cancelling', key: fork.key, winner: lane.id });
}

export function settleBranch(decider: Decider, branch: Lane, fork: EnclosingFork): void {
  const error = branch.cancelled ? undefined : branch.error;
  decider.emit({ type: 'branch_settled', lane: branch.id });
  if (!error) return;
  if (fork.node.join === null) return decider.fail(error);
  const join = decider.state.program.node(fork.node.join) as JoinNode;
  if (join.on_failure === 'fail_fast') decider.emit({ type: 'fork_cancelling', key: fork.key });
}

export function closeFork(decider: Decider, fork: Fork): void {
  endMonitors(decider, fork.monitors, fork.lane);
  const lost = fork.owedByLosers;
  // Some of those may have been undone already, by an iteration that failed or by a lane of their own.
  if (lost.size > 0 && fork.lane.frame.compensations?.keys.some((key) => lost.has(key)))
    decider.emit({ type: 'losers_detached', key: fork.key, to: decider.state.lanesMade });
  decider.emit({ type: 'fork_closed', key: fork.key });
}

export function runJoin(decider: Decider, { lane, node, key }: Site<JoinNode>, arrivals: Arrivals): void {
  const { arrived, failed, firstFailed } = arrivals;
  const tolerant = node.mode === 'any' ? arrived > 0 : node.on_failure === 'ignore_failures';
  const conclusion =
    firstFailed && !tolerant ? { outcome: 'failure', error: firstFailed.error } : { outcome: 'success' };
  decider.emit({ type: 'node_ran', lane: lane.id, key, output: { arrived, failed }, ...conclusion });
}

export function endMonitors(decider: Decider, monitors: readonly Execution[] | undefined, owner: Lane): void {
  for (const { key, ended } of monitors ?? []) {
    if (!ended) succeedOrCancel(decider, key, owner);
  }
}
