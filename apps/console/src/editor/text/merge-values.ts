import { diff3Merge } from 'node-diff3';
import { canonical } from '#libs/expression';
import { getKey, isJsonObject, sameJson, type Json, type JsonObject } from '#libs/json';

type Side = Json | undefined;

/** These only place a node on the canvas, and any drag writes them for all nodes. */
const LAYOUT = ['position', 'size', 'scope_id'];

/** Names each item of a list by its id or name, or else by its value. A repeat gets a number. */
export function identitiesOf(items: Json[]): string[] {
  const seen = new Map<string, number>();
  return items.map((item) => {
    const name = nameOf(item) ?? canonical(item);
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return `${name}\n${seen.get(name)}`;
  });
}

/** Merges two edits of one value, field by field. Where both changed one field, ours wins and `clashes` gets its path. */
export function mergeValues(base: Side, ours: Side, theirs: Side, clashes: string[][], path: string[] = []): Side {
  if (sameJson(base, ours)) return theirs;
  if (sameJson(base, theirs) || sameJson(ours, theirs)) return ours;
  const isInNode = path[0] === 'nodes';
  if (isInNode && path.length === 3 && LAYOUT.includes(path[2]!)) return ours;
  if (isInNode && path.length === 2 && !(ours && theirs) && isOnlyMoved(base, ours ?? theirs)) return undefined;

  const inner = (key: string, ...sides: [Side, Side, Side]): Side => mergeValues(...sides, clashes, [...path, key]);
  if (isJsonObject(ours) && isJsonObject(theirs)) {
    const before = isJsonObject(base) ? base : {};
    const entries = Object.keys({ ...ours, ...theirs }).map((key) => [
      key,
      inner(key, getKey(before, key), getKey(ours, key), getKey(theirs, key)),
    ]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as JsonObject;
  }
  if (Array.isArray(base) && Array.isArray(ours) && Array.isArray(theirs)) {
    if (isEditedInPlace(base, ours) && isEditedInPlace(base, theirs))
      return base.map((item, index) => inner(nameOf(item) ?? `${index + 1}`, item, ours[index], theirs[index])!);
    const [before, own, other] = [byIdentity(base), byIdentity(ours), byIdentity(theirs)];
    const all = [...new Set([...own.keys(), ...other.keys()])];
    // The order of a graph's nodes means nothing, so any two changes to that list go together.
    const order =
      isInNode && path.length === 1 ? all : mergeOrders([...before.keys()], [...own.keys()], [...other.keys()]);
    if (order) {
      const merged = new Map(
        all.map((id) => [id, inner(id.split('\n')[0]!, before.get(id), own.get(id), other.get(id))]),
      );
      const items = [...new Set([...order, ...all])].map((id) => merged.get(id));
      return items.filter((item) => item !== undefined);
    }
  }
  clashes.push(path);
  return ours;
}

function nameOf(item: Json): string | undefined {
  const name = isJsonObject(item) ? (item.id ?? item.name) : undefined;
  return typeof name === 'string' ? name : undefined;
}

function byIdentity(items: Json[]): Map<string, Json> {
  return new Map(identitiesOf(items).map((id, index) => [id, items[index]!]));
}

export function mergeOrders(base: string[], ours: string[], theirs: string[]): string[] | undefined {
  const regions = diff3Merge(ours, base, theirs);
  return regions.some(({ conflict }) => conflict) ? undefined : regions.flatMap(({ ok }) => ok!);
}

function isOnlyMoved(before: Side, after: Side): boolean {
  const unplaced = Object.fromEntries(LAYOUT.map((key) => [key, undefined]));
  return isJsonObject(before) && isJsonObject(after) && sameJson({ ...before, ...unplaced }, { ...after, ...unplaced });
}

/** Tells whether each item is still at its index. An entry without an id is known by its first field. */
function isEditedInPlace(before: Json[], after: Json[]): boolean {
  const markOf = (item: Json): string =>
    nameOf(item) ?? canonical(isJsonObject(item) ? (Object.entries(item)[0] ?? null) : item);
  const known = new Set(before.map(canonical));
  const stays = (item: Json, index: number): boolean =>
    sameJson(item, before[index]) || (markOf(item) === markOf(before[index]!) && !known.has(canonical(item)));
  return before.length === after.length && after.every(stays);
}
