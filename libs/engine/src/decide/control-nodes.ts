import { isTruthy, toText } from '#libs/expression';
import { measure, MIB, plainJson, setKey, type JsonObject } from '#libs/json';
import { VARS_BYTES, type BranchNode, type EndNode, type FailNode, type Plan, type SetVarsNode } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { Write } from '../events.js';
import type { Viewpoint } from '../state/tree.js';
import { ReducerError, type Variables } from '../state/variables.js';
import type { Decider, Site } from './decider.js';
import { refuseMasked, refuseMaskedWrite } from './masked-text.js';
import { failAtOnce } from './outcomes.js';
import { expressionError } from './value-error.js';

const ENDED_WITH_FAILURE = 'ended_with_failure';

export function runBranch(decider: Decider, site: Site<BranchNode>): void {
  const { lane, node, key } = site;
  const evaluated: JsonObject = {};
  const output: JsonObject = { chosen: 'else', evaluated };
  let outcome = 'else';
  let where = 'value_expr';
  try {
    let text: string | undefined;
    if (node.value_expr) {
      output.value = refuseMasked(decider.state, decider.evaluate(node.value_expr, lane.frame));
      text = toText(plainJson(output.value));
    }
    for (const { id, when, equals = null } of node.cases) {
      if (outcome !== 'else') {
        setKey(evaluated, id, null);
        continue;
      }
      where = node.added_for === undefined ? `case ${id}` : 'if';
      const holds = when === undefined ? text === toText(plainJson(equals)) : isTruthy(decider.peek(when, lane.frame));
      setKey(evaluated, id, holds);
      if (!holds) continue;
      output.chosen = id;
      outcome = `case:${id}`;
    }
  } catch (thrown) {
    return failAtOnce(decider, site, expressionError(thrown, where), 'error');
  }
  decider.emit({ type: 'node_ran', lane: lane.id, key, outcome, output });
}

export function runSetVars(decider: Decider, site: Site<SetVarsNode>): void {
  const { lane, node, key } = site;
  const { writes, error } = assign(decider, lane.frame, node.assignments);
  if (error) failAtOnce(decider, site, error, 'error');
  else decider.emit({ type: 'node_ran', lane: lane.id, key, outcome: 'success', writes });
}

/** Makes assignments in order, up to the first error, in a trial view that the next assignment would see. */
export function assign(
  decider: Decider,
  { activation, index, steps, vars }: Viewpoint,
  assignments: SetVarsNode['assignments'],
): { view: Viewpoint; writes: Write[]; error: StepError | undefined } {
  const view = { activation, index, steps, vars: vars.branch() };
  const writes: Write[] = [];
  let error: StepError | undefined;
  for (const { name, expr } of assignments) {
    try {
      writes.push([name, decider.evaluate(expr, view)]);
      refuseMaskedWrite(decider.state, view.vars.reducerOf(name), writes.at(-1)![1]);
      error = tryWrite(decider.state.plan, view.vars, writes.at(-1)!);
    } catch (thrown) {
      error = expressionError(thrown, `the value for ${name}`);
    }
    if (error) break;
  }
  return { view, writes, error };
}

/** Writes to a trial view of the variables, and says what is wrong with doing so. */
export function tryWrite(
  { max_vars_bytes: most = VARS_BYTES }: Plan,
  trial: Variables,
  write: Write,
): StepError | undefined {
  try {
    // Measured first, so that a huge value is refused without being written out. A union may add none of it.
    if (trial.reducerOf(write[0]) === 'union' || measure(write[1]) <= 4 * most) {
      trial.write(write);
      if (trial.size <= most) return undefined;
    }
  } catch (thrown) {
    if (thrown instanceof ReducerError) return { code: 'expression_error', message: thrown.message };
    throw thrown;
  }
  const limit = most % MIB === 0 ? `${most / MIB} MiB` : `${most} bytes`;
  const message = `Writing ${write[0]} would take run.vars past ${limit}. Gather large results with a loop's collect instead.`;
  return { code: 'vars_too_large', message };
}

export function runEnd(decider: Decider, site: Site<EndNode>): void {
  const { lane, node, key } = site;
  if (node.fail === undefined) return decider.emit({ type: 'node_ran', lane: lane.id, key });
  const error = failureOf(decider, site, node.fail);
  failAtOnce(decider, site, error);
  if (error.code === ENDED_WITH_FAILURE) decider.fail({ ...error, node: node.id, key });
}

export function runFail(decider: Decider, site: Site<FailNode>): void {
  failAtOnce(decider, site, failureOf(decider, site, site.node.message));
}

function failureOf(decider: Decider, { lane }: Site, template: string): StepError {
  try {
    return { code: ENDED_WITH_FAILURE, message: toText(decider.render(template, lane.frame)) };
  } catch (thrown) {
    return expressionError(thrown, 'fail');
  }
}
