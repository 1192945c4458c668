import { z } from 'zod';
import type { Json, JsonObject } from '#libs/json';
import type { Diagnostic as FlowDiagnostic } from '#libs/flow';
import { wire, type Wire } from './wire.js';

// Replies are described by these schemas, and are never parsed with them.

export const string = z.string();
export const int = z.int();
export const number = z.number();
export const boolean = z.boolean();
export const time = z.string().meta({ format: 'date-time' });
export const json = wire(z.custom<Json>(), { ts: 'json.Json' });
export const mapping = opaque<JsonObject>('json.JsonObject');
/** An integer that may not fit in 32 bits. */
export const bigCount = wire(z.int(), { proto: 'double' });
export const bytes = wire(z.custom<Uint8Array<ArrayBuffer>>(), { proto: 'bytes', ts: 'Uint8Array<ArrayBuffer>' });
/** A flag that is either true or absent. */
export const mark = z.literal(true).optional();

/** An object whose fields the API does not spell out. gRPC gives it as JSON text. */
export function opaque<Type>(ts?: string): z.ZodType<Type> {
  return z.custom<Type>().meta({ type: 'object', wire: { ts } });
}

/** An object with a name in OpenAPI, the `.proto` and the client. Within a reply, gRPC gives any other as JSON text. */
export function reply<Shape extends z.ZodRawShape>(name: string, shape: Shape, about?: Wire): z.ZodObject<Shape> {
  return wire(z.object(shape), { name, ...about });
}

/** An object that has a name in the `.proto` only. */
export function message<Shape extends z.ZodRawShape>(proto: string, shape: Shape): z.ZodObject<Shape> {
  return wire(z.object(shape), { proto });
}

type Page<Item extends z.ZodType> = z.ZodObject<{ items: z.ZodArray<Item>; next_cursor: z.ZodNullable<z.ZodString> }>;

export function page<Item extends z.ZodType>(proto: string, item: Item): Page<Item> {
  return message(proto, { items: z.array(item), next_cursor: string.nullable() });
}

type Fitting<Type, Shape> = { [Key in keyof Type]-?: z.ZodType } & {
  [Key in keyof Shape]: Key extends keyof Type ? (Type[Key] extends z.output<Shape[Key]> ? unknown : never) : never;
};

/** The fields of a type that a library declares. The compiler refuses one that is missing, extra or of another type. */
export function fieldsOf<Type>(): <Shape>(shape: Shape & Fitting<Type, Shape>) => Shape {
  return (shape) => shape;
}

const diagnostic = fieldsOf<FlowDiagnostic>()({
  severity: z.enum(['error', 'warning']),
  code: string,
  node: string.nullable(),
  message: string,
  line: int.nullable(),
  column: int.nullable(),
  excerpt: string.optional(),
  file: string.optional(),
});

export const Diagnostic = reply('Diagnostic', diagnostic, { ts: 'flow.Diagnostic' });

/** A diagnostic that also gives its place within an expression. */
export const ExpressionDiagnostic = message('Diagnostic', {
  ...diagnostic,
  offset: int.optional(),
  length: int.optional(),
});

export const Problem = reply(
  'Problem',
  { type: string, title: string, status: int, detail: string, code: string, diagnostics: Diagnostic.array().optional() },
  { note: 'An error, in the form of RFC 9457.' },
);
