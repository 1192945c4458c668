import type { Outline, OutlineNode } from '#libs/flow';
import { identityText } from '#libs/json';

/**
 * Gives each node of a draft the id that it had in an earlier version, if it was there. An id alone does not tell: a node
 * may have been renamed, and in a nested flow the ids that nobody wrote shift when an entry is put before them.
 */
export function formerNames(draft: Outline, earlier: Outline): Map<string, string> {
  const names = new Map<string, string>();
  const free = new Set(earlier.nodes);
  function pairBy(isSame: (node: OutlineNode, old: OutlineNode) => boolean): void {
    for (const node of draft.nodes) {
      if (names.has(node.id)) continue;
      const old = earlier.nodes.find((one) => free.has(one) && one.type === node.type && isSame(node, one));
      if (!old) continue;
      names.set(node.id, old.id);
      free.delete(old);
    }
  }
  const contents = new Map(
    [...draft.nodes, ...earlier.nodes].map((node) => {
      const { id, position, ...fields } = node.written;
      return [node, identityText(fields)];
    }),
  );
  const readsAlike = (node: OutlineNode, old: OutlineNode): boolean => contents.get(node) === contents.get(old);
  const sharesEdge = ({ id }: OutlineNode, old: OutlineNode): boolean =>
    draft.edges.some(({ from, outcome, to }) => {
      const [start, end] = from === id ? [old.id, names.get(to)] : to === id ? [names.get(from), old.id] : [];
      return earlier.edges.some((edge) => edge.from === start && edge.outcome === outcome && edge.to === end);
    });
  const isOnlyOneLeft = ({ type }: OutlineNode): boolean =>
    draft.nodes.filter((node) => node.type === type && !names.has(node.id)).length === 1 &&
    [...free].filter((old) => old.type === type).length === 1;

  pairBy((node, old) => node.id === old.id && readsAlike(node, old));
  if (draft.kind === 'nested') pairBy(readsAlike);
  pairBy((node, old) => node.id === old.id);
  pairBy(readsAlike);
  for (let known = -1; known < names.size;) {
    known = names.size;
    pairBy(sharesEdge);
    pairBy(isOnlyOneLeft);
  }
  return names;
}

/** Pairs the keys that only a draft's mapping has with those that only the earlier one has at the same positions. */
export function formerKeys(draft: object | null, earlier: object | null): [key: string, old: string][] {
  const [keys, olds] = [Object.keys(draft ?? {}), Object.keys(earlier ?? {})];
  return keys.flatMap((key, index): [string, string][] => {
    const old = olds[index];
    return old === undefined || olds.includes(key) || keys.includes(old) ? [] : [[key, old]];
  });
}
