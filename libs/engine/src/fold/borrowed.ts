import { LazyMapping, type Reference, type Scope } from '#libs/expression';
import { isContainer, isJsonObject, keyCount, measure, sameJson, type Json } from '#libs/json';
import type { Params } from '../events.js';
import { follow } from '../follow.js';
import { RunScope } from '../scope.js';
import type { RunState } from '../state/run-state.js';
import { sizeOf } from '../state/sizes.js';
import type { Execution, Viewpoint } from '../state/tree.js';

/** A name that a template reads, and the keys after it. */
export type Read = Pick<Reference, 'root' | 'path' | 'picks'>;

/** The store keeps a larger value once and gives every reader the same object. A smaller one is read back as a copy. */
const COPIED_BYTES_MAX = 2048;

/**
 * The size of a value that templates gave, without the large parts that they only passed on from what the run holds.
 * A document that goes to a thousand calls is in memory once. Parts are matched by content and not by identity, so that
 * the count is the same when the run is decided, folded or replayed.
 * @param view Only what can be read from here counts as held.
 * @param renderedIn The keys that pick a part, such as `loop.index`, are read from here.
 */
export function ownSizeOf(
  state: RunState,
  view: Viewpoint,
  value: Json | undefined,
  reads: () => readonly Read[],
  renderedIn = view,
): number {
  const size = sizeOf(value);
  if (size <= COPIED_BYTES_MAX) return size;
  const scope = new RunScope(state, view);
  const keys = new RunScope(state, renderedIn);
  // A template that waits for a secret keeps the whole list, and any other keeps only the item that it picks.
  const held = reads().flatMap((read) => [valueAt(scope, read), ...(read.picks ? [pickedBy(scope, keys, read)] : [])]);
  if (state.pipeline) held.push(state.pipeline.payload);
  return size - borrowedBytes(value!, held);
}

/** The same for the value that one of an execution's templates gave. */
export function ownSizeOfRendered(state: RunState, { lane }: Execution, value: Json, template: Json): number {
  return ownSizeOf(state, lane.frame, value, () => state.program.value(template).references);
}

export function ownSizeOfParams(
  state: RunState,
  view: Viewpoint,
  { params, late }: Params,
  reads: () => readonly Read[],
  renderedIn = view,
): number {
  return ownSizeOf(state, view, params, reads, renderedIn) + ownSizeOf(state, view, late?.scope, reads, renderedIn);
}

function borrowedBytes(value: Json, held: (Json | undefined)[]): number {
  const size = sizeOf(value);
  if (size <= COPIED_BYTES_MAX || held.length === 0) return 0;
  if (held.some((other) => isSame(other, value))) return size;
  let bytes = 0;
  if (isContainer(value)) for (const part of Object.values(value)) bytes += borrowedBytes(part, held);
  return bytes;
}

function isSame(held: Json | undefined, value: Json): boolean {
  // Listing a large mapping's keys for each call that looks one up would take quadratic time.
  if (isJsonObject(held) && isJsonObject(value) && keyCount(held) !== keyCount(value)) return false;
  if (!sameJson(held, value)) return false;
  // The match is remembered, and measuring keeps a variable from changing its side in place.
  measure(held!);
  return true;
}

function valueAt(scope: Scope, { root, path }: Read): Json | undefined {
  let value = scope.get(root);
  let depth = 0;
  while (value instanceof LazyMapping) value = depth < path.length ? value.get(path[depth++]!) : undefined;
  return follow(value, path.slice(depth));
}

function pickedBy(scope: Scope, keys: Scope, read: Read): Json | undefined {
  let value = valueAt(scope, read);
  for (const pick of read.picks ?? []) {
    const key = typeof pick === 'object' ? pickedBy(keys, keys, pick) : pick;
    if (typeof key === 'number' && Array.isArray(value)) value = value.at(key);
    else value = typeof key === 'string' || typeof key === 'number' ? follow(value, [String(key)]) : undefined;
  }
  return value;
}
