import type { JsonPath } from '#libs/json';

/** The beginning of a text, in at most so many UTF-16 units, and never ending in half a character. */
export function beginningOf(text: string, lengthMax: number): string {
  return text.slice(0, lengthMax).replace(/[\ud800-\udbff]$/, '');
}

/** The text, or if it is longer than this, its beginning and an ellipsis. */
export function clip(text: string, lengthMax: number): string {
  return text.length <= lengthMax ? text : `${beginningOf(text, lengthMax)}…`;
}

/** As in `result.items[2].name`. */
export function formatPath(path: JsonPath): string {
  return path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index === 0 ? key : `.${key}`)).join('');
}
