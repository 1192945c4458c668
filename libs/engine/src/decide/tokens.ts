import { END } from '#libs/flow';
import type { Lane } from '../state/tree.js';
import { pausesBefore } from './breakpoints.js';
import { runBranch, runEnd, runFail, runSetVars } from './control-nodes.js';
import type { Decider, Site } from './decider.js';
import { arrive, runJoin } from './forks.js';
import { breakIteration } from './frames.js';
import { openLoop } from './loops.js';
import { startStep } from './steps.js';
import { startSubflow } from './subflows.js';
import { requestApproval, startEventWait, startWait } from './waits.js';

/** Decides what becomes of a lane's next token. */
export function moveToken(decider: Decider, lane: Lane, target: string): void {
  const { state } = decider;
  const { frame } = lane;
  const head = frame.activation?.node;
  const end = (how: 'ended' | 'returned' | 'dropped'): void =>
    decider.emit({ type: 'token_ended', lane: lane.id, target, how });
  if (target === END) return head ? leave(decider, lane, target) : end('ended');
  if (target === head?.id && head.type === 'foreach') return end('returned');

  const node = state.program.node(target);
  if (node.owner !== (head?.id ?? null)) return leave(decider, lane, target);
  if (node.type === 'join' && !lane.joined) return arrive(decider, lane, node);
  if (node.trigger_limit > 0 && (frame.visits.get(target) ?? 0) >= node.trigger_limit) return end('dropped');
  if (state.executions >= state.plan.budget) return exhaust(decider, node.added_for ?? node.id);
  const site = { lane, node, key: state.nextKey(target) };
  if (pausesBefore(decider, site, startNode)) decider.signal = { type: 'breakpoint_reached', before: node.id };
  else startNode(decider, site);
}

/** Handles a token that leaves its frame's region, which is a break if it leaves a `loop`. */
function leave(decider: Decider, lane: Lane, target: string): void {
  const { frame } = lane;
  const { activation } = frame;
  if (activation?.node.type === 'loop' && lane === frame.lane) return breakIteration(decider, frame, activation);
  // Validation refuses every flow that could get here. Should one slip past, no frame is left half closed.
  const message = `A token for ${target} may not leave ${activation ? `the body of ${activation.node.id}` : 'the root frame'}.`;
  decider.fail({ code: 'region_conflict', message, node: target, key: null });
}

function exhaust(decider: Decider, node: string): void {
  const { plan } = decider.state;
  if (plan.pipeline) return decider.stop({ status: 'halted', reason: 'max_steps' });
  const message =
    `The run spent its budget of ${plan.budget} node executions before ${node} could start. ` +
    `Raise max_total_node_executions, or bound what repeats.`;
  decider.fail({ code: 'budget_exceeded', message, node, key: null }, true);
}

function startNode(decider: Decider, { lane, node, key }: Site): void {
  switch (node.type) {
    case 'step':
      return startStep(decider, { lane, node, key });
    case 'loop_end':
      return decider.emit({ type: 'node_ran', lane: lane.id, key });
    case 'branch':
      return runBranch(decider, { lane, node, key });
    case 'set_vars':
      return runSetVars(decider, { lane, node, key });
    case 'start':
      return decider.emit({ type: 'node_ran', lane: lane.id, key, outcome: 'success' });
    case 'loop':
    case 'foreach':
      return openLoop(decider, { lane, node, key });
    case 'fork':
      return decider.emit({ type: 'fork_opened', lane: lane.id, key });
    case 'join':
      return runJoin(decider, { lane, node, key }, lane.joined!);
    case 'wait':
      return startWait(decider, { lane, node, key });
    case 'approval':
      return requestApproval(decider, { lane, node, key });
    case 'wait_event':
      return startEventWait(decider, { lane, node, key });
    case 'subflow':
      return startSubflow(decider, { lane, node, key });
    case 'end':
      return runEnd(decider, { lane, node, key });
    case 'fail':
      return runFail(decider, { lane, node, key });
  }
}
