import { getKey, type Json } from '#libs/expression';
import { isFatalOutcome, type PlanNode } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { Conclusion } from '../events.js';
import type { Precedent } from '../precedent.js';
import type { Lane } from '../state/frame.js';
import type { Decider, Site } from './decider.js';

/** Fires an outcome. One that may not go unwired then becomes an error of its own name. */
export function fire(node: PlanNode, outcome: string, what: string): Conclusion {
  if (getKey(node.edges, outcome) || !isFatalOutcome(node.type, outcome)) return { outcome };
  return { outcome, error: { code: outcome, message: `${what}, and ${node.id}.${outcome} is not wired.` } };
}

/** Records an execution that failed before it could begin. Without an outcome, no edge takes it. */
export function failAtOnce(decider: Decider, { lane, key }: Site, error: StepError, outcome?: string): void {
  decider.emit(
    outcome
      ? { type: 'node_ran', lane: lane.id, key, outcome, error }
      : { type: 'node_ran', lane: lane.id, key, error },
  );
}

/** Ends an execution that has no result to judge: as a success, or as cancelled if its lane is. */
export function succeedOrCancel(decider: Decider, key: string, { cancelled }: Lane): void {
  decider.emit(
    cancelled ? { type: 'node_ended', key, cancelled: true } : { type: 'node_ended', key, outcome: 'success' },
  );
}

export function recall(decider: Decider, { lane, node, key }: Site, asked: Json): Precedent | undefined {
  return decider.recall?.({ frame: lane.frame, node, key }, asked);
}

export function reuse(decider: Decider, { lane, key }: Site, output: Json, conclusion: Conclusion): void {
  decider.emit({ type: 'node_ran', lane: lane.id, key, reused: true, output, ...conclusion });
}
