import { BigInteger } from './big-integer.js';

interface Scalars {
  plain: null | boolean | number | string;
  /** @internal Left out of the published types, since the library's users are given text in its place. */
  big: BigInteger;
}

export type Json = Scalars[keyof Scalars] | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

export type JsonPath = (string | number)[];

export function isContainer(value: unknown): value is Json[] | JsonObject {
  return typeof value === 'object' && value !== null && !(value instanceof BigInteger);
}

export function isJsonObject(value: unknown): value is JsonObject {
  return isContainer(value) && !Array.isArray(value);
}

/** Reads a key without falling through to the prototype. */
export function getKey<T>(object: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Writes a key, even `__proto__`, which plain assignment would take as a change of prototype. */
export function setKey<T>(object: Record<string, T>, key: string, value: T): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Gives a copy that shares no list or mapping. */
export function cloneJson<T extends Json>(value: T): T {
  return copyWith(value, keep) as T;
}

/** Copies a value with each big integer as its digits. JavaScript handlers and the library's callers get this form. */
export function plainJson<T extends Json>(value: T): T {
  return copyWith(value, String) as T;
}

const keep = (big: BigInteger): Json => big;

/** Copies a value, and replaces each big integer with the result of `convert`. */
export function copyWith(value: Json, convert: (big: BigInteger) => unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const items: unknown[] = value.slice();
    for (let index = 0; index < value.length; index++) {
      if (typeof value[index] === 'object') items[index] = copyWith(value[index]!, convert);
    }
    return items;
  }
  if (value instanceof BigInteger) return convert(value);
  // A spread copies the whole shape at once, which is several times as fast as adding key after key.
  const copy: Record<string, unknown> = { ...value };
  for (const key in value) {
    const item = value[key];
    if (typeof item === 'object' && item !== null) setKey(copy, key, copyWith(item, convert));
  }
  return copy;
}

/** Counting keys means listing them, so the count of a large mapping is kept. */
const keyCounts = new WeakMap<JsonObject, number>();
const KEY_COUNT_KEPT_FROM = 64;

export function keyCount(mapping: JsonObject): number {
  return keyCounts.get(mapping) ?? noteKeyCount(mapping, Object.keys(mapping).length);
}

/** Whoever changes a mapping that an expression may have seen must say how many keys it now has. */
export function noteKeyCount(mapping: JsonObject, count: number): number {
  if (count >= KEY_COUNT_KEPT_FROM) keyCounts.set(mapping, count);
  else keyCounts.delete(mapping);
  return count;
}
