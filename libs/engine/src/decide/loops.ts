import { describeType, isTruthy } from '#libs/expression';
import { BigInteger, type Json } from '#libs/json';
import type { HeadNode, Plan } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { Conclusion } from '../events.js';
import type { Activation } from '../state/activation.js';
import type { Viewpoint } from '../state/tree.js';
import { tryWrite } from './control-nodes.js';
import type { Decider, Site } from './decider.js';
import { refuseMasked } from './masked-text.js';
import { failAtOnce, fire } from './outcomes.js';
import { expressionError, ValueError } from './value-error.js';

/** What a loop's condition says of another iteration, or why the condition could not be evaluated. */
export type Verdict = 'go on' | 'stop' | StepError;

export function openLoop(decider: Decider, site: Site<HeadNode>): void {
  const { lane, node, key } = site;
  const { plan, executions } = decider.state;
  let extent: { items?: Json[]; count?: number };
  try {
    extent = extentOf(decider, node, lane.frame);
  } catch (thrown) {
    return failAtOnce(decider, site, expressionError(thrown, node.mode === 'count' ? 'count' : 'items_expr'));
  }

  const count = extent.count ?? (extent.items ?? node.items)?.length ?? 0;
  const iterations = Math.min(count, node.max_iterations ?? Infinity);
  const needed = executions + 1 + iterations * node.shortest_path;
  if (node.can_break || needed <= plan.budget)
    return decider.emit({ type: 'loop_opened', lane: lane.id, key, ...extent });
  const message =
    `The ${iterations} iterations of ${node.id} would take the run to at least ${needed} node executions, and its ` +
    `budget is ${plan.budget}. Raise max_total_node_executions.`;
  const error = { code: 'budget_exceeded', message };
  failAtOnce(decider, site, error);
  decider.fail({ ...error, node: node.id, key }, true);
}

function extentOf(decider: Decider, node: HeadNode, view: Viewpoint): { items?: Json[]; count?: number } {
  if (node.mode === 'count') {
    const value = decider.peek(node.count!, view);
    const count = value instanceof BigInteger ? Number(value.digits) : value;
    if (typeof count === 'number' && Number.isInteger(count) && count >= 0) return { count };
    const given = typeof count === 'number' ? count : describeType(count);
    throw new ValueError(`${node.count} is ${given}, not a whole number from 0 up.`);
  }
  if (node.items_expr === undefined) return {};
  const items = decider.evaluate(node.items_expr, view);
  if (Array.isArray(items)) return { items };
  refuseMasked(decider.state, items);
  throw new ValueError(`${node.items_expr} is ${describeType(items)}, not a list.`);
}

/** Gives what a loop's condition sees now. There is none to test for an `until` before its first iteration. */
export function conditionView(activation: Activation): Viewpoint | undefined {
  const { node, started, latest, lane } = activation;
  if (node.mode !== 'while' && (node.mode !== 'until' || started === 0)) return undefined;
  return { activation, index: started, steps: latest!, vars: lane.frame.vars };
}

export function testCondition(decider: Decider, activation: Activation): Verdict {
  const { node } = activation;
  const view = conditionView(activation);
  if (!view) return 'go on';
  try {
    return isTruthy(decider.peek(node.condition!, view)) === (node.mode === 'while') ? 'go on' : 'stop';
  } catch (thrown) {
    return expressionError(thrown, 'condition');
  }
}

export function admit(decider: Decider, activation: Activation): void {
  const { state } = decider;
  const { key, node } = activation;
  const ceiling = state.start.limits.open_iterations;
  do {
    if (state.openIterations >= ceiling) {
      const message = `The run would have more than ${ceiling} iterations open at once. Lower max_parallel_iterations.`;
      return decider.fail({ code: 'run_too_large', message, node: node.id, key });
    }
    decider.emit({ type: 'iteration_started', key, index: activation.started, lane: state.lanesMade });
  } while (activation.open.size < node.width && activation.started < activation.limit && decider.mayGoOn);
}

export function closeLoop(decider: Decider, activation: Activation): void {
  const { key, node, lane } = activation;
  const refusal = lane.cancelled ? undefined : tryBarrier(decider.state.plan, activation);
  decider.emit({ type: 'loop_closed', key, merged: !lane.cancelled && !refusal });
  if (lane.cancelled) return decider.emit({ type: 'node_ended', key, cancelled: true });

  const conflict = refusal?.code === 'write_conflict';
  const conclusion = refusal && (conflict || !activation.isFailing) ? { error: refusal } : conclusionOf(activation);
  decider.emit({ type: 'node_ended', key, ...conclusion });
  if (conflict) decider.fail({ ...refusal, node: node.id, key });
}

function tryBarrier(plan: Plan, { buffers, lane }: Activation): StepError | undefined {
  if (buffers.length === 0) return undefined;
  const trial = lane.frame.vars.branch();
  const writers = new Map<string, number>();
  let refusal: StepError | undefined;
  for (const [index, buffer] of buffers.entries()) {
    for (const write of buffer ?? []) {
      refusal ??= tryWrite(plan, trial, write);
      const [name] = write;
      if (trial.reducerOf(name) !== 'replace') continue;
      const first = writers.get(name) ?? index;
      writers.set(name, first);
      if (first === index) continue;
      const message =
        `The parallel iterations ${first} and ${index} both replace run.vars.${name}. ` +
        `Under state, give it a reducer that can combine them, such as last, add or append.`;
      return { code: 'write_conflict', message };
    }
  }
  return refusal;
}

function conclusionOf(activation: Activation): Conclusion {
  const { node, failed, lowestFailure, broke, error } = activation;
  if (activation.isFailing)
    return { error: { ...lowestFailure!.error, failed_iterations: failed.toSorted((a, b) => a - b) } };
  if (error) return { error };
  if (broke?.tokens) return {};
  if (activation.exitReason === 'max_iterations') {
    return fire(node, 'max_iterations', `${node.id} would have gone on past ${node.max_iterations} iterations`);
  }
  return { outcome: node.type === 'foreach' && failed.length > 0 ? 'completed_with_errors' : 'done' };
}
