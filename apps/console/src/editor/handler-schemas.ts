import type { HandlerList } from '#libs/client';
import { NAME, ROOTS, variablesInScope, type Outline, type Variable } from '#libs/flow';
import { getKey, isJsonObject, type Json, type JsonObject } from '#libs/json';
import { asSchema, propertiesOf, textOf } from '../ui/json-schema.js';

/** A part is a schema within a handler's `params` or `returns`, which is the root that its references start from. */
export interface Part {
  schema: JsonObject;
  root: JsonObject;
}

/** Schemas may refer to themselves, so fields and references are followed only this far. */
const DEPTH_MAX = 4;

/** Follows a reference, and takes a choice between one schema and null as that schema. */
export function partOf(written: Json | undefined, root: JsonObject, depth = 0): Part {
  const { $ref, anyOf, oneOf, allOf, ...own } = asSchema(written);
  const choices = [anyOf ?? oneOf ?? allOf ?? []].flat().filter((one) => asSchema(one).type !== 'null');
  const target = typeof $ref === 'string' ? targetOf($ref, root) : choices.length === 1 ? choices[0] : undefined;
  const isFollowed = target !== undefined && depth < DEPTH_MAX;
  return { schema: isFollowed ? { ...partOf(target, root, depth + 1).schema, ...own } : own, root };
}

function targetOf(reference: string, root: JsonObject): Json | undefined {
  const [start, ...keys] = reference.split('/');
  return start === '#' ? keys.reduce<Json | undefined>((part, key) => getKey(asSchema(part), key), root) : undefined;
}

export function fieldsIn({ schema, root }: Part): (Part & { name: string; required: boolean })[] {
  return propertiesOf(schema).map(({ schema: inner, ...property }) => ({ ...property, ...partOf(inner, root) }));
}

/** Gives the schema of a handler's parameters, with a field for each that the handler only lists as required. */
export function paramsOf(handlers: HandlerList, handler: Json | undefined): Part | undefined {
  const declared = typeof handler === 'string' ? getKey(handlers, handler) : undefined;
  if (!declared) return undefined;
  const { schema, root } = partOf(declared.params, declared.params ?? {});
  const required = [...declared.required, ...((schema.required ?? []) as string[])];
  const own = asSchema(schema.properties);
  const others = required.filter((name) => !Object.hasOwn(own, name)).map((name) => [name, {}]);
  return { schema: { required, properties: { ...own, ...(Object.fromEntries(others) as JsonObject) } }, root };
}

export function typeWords({ type }: JsonObject): string {
  return [type ?? []].flat().map(textOf).join(' or ');
}

/** Lists what an expression at a node may read, with the fields that each step's handler returns. */
export function variablesAt(outline: Outline, handlers: HandlerList, node = '', inside = false): Variable[] {
  const inScope = variablesInScope(outline.scope, node, inside);
  const names = new Set(inScope.map(({ path }) => path));
  const parts = new Map<string, Part>();
  function addFields(path: string, part: Part, depth = 1): void {
    for (const field of fieldsIn(part).filter(({ name }) => NAME.test(name))) {
      parts.set(`${path}.${field.name}`, field);
      if (depth < DEPTH_MAX) addFields(`${path}.${field.name}`, field, depth + 1);
    }
  }
  for (const { id, written } of outline.nodes) {
    const returns = typeof written.handler === 'string' ? getKey(handlers, written.handler)?.returns : undefined;
    if (!returns) continue;
    if (!ROOTS.includes(id) && !names.has(id)) addFields(id, partOf(returns, returns));
    addFields(`steps.${id}.output`, partOf(returns, returns));
  }
  // The item of a loop over a list that a handler returns has the fields of that list's items.
  const innermost = inScope.find(({ path }) => /^loops\..*\.index$/.test(path))?.path;
  for (const { id, written } of outline.nodes) {
    const list = parts.get(textOf(written.items_expr)?.trim() ?? '');
    if (!list || !isJsonObject(list.schema.items) || !names.has(`loops.${id}.item`)) continue;
    const paths = [textOf(written.as) ?? '', innermost === `loops.${id}.index` ? 'loop.item' : ''];
    for (const path of paths) if (names.has(path)) addFields(path, partOf(list.schema.items, list.root));
  }
  const returned = [...parts].map(([path, { schema }]) => ({
    path,
    description: textOf(schema.description) ?? typeWords(schema),
  }));
  return [...inScope, ...returned];
}
