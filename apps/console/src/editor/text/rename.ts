import type { Reference } from '#libs/expression';
import { iterationNamesAt, ROOTS, type Outline } from '#libs/flow';
import { isJsonObject, type JsonPath } from '#libs/json';
import { rewriteEdges } from './edge-edits.js';
import { referencesIn, rewriteReferences, withKeyRenamed, type Site } from './references.js';
import type { YamlEdit } from './yaml-edit.js';

/** These fields of a node hold another node's id. */
const ID_FIELDS = ['loop_ref', 'fork_ref', 'scope_id'];

/** Gives nodes new ids, in the edges and the expressions too. `names` goes from old to new. */
export function renameNodes(yaml: YamlEdit, outline: Outline, names: ReadonlyMap<string, string>): void {
  const { kind, nodes, sites, scope } = outline;
  for (const { id, type, path, written } of nodes) {
    // In a nested flow, only the compiler writes the end of a loop.
    if (kind === 'nested' && type === 'loop_end') continue;
    if (names.has(id)) yaml.set([...path, 'id'], names.get(id), { index: 0 });
    for (const key of ID_FIELDS) {
      const name = names.get(written[key] as string);
      if (name !== undefined) yaml.set([...path, key], name);
    }
  }
  const items = new Set(scope.nodes.map((node) => node.as));
  const isItem = (name: string, site: Site): boolean => items.has(name) && loopOf(outline, site, name) !== undefined;

  function renamed(text: string, reference: Reference, site: Site): string {
    const { root, path } = reference;
    if (root === 'steps' || root === 'loops') {
      const name = names.get(path[0] ?? '');
      return name === undefined ? text : withKeyRenamed(text, reference, [root, path[0]!], name);
    }
    const name = names.get(root);
    if (name === undefined || ROOTS.includes(root) || isItem(root, site)) return text;
    const isShort = canSpell(text, reference, site, name) && !isItem(name, site);
    return withRoot(text, reference, isShort ? name : `steps.${name}.output`);
  }
  // A webhook reads no node: its request is `start`, whatever the start node's id.
  const readers = sites.filter(({ before }) => before !== 'delivery' && before !== 'reply');
  rewriteReferences(yaml, readers, renamed);
  rewriteEdges(yaml, (edge) => [
    { ...edge, from: names.get(edge.from) ?? edge.from, to: names.get(edge.to) ?? edge.to },
  ]);
}

/** Renames a loop's item, in the body's expressions too. Where the item has no name, they read it through the loop's id. */
export function renameItem(yaml: YamlEdit, outline: Outline, id: string, name: string | undefined): void {
  const { path, written } = outline.nodes.find((node) => node.id === id)!;
  rewriteReferences(yaml, outline.sites, (text, reference, site) => {
    if (reference.root !== written.as || loopOf(outline, site, reference.root) !== id) return text;
    const isShort = name !== undefined && canSpell(text, reference, site, name) && !loopOf(outline, site, name);
    return withRoot(text, reference, isShort ? name : `loops.${id}.item`);
  });
  yaml.set([...path, 'as'], name);
}

/** Gives the id of the loop whose item has this name at a site. */
function loopOf({ scope }: Outline, { node, inside = false }: Site, name: string): string | undefined {
  return iterationNamesAt(scope, node ?? '', inside).get(name)?.id;
}

function withRoot(text: string, { root, offset }: Reference, form: string): string {
  return text.slice(0, offset) + form + text.slice(offset + root.length);
}

/** A root, a template's own variable or a word of the language would hide a name that a reference is given. */
function canSpell(text: string, reference: Reference, { holds }: Site, name: string): boolean {
  const read = referencesIn(withRoot(text, reference, name), holds);
  return !ROOTS.includes(name) && read.some(({ offset, root }) => offset === reference.offset && root === name);
}

/** Renames a key of a mapping. If it is an input, a variable or an output of the flow, its uses follow. */
export function renameKey(yaml: YamlEdit, outline: Outline, path: JsonPath, name: string): void {
  if (path.length === 2) {
    const old = path[1] as string;
    const readings = readingsOf(path[0]!, outline);
    rewriteReferences(yaml, outline.sites, (text, reference) =>
      readings.reduce((own, reading) => withKeyRenamed(own, reference, [...reading, old], name), text),
    );
    if (path[0] === 'state') renameWrites(yaml, outline, old, name);
    if (path[0] === 'inputs') for (const given of givenInputs(outline)) yaml.renameKey([...given, old], name);
  }
  yaml.renameKey(path, name);
}

/** Gives the paths by which an expression reads the keys of one of the flow's settings. */
function readingsOf(setting: string | number, { nodes }: Outline): string[][] {
  if (setting === 'inputs') return [['inputs']];
  if (setting === 'outputs') return [['run', 'previous'], ['run', 'outputs'], ['outputs']];
  if (setting !== 'state') return [];
  const outputs = nodes.flatMap(({ id, type }) => (type === 'set_vars' ? [[id], ['steps', id, 'output']] : []));
  return [['run', 'vars'], ...outputs.flatMap((output) => ['before', 'after'].map((key) => [...output, key]))];
}

function renameWrites(yaml: YamlEdit, { nodes }: Outline, old: string, name: string): void {
  for (const { path, entry, written } of nodes) {
    if (entry?.kind === 'set') yaml.renameKey([...path, 'set', old], name);
    else if (Array.isArray(written.assignments)) {
      for (const [index, item] of written.assignments.entries())
        if (isJsonObject(item) && item.name === old) yaml.set([...path, 'assignments', index, 'name'], name);
    }
  }
}

/** Gives the mappings in which the flow's triggers give its inputs. */
function givenInputs({ nodes }: Outline): JsonPath[] {
  return nodes.flatMap(({ type, path, written: { schedules } }) => {
    if (type !== 'start') return [];
    const scheduled = (Array.isArray(schedules) ? schedules : []).map((_, index) => ['schedules', index]);
    return [['webhook'], ...scheduled].map((trigger) => [...path, ...trigger, 'inputs']);
  });
}
