import { Document, YAMLSeq } from 'yaml';
import { isJsonObject } from '#libs/json';
import { BODY_OUTCOMES, END, type Outline } from '#libs/flow';
import type { Box, Point } from '../../canvas/shapes.js';
import { rewriteEdges } from './edge-edits.js';
import { freeName } from './node-edits.js';
import { outlineOfText } from './outline-text.js';
import { renameNodes } from './rename.js';
import { YamlEdit } from './yaml-edit.js';

export const NOTHING_TO_PASTE = 'The clipboard holds no nodes.';

/** Writes some nodes and the edges among them as YAML, which can be pasted into another flow or a file. */
export function copyNodes(
  text: string,
  { nodes }: Outline,
  ids: ReadonlySet<string>,
  boxes: ReadonlyMap<string, Box>,
): string {
  const yaml = new YamlEdit(text);
  rewriteEdges(yaml, (edge) => (ids.has(edge.from) && (ids.has(edge.to) || edge.to === END) ? [edge] : []));
  const chosen = nodes.filter(({ id }) => ids.has(id));
  for (const { id, type, path, written } of chosen) {
    const box = boxes.get(id);
    if (box) yaml.set([...path, 'position'], { x: box.x, y: box.y }, { flow: true });
    if (box && BODY_OUTCOMES[type ?? ''])
      yaml.set([...path, 'size'], { width: box.width, height: box.height }, { flow: true });
    if (!ids.has(written.scope_id as string)) yaml.set([...path, 'scope_id'], undefined);
  }
  const items = yaml.copies(['nodes']);
  const listOf = (list: unknown[]): YAMLSeq => Object.assign(new YAMLSeq(), { items: list });
  const copy = {
    nodes: listOf(chosen.map(({ path }) => items[path[1] as number])),
    edges: listOf(yaml.copies(['edges'])),
  };
  return new Document(copy).toString({ lineWidth: 0 });
}

/** Adds copied nodes with their top left corner at a point, renames those whose ids are taken, and gives their ids. */
export function pasteNodes(yaml: YamlEdit, into: Outline, text: string, corner: Point): string[] {
  if (!holdsNodes(text)) throw new Error(NOTHING_TO_PASTE);
  const pasted = outlineOfText(text);
  const names = freeIds(
    pasted.nodes.map(({ id }) => id),
    into,
  );
  const copy = new YamlEdit(text);
  renameNodes(copy, pasted, names);

  const placed = pasted.nodes.flatMap(({ path, written: { position } }) =>
    isJsonObject(position) ? { path, x: Number(position.x) || 0, y: Number(position.y) || 0 } : [],
  );
  const [left, top] = [Math.min(...placed.map(({ x }) => x)), Math.min(...placed.map(({ y }) => y))];
  for (const { path, x, y } of placed) {
    copy.set(
      [...path, 'position'],
      { x: Math.round(x - left + corner.x), y: Math.round(y - top + corner.y) },
      { flow: true },
    );
  }
  for (const key of ['nodes', 'edges']) for (const item of copy.copies([key])) yaml.insert([key], item);
  return pasted.nodes.map(({ id }) => names.get(id) ?? id);
}

export function holdsNodes(text: string): boolean {
  const { kind, nodes } = outlineOfText(text);
  return kind === 'graph' && nodes.length > 0;
}

/** Gives a new id for each of `ids` that a flow has already. */
export function freeIds(ids: string[], { scope }: Outline): Map<string, string> {
  const existing = new Set(scope.nodes.map(({ id }) => id));
  const taken = new Set([...existing, ...ids]);
  const names = new Map<string, string>();
  for (const id of ids.filter((own) => existing.has(own))) {
    const name = freeName(id.replace(/_\d+$/, ''), (other) => taken.has(other));
    names.set(id, name);
    taken.add(name);
  }
  return names;
}
