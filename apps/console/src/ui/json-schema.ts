import { toText } from '#libs/expression';
import { getKey, isJsonObject, type Json, type JsonObject } from '#libs/json';

export interface Property {
  name: string;
  schema: JsonObject;
  required: boolean;
}

/** A schema may also be `true`, or missing, and then says nothing. */
export function asSchema(schema: Json | undefined): JsonObject {
  return isJsonObject(schema) ? schema : {};
}

/** A name that is only in `required` is a property too. */
export function propertiesOf({ properties, required, additionalProperties }: JsonObject): Property[] {
  const described = asSchema(properties);
  const needed = Array.isArray(required) ? required.filter((name) => typeof name === 'string') : [];
  return [...new Set([...Object.keys(described), ...needed])].map((name) => ({
    name,
    schema: asSchema(getKey(described, name) ?? additionalProperties),
    required: needed.includes(name),
  }));
}

/** Fills in the defaults of whatever a value lacks. Without a value, it gives what a form starts with. */
export function withDefaults(schema: JsonObject, given?: Json): Json | undefined {
  const value = given === undefined ? schema.default : given;
  if (value !== undefined && !isJsonObject(value)) return value;
  const filled = propertiesOf(schema).flatMap(({ name, schema: inner }): [string, Json][] => {
    const field = withDefaults(inner, value && getKey(value, name));
    return field === undefined ? [] : [[name, field]];
  });
  return filled.length === 0 ? value : { ...value, ...Object.fromEntries(filled) };
}

export function textOf(value: Json | undefined): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

/** Gives the attributes of an `<input>` for a number. */
export function numberAttributes({ type, minimum, maximum }: JsonObject): object {
  return { type: 'number', step: type === 'integer' ? 1 : 'any', min: minimum, max: maximum };
}

const INPUT_TYPES: Partial<Record<string, string>> = { date: 'date', email: 'email', uri: 'url' };

/** Gives the attributes of an `<input>` for a text. The server checks a pattern, since HTML reads one differently. */
export function textAttributes({ format, examples }: JsonObject): { type?: string; placeholder?: string } {
  const placeholder = Array.isArray(examples) ? textOf(examples[0]) : undefined;
  return { type: getKey(INPUT_TYPES, textOf(format) ?? ''), placeholder };
}

const RULES: Record<string, string> = {
  format: 'Format: %',
  pattern: 'Must match `%`',
  minimum: 'At least %',
  exclusiveMinimum: 'Above %',
  maximum: 'At most %',
  exclusiveMaximum: 'Below %',
  multipleOf: 'A multiple of %',
  minLength: 'Fewest characters: %',
  maxLength: 'Most characters: %',
  minItems: 'Fewest items: %',
  maxItems: 'Most items: %',
  items: 'Each item: `%`',
};

/** Gives a field's description, followed by the rules that its value must obey. */
export function hintOf(schema: JsonObject): string {
  const rules = Object.entries(RULES).flatMap(([keyword, words]) =>
    schema[keyword] === undefined ? [] : `${words.replace('%', () => toText(schema[keyword]!))}.`,
  );
  return [textOf(schema.description) ?? [], rules].flat().join(' ');
}
