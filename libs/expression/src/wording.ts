import type { JsonPath } from '#libs/json';

/** Gives at most `lengthMax` UTF-16 units from the start of a text, without splitting a surrogate pair. */
export function beginningOf(text: string, lengthMax: number): string {
  return text.slice(0, lengthMax).replace(/[\ud800-\udbff]$/, '');
}

/** Cuts a text that is longer than `lengthMax`, and adds an ellipsis. */
export function clip(text: string, lengthMax: number): string {
  return text.length <= lengthMax ? text : `${beginningOf(text, lengthMax)}…`;
}

/** Writes a path such as `result.items[2].name`. */
export function formatPath(path: JsonPath): string {
  return path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index === 0 ? key : `.${key}`)).join('');
}
