import type { Program, RunStarted } from '#libs/engine';
import { describeType, ExpressionError, toText } from '#libs/expression';
import type { Json, JsonObject } from '#libs/json';
import { Refusal } from '../refusal.js';

type Given = Pick<RunStarted, 'inputs' | 'request'>;

export function keyOf(program: Program, given: Given, vars: JsonObject): string {
  return toText(render(program, program.plan.concurrency!.key, given, vars, 'the concurrency key'));
}

/** A template that gives no number refuses the run, since the run would otherwise spend without a limit. */
export function creditLimitOf(program: Program, given: Given, vars: JsonObject): number | undefined {
  const { max_credits } = program.plan;
  if (typeof max_credits !== 'string') return max_credits;
  const value = render(program, max_credits, given, vars, 'max_credits');
  const limit = typeof value === 'string' && /^\s*\d{1,15}(\.\d+)?\s*$/.test(value) ? Number(value) : value;
  if (typeof limit === 'number' && limit >= 0) return limit;
  const found = typeof limit === 'number' ? limit : describeType(limit);
  throw Refusal.of('invalid_input', `max_credits must be a number from 0 up, but its template gives ${found}.`);
}

/** Renders a template that is needed before the run exists. */
function render(
  program: Program,
  source: string,
  { inputs, request = {} }: Given,
  vars: JsonObject,
  name: string,
): Json {
  const { entry } = program.plan;
  const roots = new Map<string, Json>([
    [entry, request],
    ['steps', { [entry]: { output: request } }],
    ['inputs', inputs],
    ['vars', vars],
  ]);
  try {
    return program.template(source).render(roots) ?? null;
  } catch (error) {
    if (error instanceof ExpressionError) throw Refusal.of('invalid_input', `In ${name}: ${error.message}`);
    throw error;
  }
}
