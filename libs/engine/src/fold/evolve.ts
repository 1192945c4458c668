import type { JsonObject } from '#libs/json';
import { isFact, type EventOf, type RunEvent } from '../events.js';
import { evolveSecrets } from '../secrets/reads.js';
import { Call } from '../state/execution-kinds.js';
import { Execution, branchOf } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { Change } from '../state/step-result.js';
import * as calls from './calls.js';
import { oweForChild, oweForStep } from './compensations.js';
import { begin, conclude, release, report, show } from './executions.js';
import * as forks from './forks.js';
import { writeVariables } from './held-bytes.js';
import { evolveLife } from './life.js';
import * as loops from './loops.js';
import * as subflows from './subflows.js';
import { renewTables } from './renew-tables.js';
import { passTime } from './time.js';
import * as undoing from './undoing.js';
import * as waits from './waits.js';

/** Applies one event. It decides nothing and checks no rule, so stored runs outlive changes to the rules. */
export function evolve(state: RunState, event: RunEvent): void {
  state.revision += 1;
  if (isFact(event)) {
    renewTables(state);
    passTime(state, event);
    state.wasGrantedLess = false;
    if ('inbox' in event) state.inboxRead = event.inbox!;
  }
  evolveSecrets(state, event);
  switch (event.type) {
    case 'step_started':
      calls.stepStarted(state, event);
      return event.undo_first && undoing.undoFirst(state, state.execution(event.key, Call));
    case 'attempt_started':
      return calls.attemptStarted(state, event);
    case 'attempt_ended':
      return calls.attemptEnded(state, event);
    case 'node_ended':
      return nodeEnded(state, event);
    case 'node_ran':
      return nodeRan(state, event);
    case 'token_ended':
      return tokenEnded(state, event);
    case 'iteration_started':
      return loops.iterationStarted(state, event);
    case 'iteration_ended':
      return loops.iterationEnded(state, event);
    case 'loop_opened':
      return loops.loopOpened(state, event);
    case 'loop_delayed':
      return loops.loopDelayed(state, event);
    case 'loop_draining':
      return loops.loopDraining(state, event);
    case 'loop_cancelling':
      return loops.loopCancelling(state, event);
    case 'loop_closed':
      return loops.loopClosed(state, event);
    case 'fork_opened':
      return forks.forkOpened(state, event);
    case 'branch_settled':
      return forks.branchSettled(state, event);
    case 'fork_cancelling':
      return forks.forkCancelling(state, event);
    case 'fork_closed':
      return forks.forkClosed(state, event);
    case 'checkpoint_saved':
      return calls.checkpointSaved(state, event);
    case 'credits_charged':
      return calls.creditsCharged(state, event);
    case 'worker_lost':
      return calls.workerLost(state, event);
    case 'attempt_isolated':
      return calls.attemptIsolated(state, event);
    case 'isolation_granted':
      return calls.isolationGranted(state, event);
    case 'attempt_queued':
      return calls.attemptQueued(state, event);
    case 'turn_granted':
      return calls.turnGranted(state, event);
    case 'attempt_dropped':
      return calls.attemptDropped(state, event);
    case 'retry_scheduled':
    case 'sample_scheduled':
      return calls.callDelayed(state, event);
    case 'notice_started':
      return calls.noticeStarted(state, event);
    case 'undo_started':
      return undoing.undoStarted(state, event);
    case 'undos_requested':
      return undoing.undosRequested(state, event);
    case 'undos_read':
      return undoing.undosRead(state, event);
    case 'lane_detached':
      return undoing.laneDetached(state, event);
    case 'losers_detached':
      return undoing.losersDetached(state, event);
    case 'lane_closed':
      return undoing.laneClosed(state, event);
    case 'wait_started':
      return waits.waitStarted(state, event);
    case 'approval_requested':
      return waits.approvalRequested(state, event);
    case 'event_wait_started':
      return waits.eventWaitStarted(state, event);
    case 'event_awaited':
      return waits.eventAwaited(state, event);
    case 'event_received':
      return waits.eventReceived(state, event);
    case 'subflow_started':
      return subflows.subflowStarted(state, event);
    case 'child_reported':
      return subflows.childReported(state, event);
    case 'child_ended':
      return subflows.childEnded(state, event);
    case 'approval_answered':
      return waits.approvalAnswered(state, event);
    case 'lane_failed':
      return laneFailed(state, event);
    case 'run_claimed':
      return calls.runClaimed(state, event);
    case 'run_released':
      return calls.runReleased(state, event);
    case 'event_withdrawn':
    case 'notice_failed':
      return;
    default:
      return evolveLife(state, event);
  }
}

function nodeRan(state: RunState, event: EventOf<'node_ran'>): void {
  const { joined } = state.lane(event.lane);
  const execution = begin(state, event, Execution);
  const { node, lane } = execution;
  execution.output = node.type === 'start' ? (state.start.request ?? {}) : (event.output ?? null);
  // The winner follows from `fork_cancelling`, so the event does not repeat it.
  if (node.type === 'join' && node.mode === 'any')
    execution.output = { ...(event.output as JsonObject), winner: joined!.winner };
  execution.reused = event.reused ?? false;
  if (event.writes) {
    const { vars } = lane.frame;
    const cells = (): ConstructorParameters<typeof Change>[0] => event.writes!.map(([name]) => [name, vars.cell(name)]);
    const before = cells();
    writeVariables(state, vars, event.writes);
    execution.output = new Change(before, cells());
  }
  if (event.child) oweForChild(state, execution, event.child);
  if (node.type === 'step') state.lastStep = event.key;
  if (node.type === 'end' && !event.error && state.outcome === 'ok') state.outcome = node.outcome;
  if (node.type === 'loop_end') lane.frame.returned = true;
  conclude(state, execution, event);
}

function nodeEnded(state: RunState, event: EventOf<'node_ended'>): void {
  const execution = state.execution(event.key, Execution);
  release(state, execution);
  const call = execution instanceof Call ? execution : undefined;
  if (call?.undoes) undoing.undoEnded(state, call, !event.error);
  if (call?.role === 'notice') return waits.noticeEnded(call);
  if (event.cancelled && call?.role === 'step') oweForStep(state, call, event, true);
  if (event.cancelled || call?.role === 'undo') report(state, execution, event, event.cancelled);
  // A monitor's token went on long ago. Its result is shown even with no good sample, so that reading it fails nothing.
  else if (call?.role === 'monitor') show(state, call.lane.frame, call.node.id, report(state, call, event));
  else conclude(state, execution, event);
}

function tokenEnded(state: RunState, { lane: id, target, how }: EventOf<'token_ended'>): void {
  const lane = state.lane(id);
  lane.takeToken();
  if (how === 'returned') lane.frame.returned = true;
  if (how === 'arrived') branchOf(lane, target)!.arrived = true;
}

function laneFailed(state: RunState, { lane: id, error }: EventOf<'lane_failed'>): void {
  const lane = state.lane(id);
  lane.error = error;
  lane.stack = [];
}
