import { setKey, type JsonObject } from '#libs/json';
import type { Failure } from '../events.js';
import type { Undo } from '../state/compensations.js';
import type { EnclosingLoop, Frame } from '../state/tree.js';
import type { Decider } from './decider.js';
import { endMonitors } from './forks.js';
import { expressionError } from './value-error.js';

/** Ends an iteration whose own lane has no token left. */
export function finishIteration(decider: Decider, frame: Frame, activation: EnclosingLoop): void {
  const { lane, index } = frame;
  const { key, node } = activation;
  endMonitors(decider, frame.monitors, lane);
  if (lane.cancelled) return decider.emit({ type: 'iteration_ended', key, index, status: 'cancelled' });
  if (lane.error) {
    if (!compensate(decider, frame))
      decider.emit({ type: 'iteration_ended', key, index, status: 'failed', error: lane.error });
    return;
  }

  const fail = (error: Pick<Failure, 'code' | 'message'>): void =>
    decider.emit({ type: 'lane_failed', lane: lane.id, error: { ...error, node: node.id, key } });
  if (!frame.returned) {
    const last = lane.lastOutcome === undefined ? '' : ` It last took ${lane.lastKey}.${lane.lastOutcome}.`;
    return fail({ code: 'no_return', message: `Iteration ${index} ended without returning to ${node.id}.${last}` });
  }
  let value;
  try {
    value = node.collect === undefined ? undefined : decider.evaluate(node.collect, frame);
  } catch (thrown) {
    return fail(expressionError(thrown, 'collect'));
  }
  decider.emit({ type: 'iteration_ended', key, index, status: 'returned', value });
}

export function breakIteration(decider: Decider, frame: Frame, { key }: EnclosingLoop): void {
  endMonitors(decider, frame.monitors, frame.lane);
  decider.emit({ type: 'iteration_ended', key, index: frame.index, status: 'broke' });
}

/** What lost a race has ended, and is undone at once. */
export function finishDetached(decider: Decider, frame: Frame): void {
  if (!compensate(decider, frame)) decider.emit({ type: 'lane_closed', lane: frame.lane.id });
}

/** Completes the run, or goes on stopping it, once the root frame's own lane has no token left. */
export function finishRoot(decider: Decider, root: Frame): void {
  const { stop, isUndone, detachedLanes } = decider.state;
  endMonitors(decider, root.monitors, root.lane);
  if (!stop && root.lane.error) return decider.fail(root.lane.error);
  if (detachedLanes > 0) return decider.emit({ type: 'run_lingering' });
  if (!stop) return complete(decider, root);
  // A run that halts only reads its children's compensations, to list their steps as standing.
  const next = isUndone ? root.compensations?.latest : root.compensations?.children.peek();
  if (next) startUndo(decider, root, next);
  else decider.signal = { type: 'unwound' };
}

function complete(decider: Decider, root: Frame): void {
  const outputs: JsonObject = {};
  for (const [name, source] of Object.entries(decider.state.plan.outputs)) {
    try {
      setKey(outputs, name, decider.evaluate(source, root));
    } catch (thrown) {
      return decider.fail({ ...expressionError(thrown, `the output ${name}`), node: null, key: null });
    }
  }
  decider.signal = { type: 'completed', outputs: decider.state.pipelineOutputs ?? outputs };
}

/** Starts the frame's next compensation, and says whether it had one. */
function compensate(decider: Decider, frame: Frame): boolean {
  const undo = frame.compensations?.latest;
  if (undo) startUndo(decider, frame, undo);
  return undo !== undefined;
}

function startUndo(decider: Decider, { lane }: Frame, undo: Undo): void {
  const key = `${undo.key}:undo`;
  if ('child' in undo) return decider.emit({ type: 'undos_requested', lane: lane.id, key });
  decider.emit({ type: 'undo_started', lane: lane.id, key });
  if ('error' in undo.call) decider.emit({ type: 'node_ended', key, outcome: 'failure', error: undo.call.error });
}
