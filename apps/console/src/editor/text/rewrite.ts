import { diffArrays } from 'diff';
import type { Node } from 'yaml';
import { getKey, isContainer, isJsonObject, sameJson, type Json, type JsonPath } from '#libs/json';
import { identitiesOf } from './merge-values.js';
import type { YamlEdit } from './yaml-edit.js';

/** Gives a YAML node to start a list's new item from, for the sake of its comments, with the value that the node has. */
export type Donor = (item: Json) => { node: Node; value: Json } | undefined;

/** Makes the value at a path the wanted one, and touches only what differs. */
export function rewrite(yaml: YamlEdit, path: JsonPath, old: Json | undefined, wanted: Json | undefined, donor: Donor): void {
  if (sameJson(old, wanted)) return;
  const isFilled = old === undefined && isContainer(wanted) && Object.keys(wanted).length > 0;
  const found = isFilled ? (Array.isArray(wanted) ? [] : {}) : old;
  if (isJsonObject(found) && isJsonObject(wanted)) {
    // A key that comes from `<<` cannot be removed alone, so a mapping that has one is written anew.
    if (path.length > 0 && yaml.get([...path, '<<']) !== undefined) return yaml.set(path, wanted);
    for (const key of Object.keys({ ...found, ...wanted }))
      rewrite(yaml, [...path, key], getKey(found, key), getKey(wanted, key), donor);
  } else if (Array.isArray(found) && Array.isArray(wanted)) {
    let [from, to] = [0, 0];
    for (const { added, removed, count } of diffArrays(identitiesOf(found), identitiesOf(wanted))) {
      for (let left = count; left > 0; left--) {
        const given = added ? donor(wanted[to]!) : undefined;
        if (added) yaml.insert(path, given?.node ?? wanted[to]!, to);
        if (given || !added)
          rewrite(yaml, [...path, to], given?.value ?? found[from++], removed ? undefined : wanted[to], donor);
        if (!removed) to += 1;
      }
    }
  } else yaml.set(path, wanted);
}
