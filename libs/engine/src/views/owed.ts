import type { Undo } from '../state/compensations.js';
import { Call, Subflow, UndoLookup } from '../state/execution-kinds.js';
import type { RunState } from '../state/run-state.js';

/** Lists the handlers that a run may call to compensate if it stops now, and the children that hold more of them. */
export function owedBy(state: RunState): { handlers: Set<string>; children: string[] } {
  const handlers = new Set<string>();
  const children: string[] = [];
  const note = (undo: Undo): unknown => ('child' in undo ? children.push(undo.child) : handlers.add(undo.spec.handler));
  for (const frame of new Set(Array.from(state.lanes.values(), (lane) => lane.frame)))
    frame.compensations?.undos.forEach(note);
  for (const execution of state.open.values()) {
    if (execution instanceof Subflow) children.push(execution.started.child);
    if (execution instanceof UndoLookup) note(execution.undo);
    if (!(execution instanceof Call)) continue;
    const { role, node, attempt, spec } = execution;
    if (role === 'undo' && spec) handlers.add(spec.handler);
    // A step that was called may have had its effect, and is not called again.
    if (role === 'step' && attempt > 0 && node.type === 'step' && node.compensate?.if_unsure)
      handlers.add(node.compensate.handler);
  }
  return { handlers, children };
}
