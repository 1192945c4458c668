import { z } from 'zod';
import { nearest } from '#libs/expression';
import { isJsonObject, type Json } from '#libs/json';
import { Refusal } from '#libs/runtime';
import { wire } from './wire.js';

export const TEXT_MAX = 2000;

/** A request. Without a name, its message is named after its operation. */
export function request<Shape extends z.ZodRawShape>(shape: Shape, proto?: string): z.ZodObject<Shape> {
  return wire(z.strictObject(shape), { proto });
}

export function text(description: string, { min = 1, max = TEXT_MAX } = {}): z.ZodString {
  return z.string().min(min).max(max).describe(description);
}

export function whole(description: string, min = 0): z.ZodInt {
  const error = ({ code, input }: z.core.$ZodRawIssue): string | undefined =>
    code === 'invalid_type' && input !== undefined ? 'must be an integer' : undefined;
  return z.int({ error }).min(min).describe(description);
}

export function amount(description: string): z.ZodNumber {
  return z.number().min(0).describe(description);
}

export function flag(description: string): z.ZodOptional<z.ZodBoolean> {
  return z.boolean().describe(description).optional();
}

/** `z.array` would build an issue for each wrong item, and a body can hold millions of items. */
export function texts(description: string): z.ZodOptional<z.ZodType<string[]>> {
  const isTexts = (given: unknown): boolean => Array.isArray(given) && given.every((item) => typeof item === 'string');
  const schema = z.custom<string[]>(isTexts, 'must be a list of texts');
  return schema.meta({ description, type: 'array', items: { type: 'string' } }).optional();
}

/** Any JSON. The value is the user's, so it is neither looked into nor copied. */
export function value(description: string): z.ZodType<Json> {
  return z.custom<Json>().describe(description);
}

/** The fields of a request for a list. */
export const paging = {
  cursor: text('The `next_cursor` of the page before.', { max: 20_000 }).optional(),
  limit: whole('The most entries to give. Default: 100.', 1).max(1000).optional(),
};

/** Null counts as absent, unless the field takes null. @throws Refusal `usage` */
export function checked<Schema extends z.ZodObject>(schema: Schema, given: unknown): z.output<Schema> {
  if (!isJsonObject(given)) throw Refusal.of('usage', 'The call must be a JSON object.');
  const fields = schema.shape as Record<string, z.ZodType>;
  const present: Record<string, unknown> = {};
  for (const name in given) {
    if (!Object.hasOwn(fields, name)) throw unknownField(name, Object.keys(fields));
    if (given[name] !== null || fields[name]!.safeParse(null).success) present[name] = given[name];
  }
  const result = schema.safeParse(present, { error: wordsFor });
  if (result.success) return result.data;
  // A field that fails several checks is reported once.
  const problems = new Map<unknown, string>();
  for (const { path, message } of result.error.issues) {
    if (!problems.has(path[0])) problems.set(path[0], `${z.core.toDotPath(path)} ${message}`);
  }
  throw Refusal.of('usage', `${[...problems.values()].join('; ')}.`);
}

export function unknownField(name: string, known: string[], kind = 'field'): Refusal {
  const shown = name.slice(0, 100);
  const near = nearest(shown, known) ?? shown.split(/[^a-z]/).find((word) => known.includes(word));
  const hint = near ? `Did you mean "${near}"?` : `This call takes: ${known.join(', ') || 'nothing'}.`;
  return Refusal.of('usage', `There is no ${kind} ${JSON.stringify(shown)}. ${hint}`);
}

const TYPE_WORDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
};

/** Gives the words that follow the field's name, for a check that has no message of its own. */
function wordsFor(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return 'is required';
  const unit = issue.origin === 'string' ? ' characters long' : '';
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${TYPE_WORDS[issue.expected] ?? 'a JSON object'}`;
    case 'invalid_value':
      return `must be one of: ${issue.values.join(', ')}`;
    case 'too_small':
      return issue.input === '' ? 'must not be empty' : `must be at least ${issue.minimum}${unit}`;
    case 'too_big':
      return `must be at most ${issue.maximum}${unit}`;
    default:
      return 'is not valid';
  }
}
