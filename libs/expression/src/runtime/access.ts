import { BigInteger, getKey, isContainer, isJsonObject, type Json } from '#libs/json';
import { Fault, type Span } from '../error.js';
import { LazyMapping } from '../types.js';
import { charactersOf, joinPoints, pointsOf } from './code-points.js';
import { reserveItems, spend } from './evaluation.js';
import { SparseList, Undefined, type Value } from './value.js';
import { asInteger, asKey, explainAbsence, isNumeric, keysOf, mismatch, toJson } from './conversions.js';

/** This set holds the pairs that `groupby` made, whose two items can also be read by name. */
export const GROUPS = new WeakSet<Json[]>();
const GROUP_FIELDS = ['grouper', 'list'];

/** Evaluates `subject[key]`. `span` is the path as written. */
export function member(subject: Value, key: Json, span: Span): Value {
  const value = lookUp(subject, key);
  return value === undefined ? absent(subject, key, span) : value;
}

export function absent(subject: Value, key: Json, span: Span): Undefined {
  if (!(subject instanceof Undefined)) return new Undefined(span, () => explainAbsence(subject, key));
  return new Undefined(span, subject.explain);
}

export function lookUp(subject: Value, key: Json): Value | undefined {
  if (typeof subject === 'string') return itemAt(pointsOf(subject), key);
  if (typeof subject !== 'object' || subject === null || subject instanceof BigInteger) return undefined;
  if (Array.isArray(subject)) {
    return typeof key === 'string' && GROUPS.has(subject) ? subject[GROUP_FIELDS.indexOf(key)] : itemAt(subject, key);
  }
  if (isContainer(key)) return undefined;
  if (subject instanceof LazyMapping) return subject.get(asKey(key));
  if (subject instanceof SparseList) return itemAt(subject.items, key);
  return subject instanceof Undefined ? undefined : getKey(subject, asKey(key));
}

function itemAt<T>(items: { at(index: number): T | undefined }, key: Json): T | undefined {
  return isNumeric(key) && Number.isInteger(Number(key)) ? items.at(Number(key)) : undefined;
}

/** Evaluates `subject[start:stop:step]`. A bound that was left out is null. */
export function slice(subject: Json, start: Json, stop: Json, step: Json): Json {
  if (typeof subject !== 'string' && !Array.isArray(subject)) throw mismatch('a list or text to slice', subject);
  const items = typeof subject === 'string' ? pointsOf(subject) : subject;
  const stride = step === null ? 1 : asInteger(step);
  if (stride === 0) throw new Fault("a slice's step cannot be 0");
  const [low, high] = stride > 0 ? [0, items.length] : [-1, items.length - 1];
  const clamp = (bound: Json, fallback: number): number => {
    if (bound === null) return fallback;
    const index = asInteger(bound);
    return Math.min(high, Math.max(low, index < 0 ? index + items.length : index));
  };
  const from = clamp(start, stride > 0 ? low : high);
  const count = Math.max(0, Math.ceil((clamp(stop, stride > 0 ? high : low) - from) / stride));
  if (typeof items === 'string' && stride === 1) return items.slice(from, from + count);
  spend(count);
  reserveItems(count);
  const picked: Json[] = [];
  for (let index = 0; index < count; index++) picked.push(items[from + index * stride]!);
  return typeof subject === 'string' ? joinPoints(picked as string[]) : picked;
}

/** Gives a list's items, a mapping's keys or a text's characters. */
export function itemsOf(value: Json): Json[] {
  if (Array.isArray(value)) return value;
  if (typeof value === 'string') return charactersOf(value);
  if (!isJsonObject(value)) throw mismatch('a list, a mapping or text', value);
  const keys = keysOf(value);
  reserveItems(keys.length);
  return keys;
}

/** Works like `itemsOf`, but allows undefined items. */
export function sparseItemsOf(value: Value): (Json | Undefined)[] {
  return value instanceof SparseList ? value.items : itemsOf(toJson(value));
}

/** Works like `itemsOf`, and counts one pass over the items. */
export function iterate(value: Json): Json[] {
  const items = itemsOf(value);
  spend(items.length);
  return items;
}
