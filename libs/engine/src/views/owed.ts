import { Call, Subflow } from '../state/execution.js';
import type { RunState } from '../state/run-state.js';

/** The handlers of the compensations that a run owes or may come to owe if it stops now, and its open children's ids. */
export function owedBy(state: RunState): { handlers: Set<string>; children: string[] } {
  const handlers = new Set<string>();
  const children: string[] = [];
  for (const frame of new Set(Array.from(state.lanes.values(), (lane) => lane.frame)))
    for (const { node } of frame.undos?.data ?? []) handlers.add(node.compensate!.handler);
  for (const execution of state.open.values()) {
    if (execution instanceof Subflow) children.push(execution.started.child);
    if (!(execution instanceof Call)) continue;
    const { role, node, attempt, spec } = execution;
    if (role === 'undo' && spec) handlers.add(spec.handler);
    // A step that has been called may have had its effect.
    if (role === 'step' && attempt > 0 && node.type === 'step' && node.compensate)
      handlers.add(node.compensate.handler);
  }
  return { handlers, children };
}
