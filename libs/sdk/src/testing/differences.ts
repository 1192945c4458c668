import { getKey, isJsonObject, sameJson, stringifyJson, type Json, type JsonPath } from '#libs/json';
import { clip, formatPath } from '#libs/expression';

const SHOWN_MAX = 300;

/** Where `got` departs from `expected`: mappings on the keys given, lists item by item, and null also for nothing. */
export function differencesOf(expected: Json, got: Json | undefined, path: JsonPath): string[] {
  if (isJsonObject(expected) && isJsonObject(got)) {
    return Object.entries(expected).flatMap(([key, part]) => differencesOf(part, getKey(got, key), [...path, key]));
  }
  if (Array.isArray(expected) && Array.isArray(got)) {
    if (expected.length === got.length) {
      return expected.flatMap((item, index) => differencesOf(item, got[index], [...path, index]));
    }
    const [wanted, came] = [expected, got].map((list) => `a list of ${list.length}, ${valueText(list)}`);
    return [`${formatPath(path)}: expected ${wanted}, got ${came}`];
  }
  if (sameJson(expected, got ?? null)) return [];
  return [
    `${formatPath(path)}: expected ${valueText(expected)}, got ${got === undefined ? 'nothing' : valueText(got)}`,
  ];
}

export function valueText(value: Json): string {
  return clip(stringifyJson(value), SHOWN_MAX);
}
