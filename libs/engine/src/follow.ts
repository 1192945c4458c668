import { getKey, isJsonObject, type Json } from '#libs/json';

/** Gives the part of a value at a path, in which digits also index a list. */
export function follow(value: Json | undefined, path: readonly string[]): Json | undefined {
  for (const key of path) {
    if (Array.isArray(value)) value = /^\d+$/.test(key) ? value[Number(key)] : undefined;
    else value = isJsonObject(value) ? getKey(value, key) : undefined;
  }
  return value;
}
