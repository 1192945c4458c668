import { BigInteger } from './big-integer.js';
import { DEPTH_MAX } from './limits.js';
import type { Json } from './values.js';

/** Below this size, walking a value again is cheaper than remembering it. */
const REMEMBER_FROM = 512;

const UTF8 = new TextEncoder();
/** Text is encoded into this buffer only to count its bytes. */
const SCRATCH = new Uint8Array(64 * 1024);

const remembered = new WeakMap<object, { size: number; depth: number }>();

/**
 * A variable may still change these containers in place. The engine measures every value that it keeps, and measuring
 * removes a container from this set, so the variable copies it before its next write.
 */
export const growing = new WeakSet<object>();

/** `walk` leaves the depth of its last value here. */
let depth = 0;

/** Estimates a value's length as JSON, in constant time for a large value seen before. Too deep a value is infinite. */
export function measure(value: Json): number {
  const size = walk(value, 0);
  return depth > DEPTH_MAX ? Infinity : size;
}

function walk(value: Json, level: number): number {
  depth = 0;
  if (typeof value === 'string') return value.length + 2;
  if (typeof value !== 'object' || value === null) return 4;
  if (value instanceof BigInteger) return value.digits.length + 2;
  if (level > DEPTH_MAX) return Infinity;
  const known = remembered.get(value);
  if (known) {
    depth = known.depth;
    return known.size;
  }

  growing.delete(value);
  let size = 2;
  let deepest = 0;
  if (Array.isArray(value)) {
    for (const item of value) {
      size += walk(item, level + 1) + 1;
      if (depth > deepest) deepest = depth;
    }
  } else {
    for (const key in value) {
      size += walk(value[key]!, level + 1) + key.length + 4;
      if (depth > deepest) deepest = depth;
    }
  }
  depth = deepest + 1;
  if (size >= REMEMBER_FROM && size < Infinity) remembered.set(value, { size, depth });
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
