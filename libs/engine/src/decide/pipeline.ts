import { describeType } from '#libs/expression';
import { BigInteger, isJsonObject, sameJson, type Json } from '#libs/json';
import type { Stage, StageCondition, StepNode } from '#libs/flow';
import type { Conclusion, HaltReason } from '../events.js';
import { maskedTextMessage } from '../secrets/marks.js';
import { Watch } from '../secrets/watch.js';
import type { Decider } from './decider.js';
import { follow } from '../follow.js';

/** Where a pipeline goes after a step's result. */
export function routeStage(decider: Decider, node: StepNode, stage: Stage, result: Json): Conclusion {
  const payload = follow(result, ['payload']) ?? null;
  if (payload !== null && !(isJsonObject(payload) && 'value' in payload)) {
    const message = `${node.handler} returned a payload that is ${describeType(payload)}, not {type, value}.`;
    return { outcome: 'failure', error: { code: 'step_error', message } };
  }

  const secret = decider.state.holdsMasked ? secretRoutedOn(stage, result) : undefined;
  if (secret) return { outcome: 'failure', error: { code: 'expression_error', message: maskedTextMessage(secret) } };

  const halt = (reason: HaltReason): Conclusion => {
    decider.stop({ status: 'halted', reason });
    return { outcome: 'success' };
  };
  if (stage.stop_if && holds(stage.stop_if, result)) return halt('stop_if');
  const taken = decider.state.pipeline!.taken.get(node.id) ?? [];
  for (const [edge, { when, max_iterations = Infinity, on_max }] of stage.next.entries()) {
    if (when && !holds(when, result)) continue;
    if ((taken[edge] ?? 0) < max_iterations) return { outcome: 'success', edge };
    if (on_max === 'halt') return halt('max_iterations');
  }
  return { outcome: 'success', edge: 'sequential' };
}

/** Gives the secret whose mask one of the stage's conditions would read. */
function secretRoutedOn({ stop_if, next }: Stage, result: Json): string | undefined {
  const watch = new Watch();
  for (const when of [stop_if, ...next.map((edge) => edge.when)]) if (when) holds(when, watch.view(result));
  return watch.secret;
}

function holds({ verdict, score_gte, score_lte, path, equals = null }: StageCondition, result: Json): boolean {
  const given = (score_gte ?? score_lte) === undefined ? undefined : follow(result, ['score']);
  const score = given instanceof BigInteger ? Number(given.digits) : given;
  if (verdict !== undefined && follow(result, ['verdict']) !== verdict) return false;
  if (score_gte !== undefined && !(typeof score === 'number' && score >= score_gte)) return false;
  if (score_lte !== undefined && !(typeof score === 'number' && score <= score_lte)) return false;
  if (path === undefined) return true;
  return sameJson(follow(result, path.split('.')), equals);
}
