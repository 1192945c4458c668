import { canonical } from '#libs/expression';
import { outlineFlow } from '#libs/flow';
import { cloneJson, isJsonObject, type Json, type JsonObject, type JsonPath } from '#libs/json';
import { groupBy } from '../../group-by.js';
import { entriesOf, type EntryNode } from './places.js';

/** A flat flow has a key for each entry and each list, which is the same in every edit of one base. */
export interface Flat {
  entries: Map<string, FlatEntry>;
  lists: Map<string, { owner?: string; items: string[] }>;
}

export interface FlatEntry {
  node: EntryNode;
  /** Here the key of each of the entry's lists stands in for that list. */
  fields: JsonObject;
  /** The entry is in the list of this key. */
  list: string;
}

export const ROOT_LIST = 'do';

/** Gives a copy of an entry with each of its lists replaced. `slot` is the list's path in the entry. */
export function mapLists(entry: JsonObject, replace: (list: Json, slot: JsonPath) => Json): JsonObject {
  const copy = cloneJson(entry);
  const { on, fork, branch } = copy;
  for (const key of ['do', 'then', 'else']) if (key in copy) copy[key] = replace(copy[key]!, [key]);
  if (isJsonObject(on))
    copy.on = Object.fromEntries(Object.entries(on).map(([key, lane]) => [key, replace(lane, ['on', key])]));
  if (Array.isArray(fork)) copy.fork = fork.map((arm, index) => replace(arm, ['fork', index]));
  for (const [index, arm] of (Array.isArray(branch) ? branch : []).entries())
    if (isJsonObject(arm) && 'then' in arm) arm.then = replace(arm.then, ['branch', index, 'then']);
  return copy;
}

/** Gives nothing if the flow has a list or an entry that cannot be read. `side` tells its new lists from another edit's. */
export function flatten(flow: JsonObject, base?: Flat, side = ''): Flat | undefined {
  const nodes = entriesOf(outlineFlow(flow));
  const keys = keysOf(nodes, base);
  const byPath = new Map(nodes.map((node) => [JSON.stringify(node.path), node]));
  const flat: Flat = { entries: new Map(), lists: new Map() };
  let isWhole = true;

  function nodesIn(list: Json | undefined, path: JsonPath): EntryNode[] {
    const found = (Array.isArray(list) ? list : []).flatMap(
      (_, index) => byPath.get(JSON.stringify([...path, index])) ?? [],
    );
    isWhole &&= Array.isArray(list) && found.length === list.length;
    return found;
  }
  function addList(key: string, owner: string | undefined, members: EntryNode[]): string {
    flat.lists.set(key, { owner, items: members.map((node) => keys.get(node)!) });
    for (const node of members) flat.entries.set(keys.get(node)!, { node, list: key, fields: fieldsOf(node) });
    return key;
  }
  function fieldsOf(node: EntryNode): JsonObject {
    const owner = keys.get(node)!;
    const fields = mapLists(node.entry.written, (list, slot) => {
      const members = nodesIn(list, [...node.path, ...slot]);
      return addList(listKey(owner, slot, members), owner, members);
    });
    // A case without an id is known by its list.
    for (const arm of Array.isArray(fields.branch) ? fields.branch : [])
      if (isJsonObject(arm)) arm.name = arm.then ?? null;
    return fields;
  }
  /** The branches of a fork and the cases of a branch may have moved, so each is known by the entries that it had. */
  function listKey(owner: string, slot: JsonPath, members: EntryNode[]): string {
    const key = `${owner}/${slot.join('/')}`;
    if (typeof slot[1] !== 'number' || !base?.entries.has(owner)) return key;
    const former = members.flatMap((node) => base.entries.get(keys.get(node)!)?.list ?? []);
    const arms = former.filter((list) => list.startsWith(`${owner}/${slot[0]}/`) && !flat.lists.has(list));
    const isAsItWas = base.lists.get(key)?.items.length === 0 && !flat.lists.has(key);
    return arms.includes(key) ? key : (arms[0] ?? (isAsItWas ? key : `${key} ${side}`));
  }
  addList(ROOT_LIST, undefined, nodesIn(flow.do, ['do']));
  return isWhole ? flat : undefined;
}

/** An entry without an id is the base's entry that reads the same, or else the next one of its kind that is left. */
function keysOf(nodes: EntryNode[], base: Flat | undefined): Map<EntryNode, string> {
  const isNamed = ({ id, entry }: EntryNode): boolean => entry.written.id === id;
  const keys = new Map(nodes.filter((node) => !base || isNamed(node)).map((node) => [node, node.id]));
  const taken = new Set(keys.values());
  const left = new Set(
    [...(base?.entries.values() ?? [])].flatMap(({ node }) => (isNamed(node) || taken.has(node.id) ? [] : node)),
  );
  const marks = [
    ({ entry }: EntryNode): string => canonical(entry.written),
    ({ entry }: EntryNode): string => canonical(mapLists(entry.written, () => null)),
    ({ id }: EntryNode): string => id.replace(/_\d+$/, ''),
  ];
  for (const markOf of marks) {
    const candidates = groupBy([...left], markOf);
    for (const node of nodes.filter((one) => !keys.has(one))) {
      const match = candidates.get(markOf(node))?.shift();
      if (match && left.delete(match)) keys.set(node, match.id);
    }
  }
  for (const node of nodes) if (!keys.has(node)) keys.set(node, `${node.id} ${canonical(node.entry.written)}`);
  return keys;
}
