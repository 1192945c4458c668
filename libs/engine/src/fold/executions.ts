import { getKey } from '#libs/json';
import type { PlanNode } from '#libs/flow';
import type { Conclusion } from '../events.js';
import { Call, Fork, Subflow } from '../state/execution-kinds.js';
import type { Execution, Frame, Lane } from '../state/tree.js';
import { Activation } from '../state/activation.js';
import type { ExecutionStatus } from '../state/node-record.js';
import type { RunState } from '../state/run-state.js';
import { sizeOf } from '../state/sizes.js';
import { Change, StepResult } from '../state/step-result.js';
import { oweForStep } from './compensations.js';
import { carry, dropResult, dropResults, setResult } from './held-bytes.js';
import { advancePipeline } from './pipeline.js';
import { recordEnd } from './records.js';

type Kind<Node extends PlanNode, Made> = new (key: string, node: Node, lane: Lane) => Made;

/** These types of node get their results from outside the run. */
const ASKING = new Set<PlanNode['type']>(['step', 'subflow', 'approval', 'wait_event']);

/** Takes a lane's next token and starts its node. */
export function begin<Node extends PlanNode, Made extends Execution<Node>>(
  state: RunState,
  event: { lane: number; key: string },
  kind: Kind<Node, Made>,
): Made {
  const lane = state.lane(event.lane);
  const node = state.program.node(lane.takeToken()) as Node;
  const execution = new kind(event.key, node, lane);
  execution.visit = (lane.frame.visits.get(node.id) ?? 0) + 1;
  lane.frame.visits.set(node.id, execution.visit);
  state.starts.set(node.id, (state.starts.get(node.id) ?? 0) + 1);
  state.executions += 1;
  state.afresh?.add(node.id);
  state.agenda.remove(lane);
  announce(state, execution);
  return execution;
}

export function announce(state: RunState, execution: Execution): void {
  execution.revision = state.revision;
  execution.since = state.now;
  state.observer.started?.(execution);
}

/** Keeps an execution that takes time. */
export function keepOpen(state: RunState, execution: Execution): void {
  state.open.set(execution.key, execution);
  touch(state, execution);
}

/** Keeps an execution that holds up its lane. */
export function hold(state: RunState, execution: Execution): void {
  execution.lane.current = execution;
  execution.lane.lastOwed = undefined;
  keepOpen(state, execution);
}

/** Brings the run's counts and its agenda into line after a change to an execution. */
export function touch(state: RunState, execution: Execution): void {
  const busy = !execution.ended && execution.busy;
  if (busy !== execution.counted) state.busy += busy ? 1 : -1;
  execution.counted = busy;
  if (execution.lane.current === execution) refresh(state, execution.lane);
  state.observer.changed?.(execution);
}

function refresh(state: RunState, lane: Lane): void {
  if (!lane.current || lane.current.needsTurn) state.agenda.add(lane);
  else state.agenda.remove(lane);
}

/** Forgets an open execution, and frees its lane and its slot. */
export function release(state: RunState, execution: Execution): void {
  execution.ended = true;
  execution.queue?.remove(execution);
  state.open.delete(execution.key);
  noteWaiting(state, execution);
  state.asking.delete(execution);
  state.timers.forget(execution);
  carry(state, execution, -execution.bytes);
  if (execution instanceof Call) {
    state.calling.delete(execution);
    if (execution.queuedFor) endWaitForTurn(state, execution);
    dropResults(state, execution.saw?.steps);
    dropResult(state, execution.sample);
  }
  if (execution.lane.current === execution) {
    execution.lane.current = undefined;
    state.agenda.add(execution.lane);
  }
  touch(state, execution);
}

export function endWaitForTurn(state: RunState, call: Call): void {
  call.queuedMs += Math.max(0, state.now - call.queuedAt);
  noteWaiting(state, call);
  state.asking.delete(call);
  call.queuedFor = undefined;
  state.awaitingTurn.delete(call);
}

/** Notes that an execution begins or ceases to show in what the run waits for. */
export function noteWaiting({ waitingChanges, asking }: RunState, execution: Execution): void {
  if (!waitingChanges || !asking.has(execution)) return;
  if (!(execution instanceof Subflow)) waitingChanges.add(execution.key);
  else for (const key of execution.waiting.keys()) waitingChanges.add(`${execution.key}/${key}`);
}

/** Tells its frames and the observer how an execution ended. */
export function report(state: RunState, execution: Execution, conclusion: Conclusion, cancelled = false): StepResult {
  const { output } = execution;
  const error = conclusion.error && { code: conclusion.error.code, message: conclusion.error.message };
  const bytes = sizeOfOutput(execution) + (error?.message.length ?? 0);
  const result = new StepResult(execution.key, output, conclusion.outcome ?? null, error, bytes, execution.since);
  const status: ExecutionStatus = cancelled ? 'cancelled' : error ? 'failed' : 'succeeded';
  if (state.start.retry_of !== undefined && !execution.reused && ASKING.has(execution.node.type))
    state.afresh ??= new Set();
  state.afresh?.add(execution.node.id);
  if (!(execution instanceof Call && execution.undoes))
    recordEnd(execution, { status, result, edge: conclusion.edge, isFatal: failsLane(execution, conclusion) });
  state.observer.ended?.(execution, status, result, conclusion);
  return result;
}

/** Whether an execution ended with an error that no edge takes. */
function failsLane({ node }: Execution, { outcome, error }: Conclusion): boolean {
  if (!error) return false;
  return outcome === undefined || (outcome !== 'success' && !getKey(node.edges, outcome));
}

function sizeOfOutput({ node, lane, output }: Execution): number {
  // The start node gives the run's request, and a parallel iteration's writes are in its buffer. Both are counted already.
  if (output instanceof Change) return lane.frame.vars.buffer ? 0 : output.replacedBytes;
  return node.type === 'start' ? 0 : sizeOf(output);
}

/** Makes an execution's result visible and moves its token on. */
export function conclude(state: RunState, execution: Execution, conclusion: Conclusion): void {
  const { node, lane, key } = execution;
  const { outcome, error } = conclusion;
  const result = report(state, execution, conclusion);
  show(state, lane.frame, node.id, result);
  lane.lastKey = key;
  lane.lastOutcome = outcome;
  state.agenda.add(lane);
  oweForStep(state, execution, conclusion);
  if (lane.cancelled) return;

  if (failsLane(execution, conclusion)) {
    lane.error = { node: node.added_for ?? node.id, key, ...error! };
    lane.stack = [];
    return;
  }
  if (node.type === 'branch' && !error) lane.push(node.edges.after);
  if (node.type === 'step' && node.stage) lane.push(advancePipeline(state, node, result, conclusion.edge));
  else if (outcome !== undefined) lane.push(getKey(node.edges, outcome));
}

/** Sets `steps.ID` in a frame. */
export function show(state: RunState, frame: Frame, id: string, result: StepResult): void {
  setResult(state, frame.steps, id, result);
}

/**
 * Marks lanes, and all that runs beneath them, as cancelled at once, so that nothing there starts. Each then ends on a
 * turn of its own, from the leaves up. With a `winner`, all the others have lost a race.
 */
export function cancelLanes(state: RunState, lanes: Iterable<Lane>, winner?: Lane): void {
  const pending = [...lanes];
  for (const lane of pending) {
    if (lane.cancelled || lane.frame.compensating) continue;
    lane.cancelled = true;
    lane.lost = winner !== undefined && lane !== winner;
    lane.stack = [];
    const { current } = lane;
    if (current instanceof Fork) for (const branch of current.branches) pending.push(branch);
    if (current instanceof Activation) for (const frame of current.open.values()) pending.push(frame.lane);
    if (!current) continue;
    noteWaiting(state, current);
    touch(state, current);
  }
}

export function openLane(state: RunState, lane: Lane, targets: readonly string[]): void {
  lane.push(targets);
  state.lanes.set(lane.id, lane);
  state.lanesMade = lane.id + 1;
  state.agenda.add(lane);
}

export function closeLane(state: RunState, lane: Lane): void {
  state.lanes.delete(lane.id);
  state.agenda.remove(lane);
}
