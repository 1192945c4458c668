import { Document, YAMLSeq } from 'yaml';
import { toGraph, writeYaml, type Outline } from '#libs/flow';
import { freeIds } from '../text/clipboard.js';
import { rewriteEdges } from '../text/edge-edits.js';
import { outlineOfText, valueOfText } from '../text/outline-text.js';
import { renameNodes } from '../text/rename.js';
import { YamlEdit } from '../text/yaml-edit.js';
import { insertEntries } from './entry-edits.js';
import { entriesOf, outermost, type Place } from './places.js';

/** Writes some entries as a nested flow, which can be pasted into another flow or a file. */
export function copyEntries(text: string, outline: Outline, ids: readonly string[]): string {
  const yaml = new YamlEdit(text);
  writeIds(yaml, outline);
  const items = outermost(outline, ids).map(({ path }) => yaml.copy(path));
  return new Document({ do: Object.assign(new YAMLSeq(), { items }) }).toString({ lineWidth: 0 });
}

export function holdsEntries(text: string): boolean {
  return entriesOf(outlineOfText(text)).length > 0;
}

/** Adds copied entries at a place, renames those whose ids are taken, and gives the ids of the outermost. */
export function pasteEntries(yaml: YamlEdit, into: Outline, text: string, place: Place): string[] {
  const pasted = outlineOfText(text);
  const ids = entriesOf(pasted).map(({ id }) => id);
  const names = freeIds(ids, into);
  const copy = new YamlEdit(text);
  writeIds(copy, pasted);
  renameNodes(copy, pasted, names);
  insertEntries(yaml, place, copy.copies(['do']));
  return outermost(pasted, ids).map(({ id }) => names.get(id) ?? id);
}

/** Turns copied entries into the nodes and edges that a graph can take. */
export function entriesAsNodes(text: string): string {
  const yaml = new YamlEdit(writeYaml(toGraph(valueOfText(text))));
  const start = yaml.get(['nodes', 0, 'id']);
  rewriteEdges(yaml, (edge) => (edge.from === start ? [] : [edge]));
  yaml.set(['nodes', 0], undefined);
  return yaml.text;
}

/** A default id would be another among other entries. */
function writeIds(yaml: YamlEdit, outline: Outline): void {
  for (const { id, path } of entriesOf(outline)) yaml.set([...path, 'id'], id, { index: 0 });
}
