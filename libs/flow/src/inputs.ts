import { isTemplate } from '#libs/expression';
import { BigInteger, copyJson, getKey, isJsonObject, quote, setKey, type Json, type JsonObject } from '#libs/json';
import { listOf, Report, WHOLE_FLOW, type Diagnostic } from './diagnostic.js';
import { isEmptyParam } from './handlers.js';
import { describeMisfit, knownMisfits } from './json-schema/misfit.js';
import { misfitsOf } from './json-schema/validator.js';
import { mismatchesOf } from './pipeline/payload-types.js';
import type { InputType, Plan, PlanInput } from './plan.js';
import { shown } from './schema/reader.js';

export type CheckedInputs = { inputs: JsonObject } | { diagnostics: Diagnostic[] };

const INPUT_TYPES: Record<InputType, [words: string, test: (value: Json) => boolean]> = {
  string: ['text', (value) => typeof value === 'string'],
  number: ['a number', (value) => typeof value === 'number' || value instanceof BigInteger],
  integer: ['a whole number', (value) => Number.isInteger(value) || value instanceof BigInteger],
  boolean: ['true or false', (value) => typeof value === 'boolean'],
  array: ['a list', Array.isArray],
  object: ['a mapping', isJsonObject],
  any: ['anything', () => true],
};

export function parameterInputName(node: string, param: string): string {
  return `${node}_${param}`;
}

export function typeProblem(type: InputType, value: Json): string | undefined {
  const [words, test] = INPUT_TYPES[type];
  return test(asDeclared(type, value)) ? undefined : `must be ${words} (${type}), but is ${shown(value)}`;
}

/** Lists the ways in which a value of the right type breaks its input's keywords. `subject` begins each sentence. */
export function keywordProblems(
  name: string,
  { type, keywords }: PlanInput,
  value: Json,
  subject: string,
  hasTemplates = false,
): string[] {
  const misfits = keywords ? misfitsOf(keywords, asDeclared(type, value)) : [];
  return (hasTemplates ? knownMisfits(misfits, value) : misfits).map((misfit) =>
    misfit.path.length === 0
      ? `${subject} ${misfit.message}.`
      : `${subject} does not fit: ${describeMisfit(name, misfit)}.`,
  );
}

/**
 * Many clients can send a big integer only as text, so the declared type decides whether an input is text or a number.
 */
function asDeclared(type: InputType, value: Json): Json {
  if (type === 'string' && value instanceof BigInteger) return value.digits;
  if ((type !== 'integer' && type !== 'number') || typeof value !== 'string') return value;
  const number = BigInteger.parse(value.replace(/^(-?)0+/, '$1'));
  return number instanceof BigInteger ? number : value;
}

/** Checks a run's inputs, and gives a copy with the defaults filled in. Undefined and null count as no inputs. */
export function checkInputs(plan: Plan, given: unknown): CheckedInputs {
  const report = new Report();
  const copy = copyJson(given ?? {});
  if ('problem' in copy || !isJsonObject(copy.value)) {
    const problem = 'problem' in copy ? copy.problem : `The inputs must be a mapping, but are ${shown(copy.value)}.`;
    report.error('invalid_input', WHOLE_FLOW, problem);
    return { diagnostics: report.diagnostics };
  }
  const inputs = withDefaults(plan, copy.value);
  for (const problem of inputProblems(plan, inputs, report)) report.error('invalid_input', WHOLE_FLOW, problem);
  if (plan.pipeline !== undefined && !report.hasErrors) {
    for (const { node, message } of mismatchesOf(plan, inputs.type as string)) {
      report.error('type_mismatch', { node, path: [] }, message);
    }
  }
  return report.hasErrors ? { diagnostics: report.diagnostics } : { inputs };
}

/** Fills in the defaults, and gives big integers their declared type. Changes the mapping that it is given. */
export function withDefaults(plan: Plan, given: JsonObject): JsonObject {
  if (plan.pipeline?.input !== undefined && Object.keys(given).length === 0) return { ...plan.pipeline.input };
  for (const name in plan.inputs) {
    const { type, default: fallback } = plan.inputs[name]!;
    const value = Object.hasOwn(given, name) ? given[name] : fallback;
    if (value !== undefined) setKey(given, name, asDeclared(type, value));
  }
  return given;
}

const PAYLOAD_INPUTS: Plan['inputs'] = {
  type: { type: 'string', required: true, description: 'The kind of payload, such as text.' },
  value: { type: 'any', required: true, description: 'The payload.' },
};

/** Gives a JSON Schema of the inputs that a plan accepts. */
export function inputsSchema(plan: Plan): JsonObject {
  const declared = plan.pipeline === undefined ? plan.inputs : PAYLOAD_INPUTS;
  const properties: JsonObject = {};
  const required = new Set<string>();
  for (const [name, { type, required: isRequired, keywords, ...notes }] of Object.entries(declared ?? {})) {
    setKey(properties, name, { ...(type !== 'any' && { type }), ...notes, ...keywords });
    if (isRequired && notes.default === undefined && plan.pipeline?.input === undefined) required.add(name);
  }
  for (const [name, input] of Object.entries(plan.parameter_inputs)) {
    if (!Object.hasOwn(properties, name)) setKey(properties, name, { description: "Fills a step's parameter." });
    if (input.required && getKey(declared ?? {}, name)?.default === undefined) required.add(name);
  }
  return { type: 'object', properties, required: [...required], additionalProperties: declared === null };
}

/** Inputs are given as values, or a flow writes them as templates or as expressions. */
export type InputsForm = 'values' | 'templates' | 'expressions';

/** Lists the reasons why a plan refuses these inputs, whatever their templates or expressions may give. */
export function inputProblems(plan: Plan, inputs: JsonObject, report: Report, form: InputsForm = 'values'): string[] {
  const hasTemplates = form === 'templates';
  const isKnown = (value: Json): boolean =>
    form !== 'expressions' && !(hasTemplates && typeof value === 'string' && isTemplate(value));
  const problems: string[] = [];
  const declared = plan.pipeline === undefined ? plan.inputs : PAYLOAD_INPUTS;
  for (const name in declared) {
    const { type, required, default: fallback } = declared[name]!;
    const value = getKey(inputs, name);
    if (value === undefined) {
      const fix = plan.pipeline ? 'A pipeline takes a payload: {"type": "text", "value": "…"}.' : 'Give it a value.';
      if (required) problems.push(`The input ${quote(name)} is required. ${fix}`);
    } else if (value !== fallback && isKnown(value)) {
      const [subject, problem] = [`The input ${quote(name)}`, typeProblem(type, value)];
      if (problem !== undefined) problems.push(`${subject} ${problem}.`);
      else problems.push(...keywordProblems(name, declared[name]!, value, subject, hasTemplates));
    }
  }
  for (const name in plan.parameter_inputs) {
    if (!plan.parameter_inputs[name]!.required || !isEmptyParam(getKey(inputs, name))) continue;
    problems.push(`The input ${quote(name)} is required, since it fills a step's parameter. Give it a value.`);
  }
  if (declared === null) return problems;
  let accepted: string[] | undefined;
  for (const name of Object.keys(inputs)) {
    if (Object.hasOwn(declared, name) || Object.hasOwn(plan.parameter_inputs, name)) continue;
    accepted ??= [...Object.keys(declared), ...Object.keys(plan.parameter_inputs)];
    const fix = report.suggest(name, accepted, `It takes ${listOf(accepted) || 'none'}.`);
    problems.push(`The flow has no input ${quote(name)}. ${fix}`);
  }
  return problems;
}
