import type { Program, RunStarted } from '#libs/engine';
import { compileTemplate, describeType, ExpressionError, toText, type Template } from '#libs/expression';
import { cutLabel } from '#libs/flow';
import type { Json, JsonObject } from '#libs/json';
import { Refusal } from '../refusal.js';

type Given = Pick<RunStarted, 'inputs' | 'request' | 'labels' | 'parent'>;

export function keyOf(program: Program, given: Given, vars: JsonObject): string {
  return toText(render(program, program.template(program.plan.concurrency!.key), given, vars, 'the concurrency key'));
}

/** A template that gives no number refuses the run, since the run would otherwise spend without a limit. */
export function creditLimitOf(program: Program, given: Given, vars: JsonObject): number | undefined {
  const { max_credits } = program.plan;
  if (typeof max_credits !== 'string') return max_credits;
  const value = render(program, program.template(max_credits), given, vars, 'max_credits');
  const limit = typeof value === 'string' && /^\s*\d{1,15}(\.\d+)?\s*$/.test(value) ? Number(value) : value;
  if (typeof limit === 'number' && limit >= 0) return limit;
  const found = typeof limit === 'number' ? limit : describeType(limit);
  throw Refusal.of('invalid_input', `max_credits must be a number from 0 up, but its template gives ${found}.`);
}

const labelTemplates = new WeakMap<Program, [name: string, template: Template][]>();

/**
 * Gives all of a new run's labels. Those of a start or a retry replace the flow's own, and a child's own replace its
 * parent's. A label only helps to find a run, so a value that is missing or too long does not refuse the run.
 */
export function labelsOf(program: Program, given: Given, vars: JsonObject): RunStarted['labels'] {
  const { labels } = program.plan;
  if (labels === undefined) return given.labels;
  if (!labelTemplates.has(program)) {
    const compile = (source: string): Template => compileTemplate(source, { missing: 'empty' });
    labelTemplates.set(
      program,
      Object.entries(labels).map(([name, source]) => [name, compile(source)]),
    );
  }
  const all = { ...given.labels };
  for (const [name, template] of labelTemplates.get(program)!) {
    if (!given.parent && Object.hasOwn(all, name)) continue;
    const value = render(program, template, given, vars, `the label ${name}`);
    if (value !== null && value !== '') all[name] = cutLabel(toText(value));
  }
  return all;
}

/** Renders a template that is needed before the run exists. */
function render(
  program: Program,
  template: Template,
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
    return template.render(roots) ?? null;
  } catch (error) {
    if (error instanceof ExpressionError) throw Refusal.of('invalid_input', `In ${name}: ${error.message}`);
    throw error;
  }
}
