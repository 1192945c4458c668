import * as z from 'zod/mini';
import { templatesIn } from '#libs/expression';
import { BigInteger, getKey, isJsonObject, quote, setKey, type Json, type JsonObject } from '#libs/json';
import { below, listOf, type Report, type Spot } from '../diagnostic.js';
import { roles, type Role, type Schema } from './fields.js';

/** A draft is a value without its faulty parts. If there were no errors, nothing is missing. */
export type Draft<T> = JsonObject extends T
  ? T
  : T extends (infer Item)[]
    ? (Draft<Item> | undefined)[]
    : T extends object
      ? { [Key in keyof T]?: Draft<T[Key]> }
      : T;

/** A site is a field that holds an expression or templates. */
export interface Site extends Spot, Role {
  value: Json;
}

/** Gives a site's expression, or each of its templates, with its own spot. */
export function textsOf(site: Site): [source: string, spot: Spot][] {
  if (site.holds === 'expression') return [[site.value as string, site]];
  return templatesIn(site.value).map(({ path, source }) => [source, below(site, ...path)]);
}

const EXPECTED: Partial<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
};

/**
 * Reads a value by a zod schema, one part at a time. Zod would reject the whole value, but this keeps every valid part,
 * so that one misspelt field does not hide the faults of the graph around it.
 */
export class Reader {
  readonly sites: Site[] = [];

  constructor(
    private readonly report: Report,
    /** Gives the id of the node that a list item defines, or null. */
    private readonly nodeAt?: (item: Json) => string | null,
  ) {}

  read<S extends Schema>(schema: S, value: Json | undefined, spot: Spot): Draft<z.output<S>> | undefined {
    return this.part(schema, value, spot) as Draft<z.output<S>> | undefined;
  }

  private part(schema: Schema, value: Json | undefined, spot: Spot): unknown {
    const { def } = (schema as z.core.$ZodTypes)._zod;
    if (def.type === 'optional' || def.type === 'prefault') {
      // A key with nothing after it is null in YAML.
      const isAbsent = value === undefined || (value === null && def.innerType._zod.def.type !== 'any');
      if (!isAbsent) return this.part(def.innerType, value, spot);
      return def.type === 'optional' ? undefined : this.part(def.innerType, def.defaultValue as Json, spot);
    }
    if (value === undefined) return this.refuse(spot, `is missing. Add it${choicesOf(schema)}`);
    if (def.type === 'object') return this.object(def.shape, value, spot);
    if (def.type === 'record') return this.record(def.keyType, def.valueType, value, spot);
    if (def.type === 'array') return this.list(def, value, spot);
    return this.leaf(schema, value, spot);
  }

  private object(shape: z.core.$ZodShape, value: Json, spot: Spot): unknown {
    const known = Object.keys(shape);
    if (!isJsonObject(value)) return this.mistyped(spot, `a mapping (its keys are ${listOf(known)})`, value);
    const misspelt: string[] = [];
    for (const key of Object.keys(value)) {
      if (Object.hasOwn(shape, key)) continue;
      const guess = this.report.guess(key, known);
      const fix = guess === undefined ? `Remove it, or use one of ${listOf(known)}.` : `Did you mean "${guess}"?`;
      this.report.error('schema', below(spot, key), `Unknown key ${quote(key)}. ${fix}`);
      if (guess !== undefined) misspelt.push(guess);
    }
    const draft: Record<string, unknown> = {};
    for (const key of known) {
      const given = getKey(value, key);
      const field = shape[key]!;
      if (given === undefined && (field._zod.def.type === 'optional' || misspelt.includes(key))) continue;
      const read = this.part(field, given, below(spot, key));
      if (read !== undefined) draft[key] = read;
    }
    return draft;
  }

  private record(keys: Schema, values: Schema, value: Json, spot: Spot): unknown {
    if (!isJsonObject(value)) return this.mistyped(spot, 'a mapping', value);
    const draft: JsonObject = {};
    for (const [key, given] of Object.entries(value)) {
      if (this.report.isFull) break;
      const entry = below(spot, key);
      this.leaf(keys, key, entry);
      setKey(draft, key, this.part(values, given, entry) as Json);
    }
    return draft;
  }

  private list(def: z.core.$ZodArrayDef, value: Json, spot: Spot): unknown {
    if (!Array.isArray(value)) return this.mistyped(spot, 'a list', value);
    const whole = def.checks && z.array(z.any()).check(...(def.checks as z.core.$ZodCheck<unknown[]>[]));
    if (whole && this.leaf(whole, value, spot) === undefined) return undefined;
    if (def.element._zod.def.type === 'any') return value;
    return value.map((item, index) => {
      if (this.report.isFull) return undefined;
      const entry = below(spot, index);
      return this.part(def.element, item, { ...entry, node: entry.node ?? this.nodeAt?.(item) ?? null });
    });
  }

  private leaf(schema: Schema, value: Json, spot: Spot): unknown {
    const result = z.safeParse(schema, value instanceof BigInteger ? readAs(schema, value) : value);
    if (!result.success) {
      const requirement = requirementOf(result.error.issues[0]!);
      return this.refuse(spot, value === '' ? requirement : `${requirement}, but is ${shown(value)}`);
    }
    const role = roles.get(schema);
    if (role === undefined) return result.data;
    const [read, within] = role.holds === 'expression' ? unbraced(result.data as string) : [result.data as Json, 0];
    this.sites.push({ ...spot, ...role, within, value: read });
    return read;
  }

  private mistyped(spot: Spot, expected: string, value: Json): undefined {
    return this.refuse(spot, `must be ${expected}, but is ${shown(value)}`);
  }

  private refuse(spot: Spot, problem: string): undefined {
    this.report.error('schema', spot, `${subjectOf(spot)} ${problem}.`);
  }
}

/** Only a field that takes any value keeps a big integer. A number field gets a double, and a text field the digits. */
function readAs(schema: Schema, big: BigInteger): Json {
  const { type } = schema._zod.def;
  return type === 'any' ? big : type === 'number' ? Number(big.digits) : big.digits;
}

/** Removes `{{ }}` around a whole expression, where they are harmless. Gives the expression and its offset. */
function unbraced(written: string): [source: string, offset: number] {
  const text = written.trim();
  if (text.lastIndexOf('{{') !== 0 || !text.endsWith('}}')) return [written, 0];
  const source = text.slice(2, -2).trim();
  return [source, written.indexOf(source, written.indexOf('{{') + 2)];
}

function subjectOf({ path }: Spot): string {
  const [key, above] = [path.at(-1), path.at(-2)];
  if (key === undefined) return 'The document';
  return typeof key === 'number' ? `Entry ${key + 1} of ${quote(String(above))}` : quote(key);
}

function choicesOf(schema: Schema): string {
  const { values } = schema._zod;
  return values === undefined ? '' : `, as one of ${listOf([...values].map(String))}`;
}

function requirementOf(issue: z.core.$ZodIssue): string {
  // A schema's own message is used if it has one. Zod's messages are not, since they depend on the loaded locale.
  if (issue.message.startsWith('must') || issue.message.startsWith('may')) return issue.message;
  if (issue.code === 'too_small') return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
  if (issue.code === 'too_big') return `must be at most ${issue.maximum}`;
  if (issue.code === 'invalid_value') return `must be one of ${listOf(issue.values.map(String))}`;
  return `must be ${(issue.code === 'invalid_type' && EXPECTED[issue.expected]) || 'something else'}`;
}

export function shown(value: Json): string {
  if (typeof value === 'string') return `the text ${quote(value)}`;
  if (value === null) return 'empty';
  if (Array.isArray(value)) return `a list of ${value.length}`;
  return isJsonObject(value) ? 'a mapping' : String(value);
}
