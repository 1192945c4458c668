import { ExpressionError, Meter, type Scope } from '#libs/expression';
import { getKey, type Json } from '#libs/json';
import { isFatalOutcome, type PlanNode } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { Conclusion, Identity, Reuse } from '../events.js';
import { FormerScope } from '../redo/former-scope.js';
import type { Precedent } from '../redo/precedent.js';
import type { Lane } from '../state/tree.js';
import type { Decider, Site } from './decider.js';
import { ValueError } from './value-error.js';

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

/** `ask` gives what the node would ask for in another scope, which shows whether only the run's identity has changed. */
export function recall(decider: Decider, site: Site, asked: Json, ask?: (scope: Scope) => Json): Precedent | undefined {
  const { state } = decider;
  const { frame } = site.lane;
  const askAs = (identity: Identity): Json | undefined => {
    try {
      // A replay does not ask again, so this must not count towards the run's turn.
      return new Meter().run(() => ask?.(new FormerScope(state, frame, identity)));
    } catch (thrown) {
      if (thrown instanceof ExpressionError || thrown instanceof ValueError) return undefined;
      throw thrown;
    }
  };
  return decider.recall?.({ state, frame, node: site.node, key: site.key, asked, askAs });
}

export function reuse(decider: Decider, { lane, key }: Site, output: Json, conclusion: Conclusion & Reuse): void {
  decider.emit({ type: 'node_ran', lane: lane.id, key, reused: true, output, ...conclusion });
}
