import * as rules from 'class-validator';
import { nearest } from '#libs/expression';
import { isJsonObject, type JsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';

export type Dto<Input extends object = object> = new () => Input;

/** A field of a DTO, for whoever describes it or reads it from text. */
export interface Field {
  schema: JsonObject;
  required: boolean;
  /** Whether null means something. Elsewhere it is taken as absent. */
  nullable: boolean;
}

interface FieldOptions {
  optional?: boolean;
  nullable?: boolean;
}

export const TEXT_MAX = 2000;
const FIELDS = new Map<unknown, Map<string, Field>>();
const NO_FIELDS = new Map<string, Field>();

/** Its own and those that it inherits. */
export function fieldsOf(dto: unknown): ReadonlyMap<string, Field> {
  return dto ? (FIELDS.get(dto) ?? fieldsOf(Object.getPrototypeOf(dto))) : NO_FIELDS;
}

/** Declares a field once, for class-validator and for the schemas. */
export function field(
  description: string,
  schema: JsonObject,
  { optional = false, nullable = false }: FieldOptions,
  ...checks: PropertyDecorator[]
): PropertyDecorator {
  return (target, name) => {
    const declared = { schema: { description, ...schema }, required: !optional, nullable };
    FIELDS.set(target.constructor, new Map(fieldsOf(target.constructor)).set(name as string, declared));
    for (const check of optional ? [rules.IsOptional(), ...checks] : checks) check(target, name);
  };
}

export function Text(
  description: string,
  options: FieldOptions & { min?: number; max?: number; pattern?: [RegExp, words: string] } = {},
): PropertyDecorator {
  const { min = 1, max = TEXT_MAX, pattern } = options;
  const checks = [rules.IsString(), rules.Length(min, max)];
  if (pattern) checks.push(rules.Matches(pattern[0], { message: `$property must be ${pattern[1]}` }));
  return field(description, { type: 'string', minLength: min, maxLength: max }, options, ...checks);
}

export function Whole(description: string, options: FieldOptions & { min?: number; max?: number }): PropertyDecorator {
  const { min = 0, max = Number.MAX_SAFE_INTEGER } = options;
  const schema = { type: 'integer', minimum: min, ...(options.max && { maximum: max }) };
  return field(description, schema, options, rules.IsInt(), rules.Min(min), rules.Max(max));
}

export function Amount(description: string, options: FieldOptions): PropertyDecorator {
  const isNumber = rules.IsNumber({}, { message: '$property must be a number' });
  return field(description, { type: 'number', minimum: 0 }, options, isNumber, rules.Min(0));
}

export function Flag(description: string): PropertyDecorator {
  return field(description, { type: 'boolean' }, OPTIONAL, rules.IsBoolean());
}

export function Choice(description: string, values: readonly string[], options: FieldOptions = {}): PropertyDecorator {
  return field(description, { type: 'string', enum: [...values] }, options, rules.IsIn(values));
}

export function Texts(description: string): PropertyDecorator {
  const schema = { type: 'array', items: { type: 'string' } };
  return field(description, schema, OPTIONAL, rules.IsArray(), rules.IsString({ each: true }));
}

/** Any JSON. It is the user's, so nothing here looks inside it. */
export function Value(description: string, options: FieldOptions = {}): PropertyDecorator {
  const checks = options.optional ? [] : [rules.NotEquals(undefined, { message: '$property is required' })];
  return field(description, {}, { ...options, nullable: true }, ...checks);
}

export const OPTIONAL = { optional: true };

/** The DTO that holds what was given. @throws Refusal `usage` */
export function checked<Input extends object>(dto: Dto<Input>, given: unknown): Input {
  if (!isJsonObject(given)) throw Refusal.of('usage', 'The call must be a JSON object.');
  const fields = fieldsOf(dto);
  const input = new dto();
  for (const name in given) {
    const declared = fields.get(name);
    if (!declared) throw unknownField(name, [...fields.keys()]);
    if (given[name] !== null || declared.nullable) (input as JsonObject)[name] = given[name]!;
  }
  const errors = rules.validateSync(input, { forbidUnknownValues: false, stopAtFirstError: true });
  if (errors.length === 0) return input;
  const problems = errors.map(({ property, value, constraints = {} }) =>
    value === undefined ? `${property} is required` : Object.values(constraints)[0],
  );
  throw Refusal.of('usage', `${problems.join('; ')}.`);
}

export function unknownField(name: string, known: string[], kind = 'field'): Refusal {
  const shown = name.slice(0, 100);
  const near = nearest(shown, known) ?? shown.split(/[^a-z]/).find((word) => known.includes(word));
  const hint = near ? `Did you mean "${near}"?` : `This call takes: ${known.join(', ') || 'nothing'}.`;
  return Refusal.of('usage', `There is no ${kind} ${JSON.stringify(shown)}. ${hint}`);
}
