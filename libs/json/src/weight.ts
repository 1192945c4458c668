import { BigInteger } from './big-integer.js';
import type { Json } from './values.js';

/** Each value weighs this much besides its characters. */
export const VALUE_WEIGHT = 8;

/**
 * The weight of a value is 8 for each value in it, itself included, plus the characters of its strings, keys and big
 * integers. A part that is shared counts each time, so a value can weigh far more than the memory that it takes.
 * The count stops once it has passed `weightMax`.
 */
export function weightOf(value: Json, weightMax: number): number {
  let weight = VALUE_WEIGHT;
  if (typeof value === 'string') return weight + value.length;
  if (typeof value !== 'object' || value === null) return weight;
  if (value instanceof BigInteger) return weight + value.digits.length;
  if (Array.isArray(value)) {
    for (const item of value) if ((weight += weightOf(item, weightMax - weight)) > weightMax) break;
  } else {
    for (const key in value) if ((weight += key.length + weightOf(value[key]!, weightMax - weight)) > weightMax) break;
  }
  return weight;
}
