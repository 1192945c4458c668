import type { Fields } from '#libs/client';
import { toText } from '#libs/expression';
import { KINDS, outlineFlow, parseData, type Outline, type OutlineNode, type Role } from '#libs/flow';
import { getKey, isContainer, isJsonObject, type Json, type JsonObject, type JsonPath } from '#libs/json';
import { renameKey, renameNodes } from '../text/rename.js';
import { YamlEdit } from '../text/yaml-edit.js';
import { formerKeys, formerNames } from './former-names.js';

/** A field of the flow that is being edited. `path` leads from the top of its document. */
export interface EditedField {
  path: JsonPath;
  role: Role;
  node: OutlineNode | undefined;
}

export interface FieldTest {
  /** This is absent while the field is empty. */
  request?: Fields<'TestField', 'id'>;
  /** This says where the field is tested, if that is not plain. */
  note?: string;
}

interface Draft {
  text: string;
  value: Json;
  outline: Outline;
}

/** Says how to test a field of a draft against a run, whose flow had the outline `ran`. */
export function fieldTestOf(draft: Draft, ran: Outline, { path, role, node }: EditedField): FieldTest {
  const names = formerNames(draft.outline, ran);
  const own = node && path.slice(node.path.length);
  const field = own ? fieldIn(node, own) : 'outputs';
  // The texts are read from a copy of the draft in which all things have the names that they had in the run.
  const { value, outline } = asNamedIn(draft, ran, names);
  const assignments = outline.nodes[draft.outline.nodes.findIndex(({ id }) => id === node?.id)]?.written.assignments;
  const position = field === 'assignments' ? positionOf(node!, own!) : undefined;
  const written = position === undefined ? valueAt(value, path) : valueAt(assignments, [position, 'expr']);
  if (written === undefined || written === '') return {};

  const text = role.holds === 'expression' ? { expression: toText(written) } : { template: written };
  const earlier = position ? (assignments as Json[]).slice(0, position).flatMap(completeAssignment) : undefined;
  if (!node) return { request: { field, ...text } };
  const former = names.get(node.id);
  if (former !== undefined) {
    const note = former === node.id ? undefined : `In this run, the node is named ${former}.`;
    return { request: { node: former, field, ...text, earlier }, note };
  }

  const lacks = `This run has no node ${node.id}, so the field is tested`;
  const next = nextKnown(draft.outline, node, names);
  if (!next) return { request: { field: 'outputs', ...text, earlier }, note: `${lacks} at the run's end.` };
  // Only these parts of a field's path tell how its value is made. The others tell when.
  const how = next.endsIteration
    ? 'collect'
    : /^(params|limit)\b/.test(field) && next.type === node.type
      ? field
      : 'start';
  const where = next.endsIteration ? `at the end of each iteration of ${next.id}` : `where ${next.id} began`;
  return { request: { node: next.id, field: how, ...text, earlier }, note: `${lacks} ${where}.` };
}

/** Gives a field's path as it would be in a graph's node. */
function fieldIn({ entry }: OutlineNode, [first, ...rest]: JsonPath): string {
  // The condition of an `if` entry is its node's first case, and no guard.
  const key = entry && first === entry.kind ? KINDS[entry.kind].field : first;
  if (key === 'cases') return entry && rest.length === 0 ? 'cases.0.when' : [key, ...rest].join('.');
  return key === 'assignments' ? key : [key, ...rest].join('.');
}

function positionOf({ entry }: OutlineNode, [, place]: JsonPath): number {
  return entry ? Object.keys(entry.written.set as JsonObject).indexOf(String(place)) : Number(place);
}

function completeAssignment(given: Json): { name: string; expr: string }[] {
  if (!isJsonObject(given) || typeof given.name !== 'string' || (given.expr ?? '') === '') return [];
  return [{ name: given.name, expr: toText(given.expr!) }];
}

function valueAt(value: Json | undefined, path: JsonPath): Json | undefined {
  return path.reduce(
    (outer, key) => (isContainer(outer) ? getKey(outer as JsonObject, String(key)) : undefined),
    value,
  );
}

function asNamedIn(draft: Draft, ran: Outline, names: Map<string, string>): Draft {
  const { scope } = draft.outline;
  const renamed = new Map([...names].filter(([id, old]) => id !== old));
  const edits = [
    ...(['inputs', 'state'] as const).flatMap((setting) =>
      formerKeys(scope[setting], ran.scope[setting]).map(
        ([key, old]) =>
          (yaml: YamlEdit, outline: Outline): void =>
            renameKey(yaml, outline, [setting, key], old),
      ),
    ),
    ...(renamed.size > 0 ? [(yaml: YamlEdit, outline: Outline): void => renameReads(yaml, outline, renamed)] : []),
  ];
  return edits.reduce((before, edit) => {
    const yaml = new YamlEdit(before.text);
    edit(yaml, before.outline);
    const { text } = yaml;
    const parsed = parseData(text);
    return 'value' in parsed ? { text, value: parsed.value, outline: outlineFlow(parsed.value) } : before;
  }, draft);
}

/** The nodes keep their ids, since a new node may have taken one of the old ones. */
function renameReads(yaml: YamlEdit, outline: Outline, names: Map<string, string>): void {
  renameNodes(yaml, { ...outline, nodes: [] }, names);
}

/** Finds the first node after a new one that the run has too, or the loop whose iteration ends before any does. */
function nextKnown(
  { nodes, edges }: Outline,
  node: OutlineNode,
  names: Map<string, string>,
): { id: string; type: OutlineNode['type']; endsIteration: boolean } | undefined {
  const reached = new Set([node]);
  for (const at of reached) {
    for (const { from, to, kind } of edges) {
      if (from !== at.id || kind === 'data' || kind === 'break') continue;
      const next = nodes.find(({ id }) => id === (kind === 'return' ? at.owner : to));
      if (next && names.has(next.id))
        return { id: names.get(next.id)!, type: next.type, endsIteration: kind === 'return' };
      if (next) reached.add(next);
    }
  }
  return undefined;
}
