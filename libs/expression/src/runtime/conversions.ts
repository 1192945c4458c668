import { BigInteger, isContainer, isJsonObject, keyCount, setKey, type Json, type JsonObject } from '#libs/json';
import { Fault } from '../error.js';
import { suggestion } from '../nearest.js';
import { LazyMapping } from '../types.js';
import { clip } from '../wording.js';
import { current, OBJECT_BYTES, reserve, spendOnText, spend } from './evaluation.js';
import { isWhole, toBigInt } from './integers.js';
import { SparseList, OMITTED, Undefined, type Value } from './value.js';

/** At most this many keys are searched for a suggestion. */
const SUGGESTIONS_MAX = 1000;

function undefinedFault({ span, explain }: Undefined): Fault {
  const path = clip(current()!.program.source.slice(span.start, span.end), 150);
  return new Fault(`${path} is undefined${explain && !usesSecret() ? `: ${explain()}` : ''}`, span);
}

/** Makes the undefined result of the current operation, such as `first` of an empty list. */
export function noResult(explain: () => string): Undefined {
  return new Undefined(current()!.site, explain);
}

export function explainAbsence(subject: Value, key: Value): string {
  const name = show(toJson(key));
  if (subject instanceof SparseList || subject instanceof Undefined) return `there is no key ${name}`;
  if (
    (typeof key === 'number' || key instanceof BigInteger) &&
    (Array.isArray(subject) || typeof subject === 'string')
  ) {
    return `index ${name} is out of range`;
  }
  if (!isJsonObject(subject)) {
    const hint = key === 'length' && !usesSecret() ? '; use the filter: | length' : '';
    return `${describeType(subject)} has no key ${name}${hint}`;
  }
  if (typeof key !== 'string' || usesSecret()) return `there is no key ${name}`;
  const keys: string[] = [];
  for (const candidate of subject instanceof LazyMapping ? subject.keys() : Object.keys(subject)) {
    if (keys.push(candidate) === SUGGESTIONS_MAX) break;
  }
  return `there is no key ${name}${suggestion(key, keys)}`;
}

/** Converts a value to plain JSON, and throws if it is undefined. */
export function toJson(value: Value): Json {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  if (value instanceof LazyMapping) return materialise(value);
  if (value instanceof SparseList) return value.items.map(toJson);
  if (!(value instanceof Undefined)) return value;
  if (value === OMITTED) return null;
  throw undefinedFault(value);
}

function materialise(mapping: LazyMapping): JsonObject {
  const object: JsonObject = {};
  for (const key of mapping.keys()) {
    spend(1);
    reserve(OBJECT_BYTES);
    const value = mapping.get(key);
    if (value !== undefined) setKey(object, key, toJson(value));
  }
  return object;
}

/** Makes a list of values that may be undefined. It reuses and changes `items`. */
export function listOf(items: Value[]): Json[] | SparseList {
  let hasGaps = false;
  for (let index = 0; index < items.length; index++) {
    const item = items[index] as Value;
    if (item instanceof Undefined) hasGaps = true;
    else items[index] = toJson(item);
  }
  return hasGaps ? new SparseList(items as (Json | Undefined)[]) : (items as Json[]);
}

export function keysOf(mapping: JsonObject): string[] {
  const keys = Object.keys(mapping);
  spend(keys.length);
  return keys;
}

export function isTruthy(value: Json): boolean {
  if (!isContainer(value)) return Boolean(value);
  return (Array.isArray(value) ? value.length : keyCount(value)) > 0;
}

export function isTrue(value: Value): boolean {
  return typeof value === 'boolean' ? value : isTruthy(toJson(value));
}

export function describeType(value: Json | LazyMapping): string {
  if (value === null) return 'null';
  if (typeof value === 'string') return 'text';
  if (value instanceof BigInteger) return 'a number';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a mapping';
  return `a ${typeof value}`;
}

function usesSecret(): boolean {
  return current()?.program.usesSecret ?? false;
}

/** Every value in a message goes through this function, so that nothing made from a secret is shown. */
export function show(value: Json): string {
  if (usesSecret()) return '***';
  if (typeof value === 'string') return `'${clip(value, 60)}'`;
  return isContainer(value) ? describeType(value) : clip(String(value), 60);
}

/** Gives a library's reason for the end of a message, unless it might quote something made from a secret. */
export function because(error: unknown): string {
  return usesSecret() ? '' : `: ${(error as Error).message}`;
}

/** Shows an unknown name that was computed at run time, with a suggestion. */
export function showUnknown(name: string, candidates: Iterable<string>): string {
  return show(name) + (usesSecret() ? '' : suggestion(name, candidates));
}

export function mismatch(wanted: string, value: Json): Fault {
  return new Fault(`expected ${wanted}, not ${describeType(value)}`);
}

/** @internal As in Python, a boolean counts as 0 or 1. The published `Json` type has no big integers. */
export function isNumeric(value: Value): value is number | boolean | BigInteger {
  return typeof value === 'number' || typeof value === 'boolean' || value instanceof BigInteger;
}

/** Gives the nearest double. */
export function asNumber(value: Json): number {
  if (!isNumeric(value)) throw mismatch('a number', value);
  return finite(Number(value));
}

/** Reads a count or an index, for which a double has enough digits. */
export function asInteger(value: Json): number {
  if (!isNumeric(value)) throw mismatch('a whole number', value);
  if (!Number.isInteger(asNumber(value))) throw new Fault(`expected a whole number, not ${show(value)}`);
  return Number(value);
}

export function asBigInt(value: Json): bigint {
  return toBigInt(isWhole(value) ? value : asInteger(value));
}

export function asString(value: Json): string {
  if (typeof value !== 'string') throw mismatch('text', value);
  return value;
}

export function asMapping(value: Json): JsonObject {
  if (!isJsonObject(value)) throw mismatch('a mapping', value);
  return value;
}

/** JSON has only text keys, so `{200: 'ok'}[200]` writes and reads the key `'200'`. */
export function asKey(value: Json): string {
  if (isContainer(value)) throw new Fault(`${describeType(value)} cannot be a key`);
  if (typeof value === 'string') spendOnText(value.length);
  return String(value);
}

/** Refuses NaN and the infinities, which JSON cannot hold. */
export function finite(value: number): number {
  if (Number.isFinite(value)) return value + 0;
  throw new Fault(Number.isNaN(value) ? 'the result is not a real number' : 'the result is too large for a number');
}
