import { formatPath, templatesIn } from '#libs/expression';
import { getKey, isContainer, type Json, type JsonObject, type JsonPath } from '#libs/json';

/** A misfit is one way in which a value does not fit a schema. Its message quotes keys, but no value. */
export interface Misfit {
  path: JsonPath;
  message: string;
  /**
   * `keys`: the misfit follows from which keys a mapping has. `value`: it follows from the value at the path. Without
   * this, other parts of the whole value may have decided which rule applies.
   */
  dependsOn?: 'keys' | 'value';
}

/** A long list may have a misfit in every item, so only the first few are described. */
export const MISFITS_MAX = 10;

/** Writes a misfit as a clause, such as `params.lines[2].sku is required`. */
export function describeMisfit(root: string, { path, message }: Misfit): string {
  return `${formatPath([root, ...path])} ${message}`;
}

/** Keeps the misfits of a value as a flow writes it that will remain whatever its templates give. */
export function knownMisfits(misfits: Misfit[], written: Json): Misfit[] {
  if (misfits.length === 0 || templatesIn(written).length === 0) return misfits;
  return misfits.filter(({ path, dependsOn }) => {
    if (dependsOn !== 'value') return dependsOn === 'keys';
    let part: Json | undefined = written;
    for (const key of path) part = isContainer(part) ? getKey(part as JsonObject, String(key)) : undefined;
    return part !== undefined && templatesIn(part).length === 0;
  });
}
