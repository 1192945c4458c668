import type { Hop } from '../graph/read-edges.js';
import { OTHER_OUTCOMES } from '../plan.js';
import { THEN } from './sequence.js';

/** In a drawing, an entry takes this outcome when its `if` does not hold. */
export const SKIPPED = 'if false';

/** An added node has its type, and the id of the entry that it was added for. */
export type AddedNodes = ReadonlyMap<string, { type: string | undefined; entry: string }>;

export function addedNodesOf(nodes: Iterable<{ id: string; type?: string; added_for?: string }>): AddedNodes {
  return new Map(
    [...nodes].flatMap(({ id, type, added_for: entry }) => (entry === undefined ? [] : [[id, { type, entry }]])),
  );
}

/**
 * Gives the edges to draw for a nested flow, which pass over the start, guards and forks that the compiler added. An edge
 * to a `loop_end` stays, for the drawing to show as the end of an iteration.
 */
export function shownHops<H extends Hop>(hops: readonly H[], added: AddedNodes): H[] {
  if (added.size === 0) return [...hops];
  const onward = new Map<string, string[]>();
  for (const { from, outcome, to } of hops) {
    if (outcome !== 'success' && outcome !== THEN) continue;
    if (onward.get(from)?.push(to) === undefined) onward.set(from, [to]);
  }
  const targetsOf = (id: string): string[] => (added.has(id) ? (onward.get(id)?.flatMap(targetsOf) ?? [id]) : [id]);

  return hops.flatMap((hop) => {
    const { from, outcome, to } = hop;
    const source = added.get(from);
    const repeatsSuccess = outcome === OTHER_OUTCOMES && onward.get(from)?.includes(to);
    if (repeatsSuccess || (source && outcome !== 'else')) return [];
    const start = source ? { from: source.entry, outcome: SKIPPED } : {};
    return targetsOf(to).map((target) => ({ ...hop, ...start, to: target }));
  });
}
