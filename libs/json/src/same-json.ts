import { BigInteger } from './big-integer.js';

/**
 * Large containers that were found equal are remembered, so that a value which every iteration uses is compared once.
 */
const twins = new WeakMap<object, object>();
const REMEMBER_FROM = 32;
/** This counts all entries ever compared. Its rise during one comparison is the work that the comparison took. */
let compared = 0;

/**
 * Tells whether two values are the same once stored: key order does not count, and an undefined key is no key. A big
 * integer is the same as its digits, which is how it comes back from a handler or a client, and how format 1 holds it.
 */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (a instanceof BigInteger) return a.equals(b);
  if (b instanceof BigInteger) return b.equals(a);
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false;
  if (twins.get(a) === b) return true;

  const before = compared++;
  const same = Array.isArray(a)
    ? Array.isArray(b) && a.length === b.length && a.every((item, index) => sameJson(item, b[index]))
    : !Array.isArray(b) && sameEntries(a as Record<string, unknown>, b as Record<string, unknown>);
  if (Array.isArray(a)) compared += a.length;
  if (same && compared - before >= REMEMBER_FROM) twins.set(a, b);
  return same;
}

function sameEntries(a: Record<string, unknown>, b: Record<string, unknown>): boolean {
  let unmatched = 0;
  for (const key in b) if (b[key] !== undefined) unmatched += 1;
  compared += unmatched;
  for (const key in a) {
    if (a[key] === undefined) continue;
    if (!Object.hasOwn(b, key) || !sameJson(a[key], b[key])) return false;
    unmatched -= 1;
  }
  return unmatched === 0;
}
