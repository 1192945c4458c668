export type Json = null | boolean | number | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

/** How deeply a value may nest. Everything that walks a value recurses, so this keeps the stack safe. */
export const DEPTH_MAX = 256;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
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

/** A copy that shares nothing but strings. */
export function cloneJson<T extends Json>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(cloneJson) as T;
  const copy: JsonObject = {};
  for (const key of Object.keys(value)) setKey(copy, key, cloneJson(value[key]!));
  return copy as T;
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
