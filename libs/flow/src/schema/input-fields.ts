import * as z from 'zod/mini';
import type { Json } from '#libs/json';
import { FORMATS } from '../json-schema/formats.js';
import { lazy } from '../lazy.js';
import { annotations, defaulted, json, mapping, optional, scalarText, whole, type Schema } from './fields.js';

const TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'any'] as const;

/** A bound is read as any value, since a number field would round a big integer. */
function bound(description: string): z.ZodMiniOptional<z.ZodMiniType<Json, unknown>> {
  const schema = json();
  annotations.add<Schema>(schema, { type: 'number' });
  return optional(schema, description);
}

function choices(description: string): z.ZodMiniOptional<z.ZodMiniArray<z.ZodMiniType<Json, unknown>>> {
  return optional(z.array(json()).check(z.minLength(1, 'must not be empty')), description);
}

/** These are JSON Schema's keywords, by the type of value that they apply to. */
export const KEYWORDS = lazy(() => ({
  any: {
    enum: choices('The values that are allowed.'),
    const: optional(json(), 'The one value that is allowed.'),
    anyOf: choices('Schemas, of which the value must fit at least one.'),
    oneOf: choices('Schemas, of which the value must fit exactly one.'),
    title: optional(scalarText(), 'The name that forms show.'),
    examples: optional(z.array(json()), 'Values that show callers what to send.'),
  },
  string: {
    pattern: optional(z.string(), 'A regular expression that must match somewhere in the text.'),
    format: optional(z.enum(FORMATS), 'The kind of text.'),
    minLength: optional(whole(0), 'The fewest characters.'),
    maxLength: optional(whole(0), 'The most characters.'),
  },
  number: {
    minimum: bound('The lowest number that is allowed.'),
    maximum: bound('The highest number that is allowed.'),
    exclusiveMinimum: bound('The number must be above this.'),
    exclusiveMaximum: bound('The number must be below this.'),
    multipleOf: bound('The number must be a multiple of this.'),
  },
  array: {
    items: optional(mapping(), 'The schema of each item.'),
    minItems: optional(whole(0), 'The fewest items.'),
    maxItems: optional(whole(0), 'The most items.'),
    uniqueItems: optional(z.boolean(), 'Refuse a list that holds a value twice.'),
  },
  object: {
    properties: optional(mapping(), 'The schema of each field, by its name.'),
    additionalProperties: optional(json(), 'The schema of any other field, or false to refuse other fields.'),
  },
}));

const sharedFields = lazy(() => {
  const { any, string, number, array, object } = KEYWORDS();
  return {
    required: defaulted(
      z.union([z.boolean(), z.array(z.string())], 'must be true, false or a list of names'),
      false,
      "Refuse a run without it. As in JSON Schema, a list names a mapping's required fields instead.",
    ),
    default: optional(json(), 'The value when none is given.'),
    description: optional(scalarText(), 'What the input is for.'),
    ...any,
    ...string,
    ...number,
    ...array,
    ...object,
  };
});

/** The schemas inside an input are left unread here. Each is read by `partSchema`. */
export const inputSchema = lazy(() =>
  z.strictObject({ type: defaulted(z.enum(TYPES), 'any', 'What the value must be.'), ...sharedFields() }),
);

/** This reads the schema of an item or a field, which may also be null or have several types. */
export const partSchema = lazy(() => {
  const type = z.enum([...TYPES, 'null']);
  const types = z.union([type, z.array(type)], `must be one of ${type.options.join(', ')}, or a list of them`);
  return z.strictObject({ type: defaulted(types, 'any', 'What the value must be.'), ...sharedFields() });
});
