import { compileExpression, compileTemplate, ExpressionError, templatesIn, type Reference } from '#libs/expression';
import { ROOTS, type Outline } from '#libs/flow';
import { rewriteEdges } from './edge-edits.js';
import type { YamlEdit } from './yaml-edit.js';

/** These fields of a node hold a node's id. */
const ID_FIELDS = ['id', 'loop_ref', 'fork_ref', 'scope_id'];

/** Gives nodes new ids, in the edges and the expressions too. `names` goes from old to new. */
export function renameNodes(yaml: YamlEdit, { nodes, sites }: Outline, names: ReadonlyMap<string, string>): void {
  for (const { path, written } of nodes) {
    for (const key of ID_FIELDS) {
      const name = names.get(written[key] as string);
      if (name !== undefined) yaml.set([...path, key], name);
    }
  }
  for (const { path, holds, value, before, within = 0 } of sites) {
    // A webhook reads no node: its request is `start`, whatever the start node's id.
    if (before === 'delivery' || before === 'reply') continue;
    const texts = holds === 'expression' ? [{ path: [], source: value as string }] : templatesIn(value);
    for (const { path: below, source } of texts) {
      const references = referencesIn(source, holds);
      const written = yaml.get([...path, ...below]);
      if (typeof written !== 'string') continue;
      const renamed = references.reduce((text, reference) => renameIn(text, reference, within, names), written);
      if (renamed !== written) yaml.set([...path, ...below], renamed);
    }
  }
  rewriteEdges(yaml, (edge) => [
    { ...edge, from: names.get(edge.from) ?? edge.from, to: names.get(edge.to) ?? edge.to },
  ]);
}

/** Gives the last reference first, so that renaming one leaves the offsets of the rest valid. */
function referencesIn(source: string, holds: string): Reference[] {
  try {
    const { references } = holds === 'expression' ? compileExpression(source) : compileTemplate(source);
    return references.toSorted((a, b) => b.offset - a.offset);
  } catch (error) {
    if (error instanceof ExpressionError) return [];
    throw error;
  }
}

function renameIn(
  text: string,
  { root, path, offset }: Reference,
  within: number,
  names: ReadonlyMap<string, string>,
): string {
  const isShort = !ROOTS.includes(root);
  const id = isShort ? root : root === 'steps' || root === 'loops' ? path[0] : undefined;
  const name = names.get(id ?? '');
  if (id === undefined || name === undefined) return text;
  const start = text.indexOf(id, within + offset + (isShort ? 0 : root.length));
  // A node that is named like a root, or like a word of the language, has no short form.
  const replacement = isShort && !isShortForm(name) ? `steps.${name}.output` : name;
  return start < 0 ? text : text.slice(0, start) + replacement + text.slice(start + id.length);
}

function isShortForm(name: string): boolean {
  return !ROOTS.includes(name) && referencesIn(name, 'expression')[0]?.root === name;
}
