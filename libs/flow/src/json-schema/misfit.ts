import { formatPath } from '#libs/expression';
import type { JsonPath } from '#libs/json';

/** A misfit is one way in which a value does not fit a schema. Its message quotes keys, but no value. */
export interface Misfit {
  path: JsonPath;
  message: string;
}

/** A long list may have a misfit in every item, so only the first few are described. */
export const MISFITS_MAX = 10;

/** Writes a misfit as a clause, such as `params.lines[2].sku is required`. */
export function describeMisfit(root: string, { path, message }: Misfit): string {
  return `${formatPath([root, ...path])} ${message}`;
}
