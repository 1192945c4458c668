import { BigInteger, isJsonObject, type Json } from '#libs/json';
import { Fault } from '../error.js';
import { LazyMapping } from '../types.js';
import { compareText } from './code-points.js';
import { spendOnText, spend } from './evaluation.js';
import { compareBig, digitsIn } from './integers.js';
import { findText } from './search.js';
import type { Value } from './value.js';
import { asKey, asString, describeType, isNumeric, keysOf, mismatch, toJson } from './conversions.js';

/** Sorting a million items takes twenty million comparisons, and has to fit the limit. */
export const COMPARISON_COST = 1 / 8;

/** Implements Python's `==`, which is deep and has `true` equal to 1. A big integer also equals its digits as text. */
export function equals(a: Json, b: Json): boolean {
  if (typeof a === 'string') {
    if (typeof b === 'string' && a.length === b.length) spendOnText(a.length);
    return a === b || (b instanceof BigInteger && equalsBig(b, a));
  }
  if (a === b) return true;
  if (a instanceof BigInteger) return equalsBig(a, b);
  if (b instanceof BigInteger) return equalsBig(b, a);
  if (isNumeric(a)) return isNumeric(b) && Number(a) === Number(b);
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && firstDifference(a, b) === a.length;
  }
  if (a === null || !isJsonObject(b)) return false;
  const keys = keysOf(a);
  return keys.length === keysOf(b).length && keys.every((key) => Object.hasOwn(b, key) && equals(a[key]!, b[key]!));
}

function equalsBig(big: BigInteger, other: Json): boolean {
  spendOnText(big.digits.length);
  return big.equals(other);
}

function firstDifference(a: Json[], b: Json[]): number {
  let index = 0;
  for (; index < a.length && index < b.length; index++) {
    spend(COMPARISON_COST);
    if (!equals(a[index]!, b[index]!)) break;
  }
  return index;
}

/**
 * Orders values as Python does, and gives a negative number if `a` comes first. Numbers, texts and lists compare only
 * with their own type, except that a big integer also compares with digits as text.
 */
export function compare(a: Json, b: Json): number {
  if (typeof a === 'number' && typeof b === 'number') return a - b;
  if (typeof a === 'string' && typeof b === 'string') return compareText(a, b);
  const order = a instanceof BigInteger ? compareBig(a, b) : b instanceof BigInteger ? compareBig(b, a) : undefined;
  if (order !== undefined) return a instanceof BigInteger ? order : -order;
  if (isNumeric(a) && isNumeric(b)) return Number(a) - Number(b);
  if (!Array.isArray(a) || !Array.isArray(b)) {
    throw new Fault(`cannot compare ${describeType(a)} with ${describeType(b)}`);
  }
  const index = firstDifference(a, b);
  return index < a.length && index < b.length ? compare(a[index]!, b[index]!) : a.length - b.length;
}

/**
 * Prepares values for sorting. If one is a big integer, texts of digits become numbers. Otherwise two such texts would
 * be ordered as text, and the order would be inconsistent.
 */
export function alignDigits(values: Json[]): Json[] {
  if (!values.some((value) => value instanceof BigInteger)) return values;
  return values.map((value) => BigInteger.parse(digitsIn(value) ?? '') ?? value);
}

export function contains(container: Value, item: Json): boolean {
  if (container instanceof LazyMapping) return container.get(asKey(item)) !== undefined;
  const whole = toJson(container);
  if (Array.isArray(whole)) return indexOf(whole, item) !== -1;
  if (isJsonObject(whole)) return Object.hasOwn(whole, asKey(item));
  if (typeof whole !== 'string') throw mismatch('a list, a mapping or text to look in', whole);
  return findText(whole, asString(item)) !== -1;
}

export function indexOf(list: Json[], item: Json): number {
  const index = list.findIndex((candidate) => equals(candidate, item));
  spend(index === -1 ? list.length : index + 1);
  return index;
}

export const COMPARISONS = {
  '==': (a: Value, b: Value) => equals(toJson(a), toJson(b)),
  '!=': (a: Value, b: Value) => !equals(toJson(a), toJson(b)),
  '<': (a: Value, b: Value) => compare(toJson(a), toJson(b)) < 0,
  '<=': (a: Value, b: Value) => compare(toJson(a), toJson(b)) <= 0,
  '>': (a: Value, b: Value) => compare(toJson(a), toJson(b)) > 0,
  '>=': (a: Value, b: Value) => compare(toJson(a), toJson(b)) >= 0,
  in: (a: Value, b: Value) => contains(b, toJson(a)),
  'not in': (a: Value, b: Value) => !contains(b, toJson(a)),
};
