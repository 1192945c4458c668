import { isSelfChecked, schemaProblem } from '#libs/flow';
import { copyJson, isJsonObject, type JsonObject } from '#libs/json';
import type { HandlerDefinition, HandlerSchema } from './handler.js';
import { isStandardSchema, jsonSchemaOf } from './standard-schema.js';

export type Schemas = Pick<HandlerDefinition, 'params' | 'returns'>;

/** A schema of an object has one of these keys. A mapping without any is usually a list of fields, and checks nothing. */
const TELLING_KEYWORDS = ['type', 'properties', '$ref', 'anyOf', 'oneOf', 'allOf', 'enum', 'const', 'required', 'not'];
const NOTES = ['$schema', '$comment', 'title', 'description'];

/** Gives the reason why a value cannot be a handler's `params` or `returns`, or undefined. */
export function handlerSchemaProblem(schema: unknown): string | undefined {
  if (isStandardSchema(schema)) return undefined;
  if (!isJsonObject(schema)) return 'it is not an object';
  if (isSelfChecked(schema)) return undefined;
  const keys = Object.keys(schema).filter((key) => !NOTES.includes(key));
  if (Object.values(schema).some(isStandardSchema)) return 'it only lists fields. Wrap them, as in z.object({…})';
  if (keys.length > 0 && !keys.some((key) => TELLING_KEYWORDS.includes(key)))
    return 'it has no "type". List fields as {type: "object", properties: {…}}';
  const copy = copyJson(schema);
  return 'problem' in copy ? 'it holds something that is not JSON' : schemaProblem(schema);
}

/** Gives a handler's schemas as JSON Schema, for its declaration. */
export function describeSchemas({ params, returns }: Schemas): { params?: JsonObject; returns?: JsonObject } {
  const describe = (schema: HandlerSchema, side: 'input' | 'output'): JsonObject =>
    isStandardSchema(schema) ? jsonSchemaOf(schema, side) : (schema as JsonObject);
  return {
    ...(params && { params: describe(params, 'input') }),
    ...(returns && { returns: describe(returns, 'output') }),
  };
}
