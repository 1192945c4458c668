import { Meter } from '#libs/expression';
import type { PlanNode } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { Decision } from '../events.js';
import type { Program } from '../program.js';
import { Decider, type Site } from './decider.js';

/** A retry can take the results of these types of node from an earlier run. */
const REUSABLE = new Set<PlanNode['type']>(['step', 'wait', 'approval', 'wait_event', 'subflow']);

/** Shows what would be decided, and leaves the run as it is. */
class Rehearsal extends Decider {
  override emit(decision: Decision): void {
    this.events.push(decision);
  }
}

/** Whether the run pauses before a node that `start` would start. A breakpoint passes over what a retry only reuses. */
export function pausesBefore(decider: Decider, site: Site, start: (decider: Decider, site: Site) => void): boolean {
  const { node } = site;
  const { state, recall } = decider;
  const { executions, pauseAt, passAt, breakpoints } = state;
  if (node.added_for !== undefined) return false;
  if (executions >= (pauseAt ?? Infinity)) return true;
  if (executions === passAt || !breakpoints?.includes(node.id)) return false;
  if (!recall || !REUSABLE.has(node.type)) return true;
  const rehearsal = new Rehearsal(state, recall);
  // The work has its own meter, so that it does not count towards the run's turn.
  new Meter().run(() => start(rehearsal, site));
  const [first] = rehearsal.events;
  return !(first?.type === 'node_ran' && first.reused);
}

/** Says which breakpoint names no node that the flow's author wrote, if any does. */
export function breakpointProblem({ nodes, plan }: Program, breakpoints: string[] = []): StepError | undefined {
  const unknown = breakpoints.find((id) => !nodes.has(id) || nodes.get(id)!.added_for !== undefined);
  if (unknown === undefined) return undefined;
  return { code: 'usage', message: `The breakpoint ${unknown.slice(0, 200)} is not a node of ${plan.name}.` };
}
