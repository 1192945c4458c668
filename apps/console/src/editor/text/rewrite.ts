import { diffArrays } from 'diff';
import type { Node } from 'yaml';
import { getKey, isContainer, isJsonObject, sameJson, type Json, type JsonPath } from '#libs/json';
import { identitiesOf } from './merge-values.js';
import type { YamlEdit } from './yaml-edit.js';

/** Gives a YAML node to start a list's new item from, for the sake of its comments, with the value that the node has. */
export type Donor = (item: Json) => { node: Node; value: Json } | undefined;

/** Makes the value at a path the wanted one, and touches only what differs. */
export function rewrite(
  yaml: YamlEdit,
  path: JsonPath,
  old: Json | undefined,
  wanted: Json | undefined,
  donor: Donor,
): void {
  if (sameJson(old, wanted)) return;
  const found = old === undefined ? emptied(wanted) : old;
  if (isJsonObject(found) && isJsonObject(wanted)) {
    // A key that comes from `<<` cannot be removed alone, so a mapping that has one is written anew.
    if (path.length > 0 && yaml.get([...path, '<<']) !== undefined) return yaml.set(path, wanted);
    for (const key of Object.keys({ ...found, ...wanted }))
      rewrite(yaml, [...path, key], getKey(found, key), getKey(wanted, key), donor);
  } else if (Array.isArray(found) && Array.isArray(wanted)) {
    let [from, to] = [0, 0];
    for (const { added, removed, count } of diffArrays(identitiesOf(found), identitiesOf(wanted))) {
      for (let left = count; left > 0; left--) {
        if (added) {
          const given = donor(wanted[to]!);
          const start = given?.value ?? emptied(wanted[to]) ?? wanted[to]!;
          yaml.insert(path, given?.node ?? start, to);
          rewrite(yaml, [...path, to], start, wanted[to], donor);
        } else rewrite(yaml, [...path, to], found[from++], removed ? undefined : wanted[to], donor);
        if (!removed) to += 1;
      }
    }
  } else yaml.set(path, wanted);
}

/** A new collection is filled item by item, so that the donor is asked for each. */
function emptied(value: Json | undefined): Json | undefined {
  return isContainer(value) && Object.keys(value).length > 0 ? (Array.isArray(value) ? [] : {}) : undefined;
}
