import { getKey, setKey, type Json, type JsonObject } from '#libs/expression';
import { parameterInputName, type PlanCall, type StepNode } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { Conclusion, Params } from '../events.js';
import { askedOfHandler } from '../precedent.js';
import { pin, resultOf } from '../scope.js';
import type { Viewpoint } from '../state/frame.js';
import { StepResult } from '../state/step-result.js';
import { haltsForCredits } from './credits.js';
import { expressionError, type Decider, type Site } from './decider.js';
import { follow } from './follow.js';
import { failAtOnce, recall, reuse } from './outcomes.js';
import { routeStage } from './pipeline.js';

export function startStep(decider: Decider, site: Site<StepNode>): void {
  const { lane, node, key } = site;
  let params: Params;
  try {
    params = paramsOf(decider, node, lane.frame);
  } catch (thrown) {
    return failAtOnce(decider, site, expressionError(thrown), node.until_join ? 'success' : 'failure');
  }

  const precedent =
    decider.recall && !node.until_join ? recall(decider, site, askedOfHandler(node.handler, params)) : undefined;
  const idempotency_key = precedent?.idempotency_key;
  if (precedent?.reuse) {
    const { outcome, output } = precedent.reuse;
    const conclusion = succeed(decider, node, lane.frame, outcome, output);
    if (conclusion.undo && idempotency_key) conclusion.undo.idempotency_key = idempotency_key;
    return reuse(decider, site, output, conclusion);
  }
  if (haltsForCredits(decider)) return;
  const started = { type: 'step_started', lane: lane.id, key, ...params } as const;
  decider.emit(idempotency_key ? { ...started, idempotency_key } : started);
}

function paramsOf(decider: Decider, node: StepNode, view: Viewpoint): Params {
  const { state } = decider;
  if (state.pipeline) return { params: decider.keep({ ...node.params, payload: state.pipeline.payload }) };
  if (node.open_params.length + node.data_edges.length === 0) return renderParams(decider, node, view);

  const given: JsonObject = {};
  for (const name of node.open_params) {
    const value = getKey(state.start.inputs, parameterInputName(node.id, name));
    if (value !== undefined) setKey(given, name, value);
  }
  for (const { from, output, input } of node.data_edges) {
    const value = follow(resultOf(state, view, from)?.output, output);
    if (value !== undefined) setKey(given, input, value);
  }
  return renderParams(decider, node, view, given);
}

export function renderParams(decider: Decider, call: PlanCall, view: Viewpoint, given?: JsonObject): Params {
  const rendered = decider.state.program.params(call).render(decider.scope(view), given);
  decider.keep(rendered.params);
  if (rendered.late) decider.keep(rendered.late.scope);
  return rendered;
}

/** How a step ends when its handler succeeded. `saw` is what it saw at its start. */
export function succeed(decider: Decider, node: StepNode, saw: Viewpoint, outcome: string, output: Json): Conclusion {
  if (node.stage) return routeStage(decider, node, node.stage, output);
  if (!node.compensate) return { outcome };

  const { references } = decider.state.program.params(node.compensate);
  const view = pin(decider.state, saw, references);
  view.steps.set(node.id, new StepResult(node.id, output, outcome, undefined, 0));
  try {
    return { outcome, undo: renderParams(decider, node.compensate, view) };
  } catch (thrown) {
    return { outcome, undo: { error: expressionError(thrown, 'compensate') } };
  }
}

/** How a step ends when its last attempt failed. */
export function giveUp(node: StepNode, error: StepError): Conclusion {
  const carriesOn = node.continue_on_error && error.code === 'step_failed' && !node.edges.failure;
  return { outcome: carriesOn ? 'success' : 'failure', error };
}
