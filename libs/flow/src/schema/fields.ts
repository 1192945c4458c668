import * as z from 'zod/mini';
import { isJsonObject, type Json, type JsonObject } from '#libs/json';

export type Schema = z.core.$ZodType;

/** A role marks a field whose text is an expression or a template. */
export interface Role {
  /** `template` covers the strings of a value at any depth. */
  holds: 'expression' | 'template';
  /** The field is evaluated inside its node's own loop body. */
  inside?: boolean;
  /** The field may call `secret`, `env` and `file`. */
  helpers?: boolean;
  /** The field is evaluated outside the run: before a webhook's delivery is taken, before admission, or before a reply. */
  before?: 'delivery' | 'admission' | 'reply';
}

/** Annotations add to the JSON Schema that zod derives for a field. */
export const annotations = z.registry<z.core.JSONSchema.BaseSchema>();
export const roles = z.registry<Role>();

export const NAME = /^[A-Za-z_][A-Za-z0-9_]*$/;
export const YEAR_SECONDS = 365 * 24 * 60 * 60;

function described<S extends Schema>(schema: S, description: string): S {
  annotations.add<Schema>(schema, { ...annotations.get<Schema>(schema), description });
  return schema;
}

export { described as required };

export function optional<S extends Schema>(schema: S, description: string): z.ZodMiniOptional<S> {
  return described(z.optional(schema), description);
}

/** The default is read like a written value, so the defaults inside it are filled in too. */
export function defaulted<S extends Schema>(schema: S, value: z.input<S>, description: string): z.ZodMiniPrefault<S> {
  return described(z.prefault(schema, value), description);
}

export function withRole<S extends Schema>(schema: S, role: Role): S {
  roles.add<Schema>(schema, role);
  return schema;
}

export function text(): z.ZodMiniString<string> {
  return z.string().check(z.minLength(1, 'must not be empty'));
}

export function identifier(): z.ZodMiniString<string> {
  return matching(NAME, 'must be letters, digits and "_", and not start with a digit');
}

export function matching(pattern: RegExp, requirement: string): z.ZodMiniString<string> {
  return z.string().check(z.regex(pattern, requirement));
}

export function whole(least: number, most?: number): z.ZodMiniInt {
  return most === undefined ? z.int().check(z.gte(least)) : z.int().check(z.gte(least), z.lte(most));
}

export function seconds(): z.ZodMiniNumber<number> {
  return z.number().check(z.gte(0), z.lte(YEAR_SECONDS));
}

export function positiveSeconds(): z.ZodMiniNumber<number> {
  return z.number().check(z.gt(0), z.lte(YEAR_SECONDS));
}

/** Reads text, which may be unquoted even when YAML takes it for a number or a boolean. */
export function scalarText(requirement = 'must be text'): z.ZodMiniType<string, string | number | boolean> {
  const written = z.union([z.string(), z.number(), z.boolean()], requirement);
  return z.pipe(written, z.transform<string | number | boolean, string>(String));
}

export function expression(role?: Pick<Role, 'inside' | 'before'>): z.ZodMiniType<string, string | number | boolean> {
  return withRole(scalarText('must be an expression in quotes, such as "[]" or "null"'), { holds: 'expression', ...role });
}

export function template(role?: Pick<Role, 'before'>): z.ZodMiniType<string, string | number | boolean> {
  return withRole(scalarText(), { holds: 'template', ...role });
}

/** Sources are JSON before any schema sees them, so this has nothing to check. */
export function json(): z.ZodMiniType<Json, unknown> {
  return z.any();
}

/** The mapping is passed through whole, because zod's own records drop a key named `__proto__`. */
export function mapping(): z.ZodMiniType<JsonObject, Record<string, unknown>> {
  const schema = z.custom<JsonObject, Record<string, unknown>>(isJsonObject, 'must be a mapping');
  annotations.add<Schema>(schema, { type: 'object' });
  return schema;
}
