import type { EventOf } from '../events.js';
import { Fork } from '../state/execution-kinds.js';
import { Lane, lanesRound } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { begin, cancelLanes, closeLane, hold, openLane, release, report, show, touch } from './executions.js';

export function forkOpened(state: RunState, event: EventOf<'fork_opened'>): void {
  const fork = begin(state, event, Fork);
  const { frame } = fork.lane;
  show(state, frame, fork.node.id, report(state, fork, { outcome: 'success' }));
  fork.firstLane = state.lanesMade;
  for (const target of fork.node.edges.success ?? []) {
    const branch = new Lane(state.lanesMade, frame, fork);
    fork.branches.add(branch);
    openLane(state, branch, [target]);
  }
  hold(state, fork);
}

export function branchSettled(state: RunState, event: EventOf<'branch_settled'>): void {
  const branch = state.lane(event.lane);
  const fork = state.execution(branch.fork!.key, Fork);
  closeLane(state, branch);
  fork.branches.delete(branch);
  if (!branch.cancelled && branch.error) {
    fork.failed += 1;
    if (branch.id < (fork.firstFailed?.lane ?? Infinity)) fork.firstFailed = { lane: branch.id, error: branch.error };
  } else if (!branch.cancelled && branch.arrived) {
    fork.arrived += 1;
  }
  touch(state, fork);
}

export function forkCancelling(state: RunState, { key, winner }: EventOf<'fork_cancelling'>): void {
  const fork = state.execution(key, Fork);
  fork.cancelling = true;
  const first = winner === undefined ? undefined : state.lane(winner);
  if (first) {
    fork.arrived = 1;
    fork.winner = lanesRound(first).find((lane) => lane.fork === fork)!.id - fork.firstLane;
    fork.leftover = first.stack;
  }
  cancelLanes(state, fork.branches, first);
}

export function forkClosed(state: RunState, { key }: EventOf<'fork_closed'>): void {
  const fork = state.execution(key, Fork);
  const { lane, node } = fork;
  release(state, fork);
  if (lane.cancelled || node.join === null || fork.arrived + fork.failed === 0) return;
  for (const tokens of fork.leftover) lane.stack.push(tokens);
  lane.push([node.join]);
  lane.joined = fork;
}
