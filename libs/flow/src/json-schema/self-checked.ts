import type { JsonObject } from '#libs/json';

/**
 * A schema that was made from a library's own schema names that library under this key. The library does the checking,
 * beside the handler. It may coerce values or apply rules that JSON Schema cannot state, so the copy only describes.
 */
export const CHECKED_BY = 'x-checked-by';

export function isSelfChecked(schema: JsonObject): boolean {
  return Object.hasOwn(schema, CHECKED_BY);
}
