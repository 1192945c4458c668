import type { default as Ajv, ErrorObject, ValidateFunction } from 'ajv';
import type { DataValidateFunction, DataValidationCxt } from 'ajv/dist/types/index.js';
import { canonical, compare } from '#libs/expression';
import { BigInteger, isContainer, setKey, stringifyJson, type Json, type JsonObject } from '#libs/json';

/** Says what is wrong with a value, if anything, given what the schema has under the keyword. */
type Check = (value: Json, given: Json) => string | false;

const bound =
  (operator: string, holds: (order: number) => boolean): Check =>
  (value, limit) =>
    !holds(compare(value, limit)) && `must be ${operator} ${stringifyJson(limit)}`;

/** A number's last digit can decide these keywords. Each is listed with the type of value that it applies to. */
const KEYWORDS: Record<string, [check: Check, type?: 'number' | 'array']> = {
  maximum: [bound('<=', (order) => order <= 0), 'number'],
  minimum: [bound('>=', (order) => order >= 0), 'number'],
  exclusiveMaximum: [bound('<', (order) => order < 0), 'number'],
  exclusiveMinimum: [bound('>', (order) => order > 0), 'number'],
  multipleOf: [(value, unit) => !isMultiple(value, unit) && `must be multiple of ${stringifyJson(unit)}`, 'number'],
  const: [(value, wanted) => canonical(value) !== canonical(wanted) && 'must be equal to constant'],
  enum: [
    (value, allowed) =>
      !canonicalSetOf(allowed as Json[]).has(canonical(value)) &&
      `must be equal to one of the allowed values: ${stringifyJson(allowed)}`,
  ],
  uniqueItems: [(items, isWanted) => isWanted === true && repeatIn(items as Json[]), 'array'],
};

/** Maps each list and mapping that `rounded` made to its original. */
const originals = new WeakMap<object, JsonObject>();

/** Copies a value with its big integers rounded, because ajv knows only doubles. */
export function rounded<T extends Json>(value: T): T {
  if (value instanceof BigInteger) return Number(value.digits) as T;
  if (!isContainer(value)) return value;
  const copy = (Array.isArray(value) ? [] : {}) as JsonObject;
  for (const [key, item] of Object.entries(value)) setKey(copy, key, rounded(item));
  originals.set(copy, value as JsonObject);
  return copy as T;
}

/** Makes ajv judge the numbers that a `rounded` schema and value were made from. */
export function withExactKeywords(ajv: Ajv): Ajv {
  for (const [keyword, [check, type]] of Object.entries(KEYWORDS)) {
    ajv.removeKeyword(keyword).addKeyword({
      keyword,
      type,
      compile(_, schema): DataValidateFunction {
        const given = (originals.get(schema) ?? schema)[keyword] as Json;
        const validate: DataValidateFunction = (data: Json, place) => {
          const message = check(originalOf(data, place!), given);
          validate.errors = message ? [{ keyword, message, params: {} }] : [];
          return !message;
        };
        return validate;
      },
    });
  }
  return ajv;
}

/** Validates a value with a validator that `withExactKeywords` has prepared. */
export function errorsOf(validator: ValidateFunction, value: Json): ErrorObject[] {
  // A number's original is found through its container, so the root value is wrapped in a list.
  const parentData = rounded([value]);
  const place = { parentData, parentDataProperty: 0 } as unknown as DataValidationCxt;
  return validator(parentData[0], place) ? [] : validator.errors!;
}

function originalOf(data: Json, { parentData, parentDataProperty }: DataValidationCxt): Json {
  if (typeof data === 'number') return originals.get(parentData)?.[parentDataProperty] ?? data;
  return isContainer(data) ? (originals.get(data) ?? data) : data;
}

const canonicalSets = new WeakMap<Json[], Set<string>>();

function canonicalSetOf(values: Json[]): Set<string> {
  if (!canonicalSets.has(values)) canonicalSets.set(values, new Set(values.map(canonical)));
  return canonicalSets.get(values)!;
}

function isMultiple(value: Json, unit: Json): boolean {
  const [a, b] = [value, unit].map((number) =>
    number instanceof BigInteger ? BigInt(number.digits) : Number.isInteger(number) && BigInt(number as number),
  );
  return typeof a === 'bigint' && b ? a % b === 0n : Number.isInteger(Number(value) / Number(unit));
}

function repeatIn(items: Json[]): string | false {
  const places = new Map<string, number>();
  for (const [index, key] of items.map(canonical).entries()) {
    if (places.has(key))
      return `must NOT have duplicate items (items ## ${places.get(key)} and ${index} are identical)`;
    places.set(key, index);
  }
  return false;
}
