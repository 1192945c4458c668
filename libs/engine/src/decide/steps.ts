import type { Reference, Scope } from '#libs/expression';
import { getKey, setKey, type Json, type JsonObject } from '#libs/json';
import { parameterInputName, type PlanCall, type PlanNode, type StepNode } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { Conclusion, Identity, Params, UndoParams } from '../events.js';
import { FormerScope } from '../redo/former-scope.js';
import { askedOfHandler } from '../redo/precedent.js';
import { pin, resultOf, RunScope } from '../scope.js';
import type { Call } from '../state/execution-kinds.js';
import type { Viewpoint } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { StepResult, UnsureResult } from '../state/step-result.js';
import { haltsForCredits } from './credits.js';
import type { Decider, Site } from './decider.js';
import { followUnmasked, refuseMasked, refuseMaskedRead } from './masked-text.js';
import { failAtOnce, recall, reuse } from './outcomes.js';
import { routeStage } from './pipeline.js';
import { expressionError, ValueError } from './value-error.js';

export function startStep(decider: Decider, site: Site<StepNode>): void {
  const { lane, node, key } = site;
  let params: Params;
  try {
    params = keepParams(decider, paramsOf(decider, node, lane.frame, decider.scope(lane.frame)));
  } catch (thrown) {
    return failAtOnce(decider, site, expressionError(thrown), node.until_join ? 'success' : 'failure');
  }

  const precedent =
    decider.recall && !node.until_join
      ? recall(decider, site, askedOfHandler(node.handler, params), (scope) =>
          askedOfHandler(node.handler, paramsOf(decider, node, lane.frame, scope)),
        )
      : undefined;
  const { idempotency_key, unsure, checkpoint, undo_first } = precedent ?? {};
  if (precedent?.reuse) {
    const { outcome, output, undo } = precedent.reuse;
    const made_by = readsRun(decider, node) ? precedent.reuse.made_by : undefined;
    const conclusion: Conclusion =
      made_by && undo ? { outcome, undo: { ...undo } } : succeed(decider, node, lane.frame, outcome, output, made_by);
    if (conclusion.undo && idempotency_key) conclusion.undo.idempotency_key = idempotency_key;
    return reuse(decider, site, output, made_by ? { ...conclusion, made_by } : conclusion);
  }
  if (haltsForCredits(decider)) return;
  const started = { type: 'step_started', lane: lane.id, key, ...params } as const;
  if (undo_first) return decider.emit({ ...started, undo_first });
  decider.emit(idempotency_key ? { ...started, idempotency_key, unsure, checkpoint } : started);
}

/** Whether a step's compensation reads more than the step's own output. */
function readsRun({ state }: Decider, { id, compensate }: StepNode): boolean {
  return compensate !== undefined && state.program.params(compensate).references.some(({ root }) => root !== id);
}

function paramsOf(decider: Decider, node: StepNode, view: Viewpoint, scope: Scope): Params {
  const { state } = decider;
  if (state.pipeline) return { params: { ...node.params, payload: state.pipeline.payload } };
  if (node.open_params.length + node.data_edges.length === 0) return render(decider, node, scope);

  const given: JsonObject = {};
  for (const name of node.open_params) {
    const value = getKey(scope.get('inputs') as JsonObject, parameterInputName(node.id, name));
    if (value !== undefined) setKey(given, name, value);
  }
  for (const { from, output, input } of node.data_edges) {
    const value = followUnmasked(state, resultOf(state, view, from)?.output, output);
    if (value !== undefined) setKey(given, input, value);
  }
  if (state.plan.missing_values !== 'empty') refuseEmptyEdges(state, node, view, given);
  return render(decider, node, scope, given);
}

/** A source that failed or has not run is expected to give nothing, and a saved parameter is the edge's default. */
function refuseEmptyEdges(state: RunState, node: StepNode, view: Viewpoint, given: JsonObject): void {
  for (const { from, output, input } of node.data_edges) {
    if (Object.hasOwn(given, input) || Object.hasOwn(node.params, input)) continue;
    const source = resultOf(state, view, from);
    if (!source || source.error) continue;
    const problem = `The data edge to the parameter "${input}" finds no "${output.join('.')}" in the output of "${from}".`;
    throw new ValueError(`${problem} Correct the path, or give the parameter a default in "params".`);
  }
}

export function renderParams(decider: Decider, call: PlanCall, scope: Scope): Params {
  return keepParams(decider, render(decider, call, scope));
}

function render({ state, program }: Decider, call: PlanCall, scope: Scope, given?: JsonObject): Params {
  const template = program.params(call);
  refuseMaskedRead(state, scope, (watched) => template.render(watched, given));
  return template.render(scope, given);
}

function keepParams(decider: Decider, rendered: Params): Params {
  refuseMasked(decider.state, decider.keep(rendered.params));
  if (rendered.late) decider.keep(rendered.late.scope);
  return rendered;
}

/** How a step ends when its handler succeeded. `saw` is what it saw at its start, and `madeBy` the run that called it. */
export function succeed(
  decider: Decider,
  node: StepNode,
  saw: Viewpoint,
  outcome: string,
  output: Json,
  madeBy?: Identity,
): Conclusion {
  if (node.stage) return routeStage(decider, node, node.stage, output);
  if (!node.compensate) return { outcome };
  return { outcome, undo: undoOf(decider, node, saw, new StepResult(node.id, output, outcome, undefined, 0), madeBy) };
}

/** Gives the compensation of a call that ends without a success but may have taken effect. */
export function undoIfUnsure(decider: Decider, call: Call, error?: StepError): Pick<Conclusion, 'undo'> | undefined {
  const node = call.node as StepNode;
  if (!call.unsure || !call.saw || !node.compensate!.if_unsure) return undefined;
  return { undo: undoOf(decider, node, call.saw, new UnsureResult(node.id, error)) };
}

function undoOf(decider: Decider, node: StepNode, saw: Viewpoint, result: StepResult, madeBy?: Identity): UndoParams {
  const { state } = decider;
  const { references } = state.program.params(node.compensate!);
  try {
    return renderParams(decider, node.compensate!, undoScope(state, node, references, saw, result, madeBy));
  } catch (thrown) {
    return { error: expressionError(thrown, 'compensate') };
  }
}

/** Gives what a compensation's parameters see: what the step saw at its start, and its result. */
export function undoScope(
  state: RunState,
  { id }: PlanNode,
  references: readonly Reference[],
  saw: Viewpoint,
  result: StepResult,
  madeBy?: Identity,
): Scope {
  const view = pin(state, saw, references);
  view.steps.set(id, result);
  return madeBy ? new FormerScope(state, view, madeBy) : new RunScope(state, view);
}

/** How a step ends when its last attempt failed. */
export function giveUp(node: StepNode, error: StepError): Conclusion {
  const carriesOn = node.continue_on_error && error.code === 'step_failed' && !node.edges.failure;
  return { outcome: carriesOn ? 'success' : 'failure', error };
}
