import { BigInteger, DEPTH_MAX, setKey, TOO_MANY_DIGITS, type Json, type JsonObject, type JsonPath } from '#libs/json';
import { quote } from '../diagnostic.js';
import { MIB, VALUE_WEIGHT, WEIGHT_MAX } from './limits.js';

class NotJson extends Error {}

/** A copy of a caller's value that is JSON and shares nothing with it. Keys that hold undefined are left out. */
export function copyJson(given: unknown): { value: Json } | { problem: string } {
  const path: JsonPath = [];
  let weight = 0;

  const subject = (): string => (path.length === 0 ? 'The value' : quote(path.join('.')));

  function refuse(what: string): never {
    throw new NotJson(
      `${subject()} is ${what}, which JSON cannot hold. Use text, numbers, booleans, lists and mappings.`,
    );
  }

  function copyAt(key: string | number, value: unknown): Json {
    if (path.push(key) > DEPTH_MAX) {
      throw new NotJson(`The value holds itself, or is nested more than ${DEPTH_MAX} deep. Flatten it.`);
    }
    if (typeof key === 'string') weight += key.length;
    const copied = copy(value);
    path.pop();
    return copied;
  }

  function integer(value: bigint): Json {
    try {
      return weighed(BigInteger.of(value));
    } catch {
      throw new NotJson(`${subject()} is too large: ${TOO_MANY_DIGITS}.`);
    }
  }

  function weighed(value: number | BigInteger): Json {
    weight += String(value).length;
    return value;
  }

  function copy(value: unknown): Json {
    weight += VALUE_WEIGHT + (typeof value === 'string' ? value.length : 0);
    if (weight > WEIGHT_MAX) throw new NotJson(`The value is over ${WEIGHT_MAX / MIB} MiB. Split it.`);
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    // Adding 0 turns -0 into the 0 that it would be after storage.
    if (typeof value === 'number') return Number.isFinite(value) ? value + 0 : refuse(String(value));
    if (typeof value === 'bigint') return integer(value);
    if (Array.isArray(value)) return Array.from(value, (item, index) => copyAt(index, item));
    if (value instanceof BigInteger) return weighed(value);
    const kind = Object.prototype.toString.call(value).slice('[object '.length, -1);
    if (kind !== 'Object') refuse(value === undefined ? 'undefined' : `a ${kind}`);
    const object: JsonObject = {};
    for (const key of Object.keys(value as object)) {
      const item = (value as Record<string, unknown>)[key];
      if (item !== undefined) setKey(object, key, copyAt(key, item));
    }
    return object;
  }

  try {
    return { value: copy(given) };
  } catch (error) {
    if (error instanceof NotJson) return { problem: error.message };
    throw error;
  }
}
