import { BODY_OUTCOMES, SKIPPED, type Outline, type OutlineNode } from '#libs/flow';
import { getKey, isJsonObject, type JsonPath } from '#libs/json';
import type { Destination } from '../text/node-edits.js';

export type EntryNode = OutlineNode & Required<Pick<OutlineNode, 'entry'>>;

/** A place is the path that an entry gets when it is put there. Its list may not exist yet. */
export type Place = JsonPath;

export const FIRST_PLACE: Place = ['do', 0];

/** Gives the nodes that stand for entries. Those of one list come in that list's order. */
export function entriesOf({ nodes }: Outline): EntryNode[] {
  return nodes.filter((node): node is EntryNode => node.entry !== undefined);
}

export function entryOf(outline: Outline, id: string | null | undefined): EntryNode | undefined {
  return entriesOf(outline).find((node) => node.id === id);
}

export function startsWith(path: JsonPath, prefix: JsonPath): boolean {
  return prefix.every((key, index) => path[index] === key);
}

/** Gives the innermost entry that holds what is at a path. */
export function holderOf(outline: Outline, path: JsonPath): EntryNode | undefined {
  const holders = entriesOf(outline).filter((node) => startsWith(path, node.path));
  return holders.sort((a, b) => b.path.length - a.path.length)[0];
}

/** Gives the entries of these ids, without those that another of them holds. */
export function outermost(outline: Outline, ids: readonly string[]): EntryNode[] {
  const chosen = entriesOf(outline).filter(({ id }) => ids.includes(id));
  return chosen.filter((node) => !chosen.some((other) => other !== node && startsWith(node.path, other.path)));
}

export function placeAfter({ path }: EntryNode, distance = 1): Place {
  return [...path.slice(0, -1), (path.at(-1) as number) + distance];
}

/** Gives the last place in a list that a run can reach. */
export function lastPlace(outline: Outline, list: JsonPath): Place {
  const last = entriesOf(outline).findLast(({ path }) => path.length === list.length + 1 && startsWith(path, list));
  return last ? placeBeside(last) : [...list, 0];
}

/** Gives the place after an entry, or the one before it if nothing can follow it. */
export function placeBeside(node: EntryNode): Place {
  return node.outcomes.length === 0 ? node.path : placeAfter(node);
}

/** Gives the first of an entry's own lists that is still empty. */
export function emptyPlace({ path, entry: { kind, written } }: EntryNode): Place | undefined {
  const arms = Array.isArray(written[kind]) ? written[kind] : [];
  const lists: [JsonPath, unknown][] = [
    [['do'], written.do],
    [['then'], written.then],
    ...(kind === 'fork' ? arms.map((arm, index): [JsonPath, unknown] => [[kind, index], arm]) : []),
    ...(kind === 'branch'
      ? arms.map((arm, index): [JsonPath, unknown] => [[kind, index, 'then'], isJsonObject(arm) && arm.then])
      : []),
  ];
  const [list] = lists.find(([, entries]) => Array.isArray(entries) && entries.length === 0) ?? [];
  return list && [...path, ...list, 0];
}

/** Gives the place of an entry that is put behind an outcome, or on an edge. */
export function placeOn(outline: Outline, { from, outcome, to }: NonNullable<Destination['after']>): Place {
  const [source, target] = [entryOf(outline, from), entryOf(outline, to)];
  // A fork is drawn as its join alone, so the edges into its branches start at whatever comes before it.
  if (target && !(source && startsWith(source.path, target.path))) {
    const branch = target.entry.kind === 'fork' && emptyPlace(target);
    if (branch) return branch;
    if (target.path.at(-3) === 'fork' && target.path.at(-1) === 0) return target.path;
  }
  return source ? placeBehind(outline, source, outcome) : FIRST_PLACE;
}

function placeBehind(outline: Outline, node: EntryNode, outcome: string): Place {
  const { type, path, outcomes, written, entry } = node;
  const lane = [...path, 'on', outcome, 0];
  if (isJsonObject(entry.written.on) && getKey(entry.written.on, outcome) !== undefined) return lane;
  if (outcome === SKIPPED) return placeAfter(node);
  if (outcome === BODY_OUTCOMES[type!]) return [...path, 'do', 0];
  if (entry.kind === 'break_if') return placeAfter((outcome === 'case:break' && entryOf(outline, node.owner)) || node);
  if (type !== 'branch') {
    return outcome === outcomes.find((own) => own !== BODY_OUTCOMES[type!]) ? placeAfter(node) : lane;
  }
  if (outcome === 'else') return [...path, 'else', 0];
  const index = (written.cases as { id: string }[]).findIndex(({ id }) => `case:${id}` === outcome);
  if (index < 0) return lane;
  return entry.kind === 'if' ? [...path, 'then', 0] : [...path, 'branch', index, 'then', 0];
}

/** Gives the place one entry earlier or later. At the end of its list, an entry leaves the entry that holds it. */
export function placeNear(outline: Outline, node: EntryNode, direction: -1 | 1): Place | undefined {
  const neighbour = placeAfter(node, direction);
  const beside = holderOf(outline, neighbour);
  return beside && (direction < 0 ? beside.path : placeAfter(beside));
}

export function describePlace(outline: Outline, place: Place): string {
  const index = place.at(-1) as number;
  const [before, holder] = [holderOf(outline, place.with(-1, index - 1)), holderOf(outline, place.slice(0, -1))];
  const inside = holder ? `in ${holder.id}` : 'in the flow';
  return index > 0 && before ? `After ${before.id}, ${inside}` : `First ${inside}`;
}
