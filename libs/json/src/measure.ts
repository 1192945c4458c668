import { BigInteger } from './big-integer.js';
import { DEPTH_MAX } from './limits.js';
import type { Json } from './values.js';

/** Below this size, walking a value again is cheaper than remembering it. */
const REMEMBER_FROM = 512;

const UTF8 = new TextEncoder();
/** Text is encoded into this buffer only to count its bytes. */
const SCRATCH = new Uint8Array(64 * 1024);

const remembered = new WeakMap<object, { size: number; depth: number; largestPart: number }>();

/**
 * A variable may still change these containers in place. The engine measures every value that it keeps, and measuring
 * removes a container from this set, so the variable copies it before its next write.
 */
export const growing = new WeakSet<object>();

/** `walk` leaves the depth of its last value here. */
let depth = 0;
/** `walk` counts here the big integers that it meets, and the remembered values that hold one. */
let bigIntegers = 0;

/** Estimates a value's length as JSON, in constant time for a large value seen before. Too deep a value is infinite. */
export function measure(value: Json): number {
  const size = walk(value, 0);
  return depth > DEPTH_MAX ? Infinity : size;
}

/** Gives the size of a large container that has been measured, unless it holds a big integer or a part over `partMax`. */
export function sizeIfFlat(value: object, partMax: number): number | undefined {
  const known = remembered.get(value);
  return known && known.largestPart <= partMax ? known.size : undefined;
}

function walk(value: Json, level: number): number {
  depth = 0;
  if (typeof value === 'string') return value.length + 2;
  if (typeof value !== 'object' || value === null) return 4;
  if (value instanceof BigInteger) {
    bigIntegers += 1;
    return value.digits.length + 2;
  }
  if (level > DEPTH_MAX) return Infinity;
  const known = remembered.get(value);
  if (known) {
    depth = known.depth;
    if (known.largestPart === Infinity) bigIntegers += 1;
    return known.size;
  }

  growing.delete(value);
  let size = 2;
  let deepest = 0;
  let largestPart = 0;
  const bigBefore = bigIntegers;
  if (Array.isArray(value)) {
    for (const item of value) {
      const part = walk(item, level + 1);
      size += part + 1;
      if (part > largestPart) largestPart = part;
      if (depth > deepest) deepest = depth;
    }
  } else {
    for (const key in value) {
      const part = walk(value[key]!, level + 1);
      size += part + key.length + 4;
      if (part > largestPart) largestPart = part;
      if (depth > deepest) deepest = depth;
    }
  }
  depth = deepest + 1;
  if (bigIntegers > bigBefore) largestPart = Infinity;
  if (size >= REMEMBER_FROM && size < Infinity) remembered.set(value, { size, depth, largestPart });
  return size;
}

/** Gives the exact size of a value as compact JSON in UTF-8. */
export function jsonBytes(value: Json): number {
  let bytes = 0;
  for (let rest = JSON.stringify(value); rest !== '';) {
    const { read, written } = UTF8.encodeInto(rest, SCRATCH);
    bytes += written;
    rest = rest.slice(read);
  }
  return bytes;
}

export function codePoints(text: string): number {
  return text.length - (text.match(/[\uD800-\uDBFF][\uDC00-\uDFFF]/g)?.length ?? 0);
}
