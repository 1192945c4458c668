import type { Node } from 'yaml';
import { keysOf, type Kind, type Outline } from '#libs/flow';
import type { Json, JsonObject, JsonPath } from '#libs/json';
import { outlineOfText } from '../text/outline-text.js';
import { commentsIn, putCommentsAbove } from '../text/yaml-comments.js';
import type { YamlEdit } from '../text/yaml-edit.js';
import { NEW_ENTRIES } from './new-entries.js';
import { entriesOf, placeAfter, startsWith, type EntryNode, type Place } from './places.js';

/**
 * Makes a change, and then writes the old id on each entry whose default id the change has shifted. Expressions and
 * tests would otherwise name another entry.
 */
export function keepingIds(yaml: YamlEdit, outline: Outline, change: (yaml: YamlEdit) => void): void {
  const unnamed = (of: Outline): EntryNode[] => entriesOf(of).filter(({ entry }) => !entry.written.id);
  const ids = new Map(unnamed(outline).map(({ id, path }) => [yaml.nodeAt(path), id]));
  ids.delete(undefined);
  change(yaml);
  while (ids.size > 0) {
    const shifted = unnamed(outlineOfText(yaml.text)).filter(
      ({ id, path }) => (ids.get(yaml.nodeAt(path)) ?? id) !== id,
    );
    if (shifted.length === 0) return;
    for (const { path } of shifted) {
      const node = yaml.nodeAt(path);
      yaml.set([...path, 'id'], ids.get(node), { index: 0 });
      ids.delete(node);
    }
  }
}

export function insertEntries(yaml: YamlEdit, place: Place, entries: (Json | Node)[]): void {
  const list = place.slice(0, -1);
  for (const entry of entries.toReversed()) yaml.insert(list, entry, place.at(-1) as number);
  yaml.spread(list);
}

/** Removes entries with all that they hold. None of them may hold another. */
export function removeEntries(yaml: YamlEdit, entries: EntryNode[]): void {
  takeEntries(yaml, entries, []);
}

export function moveEntries(yaml: YamlEdit, entries: EntryNode[], to: Place): void {
  if (entries.some(({ path }) => to.length > path.length && startsWith(to, path)))
    throw new Error('An entry cannot be moved into itself.');
  const { nodes, place } = takeEntries(yaml, entries, to);
  insertEntries(yaml, place, nodes);
}

/** Puts `wrapper`, a loop or a condition, in the place of some entries, and those entries in it. */
export function wrapEntries(yaml: YamlEdit, entries: EntryNode[], wrapper: JsonObject): void {
  const [first] = entries;
  if (!first || !entries.every(({ path }, index) => String(path) === String(placeAfter(first, index))))
    throw new Error('Select entries that follow one another in one list.');
  const { nodes } = takeEntries(yaml, entries, first.path);
  insertEntries(yaml, first.path, [wrapper]);
  insertEntries(yaml, [...first.path, 'do' in wrapper ? 'do' : 'then', 0], nodes);
}

/** Changes a loop or a wait to another kind, and removes the fields that the new kind does not take. */
export function changeKind(yaml: YamlEdit, { path, entry }: EntryNode, kind: Kind): void {
  for (const key of Object.keys(entry.written))
    if (key !== entry.kind && !keysOf(kind).has(key)) yaml.set([...path, key], undefined);
  yaml.renameKey([...path, entry.kind], kind);
  const keepsCondition = [entry.kind, kind].every((one) => one === 'while' || one === 'until');
  if (!keepsCondition) yaml.set([...path, kind], NEW_ENTRIES[kind].fields[kind]);
}

/** Takes entries out, and tells where `place` is once they are gone. A fork loses a branch that this empties. */
function takeEntries(yaml: YamlEdit, entries: EntryNode[], place: Place): { nodes: Node[]; place: Place } {
  function take(path: JsonPath): Node {
    const depth = path.length - 1;
    const index = place[depth] as number;
    if (startsWith(place, path.slice(0, -1)) && index > (path[depth] as number)) place = place.with(depth, index - 1);
    return yaml.take(path);
  }
  const lengthOf = (list: JsonPath): number => (yaml.get(list) as Json[]).length;
  // The last goes first, so that the paths of the others stay true.
  const nodes = entries.toReversed().map(({ path }) => {
    const node = take(path);
    const list = path.slice(0, -1);
    const isBranch = list.at(-2) === 'fork' && typeof list.at(-1) === 'number';
    if (isBranch && lengthOf(list) === 0 && lengthOf(list.slice(0, -1)) > 1 && !startsWith(place, list))
      putCommentsAbove(node, commentsIn(take(list)));
    return node;
  });
  return { nodes: nodes.reverse(), place };
}
