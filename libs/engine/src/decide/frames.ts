import { setKey, type JsonObject } from '#libs/expression';
import type { Failure, Stop } from '../events.js';
import type { Activation } from '../state/activation.js';
import type { Frame } from '../state/frame.js';
import { expressionError, type Decider } from './decider.js';
import { endMonitors } from './forks.js';

/** An iteration's own lane has no token left. */
export function finishIteration(decider: Decider, frame: Frame, activation: Activation): void {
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

export function breakIteration(decider: Decider, frame: Frame, { key }: Activation): void {
  endMonitors(decider, frame.monitors, frame.lane);
  decider.emit({ type: 'iteration_ended', key, index: frame.index, status: 'broke' });
}

/** The root frame's own lane has no token left. */
export function finishRoot(decider: Decider, root: Frame): void {
  const { stop } = decider.state;
  endMonitors(decider, root.monitors, root.lane);
  if (stop) {
    if (!(compensates(stop) && compensate(decider, root))) decider.signal = { type: 'unwound' };
  } else if (root.lane.error) {
    decider.fail(root.lane.error);
  } else {
    complete(decider, root);
  }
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

function compensates(stop: Stop): boolean {
  return stop.status !== 'halted' || stop.reason === 'max_ms';
}

/** Starts the frame's next compensation, and says whether it had one. */
function compensate(decider: Decider, frame: Frame): boolean {
  const undo = frame.undos?.peek();
  if (!undo) return false;
  const key = `${undo.key}:undo`;
  decider.emit({ type: 'undo_started', lane: frame.lane.id, key });
  if ('error' in undo.call) decider.emit({ type: 'node_ended', key, outcome: 'failure', error: undo.call.error });
  return true;
}
