import { StoreError } from './event-store.js';

/** Whether `position` is `target` or later. In every store a position is a whole number, and '' comes before all. */
export function hasReached(position: string, target: string): boolean {
  return BigInt(position) >= BigInt(target);
}

/** Gives the number of a position that a caller brought. */
export function parsePosition(position: string, place: string): bigint {
  if (/^\d*$/.test(position) && BigInt(position) < 2n ** 63n) return BigInt(position);
  throw new StoreError(`"${position}" is not a position in the store at ${place}.`, false);
}
