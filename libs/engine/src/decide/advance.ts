import { Activation } from '../state/activation.js';
import { Approval, Call, Fork } from '../state/execution-kinds.js';
import type { Lane } from '../state/tree.js';
import { cancelCall, fillSlots } from './attempts.js';
import type { Decider } from './decider.js';
import { closeFork, settleBranch } from './forks.js';
import { finishDetached, finishIteration, finishRoot } from './frames.js';
import { succeedOrCancel } from './outcomes.js';
import { moveToken } from './tokens.js';
import { endApproval } from './waits.js';

/** Gives an activation's turn to its machine. */
type GiveTurn = (activation: Activation) => void;

/** Gives each lane on the agenda its turn, until none has anything to decide or it is time to yield. */
export function advance(decider: Decider, giveTurn: GiveTurn): void {
  const { state } = decider;
  const { bytes_held } = state.start.limits;
  for (let lane; (lane = state.agenda.first) && decider.mayGoOn;) {
    const { revision } = state;
    if (state.bytesHeld > bytes_held && state.phase === 'running') {
      const message = `The run holds more than ${bytes_held} bytes of data. Keep its inputs, parameters and results smaller, or collect less of each iteration.`;
      decider.fail({ code: 'run_too_large', message, node: null, key: null });
    } else {
      takeTurn(decider, lane, giveTurn);
    }
    if (state.revision === revision && !decider.signal)
      throw new Error(`Lane ${lane.id} had a turn and decided nothing.`);
  }
  if (!decider.signal) fillSlots(decider);
  if (!decider.signal && state.isWaiting !== state.saidWaiting) {
    decider.emit({ type: state.isWaiting ? 'run_waiting' : 'run_woken' });
  }
}

function takeTurn(decider: Decider, lane: Lane, giveTurn: GiveTurn): void {
  const { current, frame, target } = lane;
  // A success that came together with the winner's is no earlier than the end of the race.
  const late = lane.lost && (current ? current.mustFinish && current.key : lane.lastOwed);
  if (late) return decider.emit({ type: 'lane_detached', lane: lane.id, key: late, to: decider.state.lanesMade });
  if (!current) {
    if (target !== undefined) return moveToken(decider, lane, target);
    if (lane.fork) return settleBranch(decider, lane, lane.fork);
    if (frame.detached) return finishDetached(decider, frame);
    return frame.activation ? finishIteration(decider, frame, frame.activation) : finishRoot(decider, frame);
  }
  if (current instanceof Activation) return giveTurn(current);
  if (current instanceof Fork) return closeFork(decider, current);
  if (current instanceof Approval) return endApproval(decider, current, lane.cancelled ? 'cancelled' : 'expired');
  if (current instanceof Call) return cancelCall(decider, current);
  // What is left is a wait that was cancelled or is over.
  succeedOrCancel(decider, current.key, lane);
}
