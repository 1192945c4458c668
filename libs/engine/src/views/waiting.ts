import type { WaitingEntry } from '../events.js';
import { Approval, Call, EventWait, Subflow } from '../state/execution-kinds.js';
import type { Execution } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { timeOf } from './time.js';

/** Lists the first `most` of the approvals, events and workers that a run and its children wait for. */
export function waitingOf(state: RunState, most = Infinity): WaitingEntry[] {
  const entries: WaitingEntry[] = [];
  for (const execution of state.asking) {
    if (execution.lane.cancelled) continue;
    if (!(execution instanceof Subflow)) {
      const entry = entryOf(execution);
      if (entry && entries.push(entry) === most) return entries;
      continue;
    }
    for (const entry of execution.waiting.values())
      if (entries.push({ ...entry, key: `${execution.key}/${entry.key}` }) === most) return entries;
  }
  return entries;
}

/** Gives the approval or event with this key, if the run or a child waits for it. */
export function waitingAt(state: RunState, key: string): WaitingEntry | undefined {
  const [own, ...below] = key.split('/');
  const execution = state.open.get(own!);
  if (!execution || execution.lane.cancelled) return undefined;
  if (below.length === 0) return entryOf(execution);
  const entry = execution instanceof Subflow ? execution.waiting.get(below.join('/')) : undefined;
  return entry && { ...entry, key };
}

function entryOf(execution: Execution): WaitingEntry | undefined {
  const { key, node } = execution;
  if (execution instanceof Approval) {
    // It has expired in a paused run, and stays open until the run goes on.
    if (execution.needsTurn) return undefined;
    const {
      prompt,
      due,
      node: { approvers },
    } = execution;
    const limits = {
      ...(due !== undefined && { deadline: timeOf(due) }),
      ...(approvers && { approvers: [...approvers] }),
    };
    return { key, node: node.id, prompt, ...limits };
  }
  if (execution instanceof Call && execution.queuedFor === 'worker')
    return { key, node: node.id, handler: execution.spec.handler };
  if (!(execution instanceof EventWait)) return undefined;
  return { key, node: node.id, event: execution.node.event, correlation: execution.correlation };
}
