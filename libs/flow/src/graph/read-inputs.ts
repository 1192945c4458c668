import { isJsonObject, quote, setKey, type Json, type JsonObject } from '#libs/json';
import { below, WHOLE_FLOW, type Report, type Spot } from '../diagnostic.js';
import { keywordProblems, typeProblem } from '../inputs.js';
import { schemaProblem } from '../json-schema/validator.js';
import type { PlanInput } from '../plan.js';
import { KEYWORDS, partSchema } from '../schema/input-fields.js';
import { Reader } from '../schema/reader.js';
import type { Graph } from './graph.js';

/** Gives the inputs in a plan's form, or undefined if the flow declares none. A faulty input accepts anything. */
export function readInputs({ inputs }: Graph['settings'], report: Report): Record<string, PlanInput> | undefined {
  if (inputs === undefined) return undefined;
  const planned: Record<string, PlanInput> = {};
  for (const [name, draft = {}] of Object.entries(inputs)) {
    const spot = below(WHOLE_FLOW, 'inputs', name);
    const { type = 'any', required, default: fallback, description } = draft;
    const input: PlanInput = { type, required: required === true, default: fallback, description };
    input.keywords = readKeywords(draft as JsonObject, spot, report);
    setKey(planned, name, input);
    if (fallback === undefined || fallback === null) continue;
    const problem = typeProblem(type, fallback);
    const subject = `The default of ${quote(name)}`;
    for (const message of problem ? [`${subject} ${problem}.`] : keywordProblems(name, input, fallback, subject)) {
      report.error('schema', below(spot, 'default'), message);
    }
  }
  return planned;
}

function readKeywords(draft: JsonObject, spot: Spot, report: Report): JsonObject | undefined {
  const faultsBefore = report.counts.error;
  const { type, default: fallback, description, ...keywords } = toJsonSchema(draft, spot, report);
  if (Object.keys(keywords).length === 0 || report.counts.error > faultsBefore) return undefined;
  const problem = schemaProblem(keywords);
  if (problem === undefined) return keywords;
  report.error('schema', spot, `This input's keywords must be valid JSON Schema, but ${problem}.`);
  return undefined;
}

/** A flow may write `type: any`, and `required: true` on a field, as it does on an input. JSON Schema has neither. */
function toJsonSchema({ type = 'any', required, ...written }: JsonObject, spot: Spot, report: Report): JsonObject {
  const read = (part: Json, at: Spot): JsonObject =>
    (new Reader(report).read(partSchema(), part ?? {}, at) as JsonObject | undefined) ?? {};
  const convert = (part: Json, at: Spot): JsonObject => toJsonSchema(read(part, at), at, report);
  const types = [type].flat() as string[];
  const schema: JsonObject = types.includes('any') ? {} : { type };
  const names = new Set(Array.isArray(required) ? required : []);

  for (const [key, value] of Object.entries(written)) {
    const at = below(spot, key);
    // A key with nothing after it is null in YAML.
    if (value === null && key !== 'const' && key !== 'default') continue;
    refuseIfIdle(key, types, at, report);
    if (key === 'items' || (key === 'additionalProperties' && isJsonObject(value))) schema[key] = convert(value, at);
    else if (key === 'anyOf' || key === 'oneOf') {
      schema[key] = (value as Json[]).map((part, index) => convert(part, below(at, index)));
    } else if (key === 'properties') {
      const properties: JsonObject = (schema.properties = {});
      for (const [name, part] of Object.entries(value as JsonObject)) {
        const field = read(part, below(at, name));
        if (field.required === true) names.add(name);
        setKey(properties, name, toJsonSchema(field, below(at, name), report));
      }
    } else schema[key] = value;
  }
  return names.size === 0 ? schema : { ...schema, required: [...names] };
}

/** JSON Schema ignores `minimum` on a text, so the bound that the author meant would silently be missing. */
function refuseIfIdle(keyword: string, types: string[], spot: Spot, report: Report): void {
  const [own = 'any'] = Object.entries(KEYWORDS()).find(([, keywords]) => keyword in keywords) ?? [];
  if (own === 'any' || types.some((type) => type === 'any' || type.replace('integer', 'number') === own)) return;
  const message = `${quote(keyword)} applies to the type ${own}, so it has no effect on ${types.join(' or ')}. Change one of them.`;
  report.error('schema', spot, message);
}
