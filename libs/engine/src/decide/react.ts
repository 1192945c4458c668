import { payloadProblems } from '#libs/flow';
import { quote } from '#libs/json';
import type { StepError } from '../attempt.js';
import type { Command, Fact, News } from '../events.js';
import { Approval, Call, EventWait, Subflow, UndoLookup } from '../state/execution-kinds.js';
import type { RunState } from '../state/run-state.js';
import { judgeAttempt } from './attempts.js';
import { breakpointProblem } from './breakpoints.js';
import type { Decider } from './decider.js';
import { judgeInterrupted, judgeLost, startSuspect } from './interruptions.js';
import { fire } from './outcomes.js';
import { endSubflow } from './subflows.js';
import { endApproval } from './waits.js';

/** Whether news still concerns the run. That of a closed execution or a superseded attempt does not. */
export function concerns(state: RunState, news: News): boolean {
  if (state.ending) return false;
  if (!('key' in news)) {
    if (news.type === 'run_queued') return !state.accepted && state.phase === 'queued';
    if (news.type === 'run_admitted' || news.type === 'run_refused') return state.phase === 'queued';
    if (news.type === 'run_settled') return state.phase === 'settling';
    if (news.type !== 'credits_granted') return news.type !== 'run_started';
    return news.requested === state.requested;
  }
  const execution = state.open.get(news.key);
  switch (news.type) {
    case 'attempt_ended':
    case 'attempt_dropped':
    case 'attempt_queued':
    case 'checkpoint_saved':
    case 'worker_lost':
      return (
        execution instanceof Call && execution.calling && execution.attempt === news.attempt && !execution.cancelled
      );
    case 'isolation_granted':
      return execution instanceof Call && execution.queue === state.suspects;
    case 'turn_granted':
      return execution instanceof Call && execution.queuedFor !== undefined;
    case 'undos_read':
      return execution instanceof UndoLookup;
    case 'credits_charged':
      return !state.over;
    case 'approval_answered':
      return execution instanceof Approval && !execution.lane.cancelled;
    case 'event_awaited':
      return execution instanceof EventWait && !execution.registered;
    case 'event_received':
      return execution instanceof EventWait && !execution.lane.cancelled;
    case 'event_withdrawn':
      return execution instanceof EventWait;
    case 'child_reported':
    case 'child_ended':
      return execution instanceof Subflow;
  }
}

/** Why the run cannot obey a command at this time, if it cannot. */
export function refusalOf(state: RunState, command: Command, at: number): StepError | undefined {
  if (command.type === 'cancel_requested' || command.type === 'run_poked') return undefined;
  if (command.type === 'breakpoints_set' && state.isLive) return breakpointProblem(state.program, command.breakpoints);
  if (command.type !== 'approval_answered') {
    const needs = command.type === 'resume_requested' && command.step ? 'paused' : 'running or paused';
    if (needs === 'paused' ? state.phase === 'paused' : state.isLive) return undefined;
    const is = state.ending?.status ?? (state.isLive || state.phase === 'queued' ? state.phase : 'coming to an end');
    return { code: 'conflict', message: `Run ${state.start.id} must be ${needs} for that, and it is ${is}.` };
  }
  const { key, decision, payload } = command;
  const approval = state.open.get(key);
  const now = Math.max(at, state.now);
  const isOpen = approval instanceof Approval && state.isLive && !approval.needsTurn;
  if (!isOpen || now >= Math.min(approval.due ?? Infinity, state.deadline)) {
    return {
      code: 'not_waiting',
      message: `Run ${state.start.id} has no approval ${key} that is waiting for an answer.`,
    };
  }
  const { approvers, payload_schema: schema } = approval.node;
  if (approvers && !approvers.includes(command.by)) {
    const message = `Only ${approvers.map(quote).join(' or ')} may answer ${key}, and this answer is from ${quote(command.by)}.`;
    return { code: 'forbidden', message };
  }
  const isApproval = decision === 'approved';
  const problems =
    schema && (isApproval || payload !== null) ? payloadProblems(schema, payload, !isApproval && command.partial) : [];
  if (problems.length === 0) return undefined;
  return { code: 'invalid_payload', message: `The payload for ${key} does not fit its schema: ${problems.join('; ')}` };
}

/** Decides what a fact means for the execution that it is about. */
export function react(decider: Decider, fact: Fact): void {
  const { state } = decider;
  switch (fact.type) {
    case 'attempt_ended':
      return judgeAttempt(decider, fact.key, fact);
    case 'isolation_granted':
      return startSuspect(decider, state.execution(fact.key, Call));
    case 'run_claimed':
      return judgeInterrupted(decider);
    case 'worker_lost':
      return judgeLost(decider, state.execution(fact.key, Call));
    case 'approval_answered':
      return endApproval(decider, state.execution(fact.key, Approval), fact.decision);
    case 'event_received':
      return decider.emit({ type: 'node_ended', key: fact.key, outcome: 'received' });
    case 'event_withdrawn': {
      const { key, node, lane } = state.execution(fact.key, EventWait);
      const conclusion = lane.cancelled
        ? { cancelled: true as const }
        : fire(node, 'expired', `No ${node.event} event came in time`);
      return decider.emit({ type: 'node_ended', key, ...conclusion });
    }
    case 'child_ended':
      return endSubflow(decider, state.execution(fact.key, Subflow), fact.ending);
    default:
      return;
  }
}
