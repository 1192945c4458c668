import { getKey, isJsonObject, setKey, type Json, type JsonObject } from '#libs/json';
import { Fault } from '../error.js';
import { itemsOf, iterate } from '../runtime/access.js';
import { indexOf } from '../runtime/compare.js';
import {
  asInteger,
  asKey,
  asMapping,
  asString,
  isTrue,
  isTruthy,
  mismatch,
  show,
  showUnknown,
  toJson,
} from '../runtime/conversions.js';
import { ITEM_BYTES, noteRepeats, OBJECT_BYTES, reserve, reserveItems, spend } from '../runtime/evaluation.js';
import type { Value } from '../runtime/value.js';
import { binder, type Builtin, type Keywords, onJson } from './builtin.js';
import { pairsOf } from './list-filters.js';

type ListMerge = (earlier: Json[], later: Json[]) => Json[];

const without = (items: Json[], others: Json[]): Json[] => items.filter((item) => indexOf(others, item) === -1);

const LIST_MERGES = new Map<string, ListMerge>([
  ['replace', (_, later) => later],
  ['keep', (earlier) => earlier],
  ['append', concat],
  ['prepend', (earlier, later) => concat(later, earlier)],
  ['append_rp', (earlier, later) => concat(without(earlier, later), later)],
  ['prepend_rp', (earlier, later) => concat(later, without(earlier, later))],
]);
const bindCombine = binder('recursive? list_merge?');

function concat(first: Json[], second: Json[]): Json[] {
  reserveItems(first.length + second.length);
  return first.concat(second);
}

function asList(value: Json): Json[] {
  if (!Array.isArray(value)) throw mismatch('a list', value);
  return iterate(value);
}

function flatten(value: Json, levels: Json = null, skipsNulls: Json = true): Json[] {
  const flat: Json[] = [];
  const keepsNulls = !isTruthy(skipsNulls);
  const add = (list: Json, depth: number): void => {
    for (const item of asList(list)) {
      if (Array.isArray(item) && depth > 0) add(item, depth - 1);
      else if (item !== null || keepsNulls) {
        reserveItems(1);
        flat.push(item);
      }
    }
  };
  add(value, levels === null ? Infinity : asInteger(levels));
  return flat;
}

function zip(subject: Value, others: Value[], keywords: Keywords): Json {
  const [isStrict = false] = binder('strict?')([], keywords);
  const lists = [subject, ...others].map((list) => itemsOf(toJson(list)));
  const length = lists.reduce((least, list) => Math.min(least, list.length), Infinity);
  if (isTrue(isStrict) && lists.some((list) => list.length > length)) throw new Fault('the lists differ in length');
  spend(length * lists.length);
  reserve(length * (OBJECT_BYTES + lists.length * ITEM_BYTES));
  noteRepeats();
  return Array.from({ length }, (_, index) => lists.map((list) => list[index]!));
}

function combine(subject: Value, others: Value[], keywords: Keywords): Json {
  const [recursive = false, listMerge = 'replace'] = bindCombine([], keywords);
  const name = asString(toJson(listMerge));
  const mergeLists = LIST_MERGES.get(name);
  if (!mergeLists) throw new Fault(`unknown list_merge ${showUnknown(name, LIST_MERGES.keys())}`);
  const isRecursive = isTrue(recursive);
  // Only mappings that were made here may be changed. Copying the result for each mapping would be quadratic.
  const made = new Set<JsonObject>();
  const merge = (earlier: JsonObject, later: JsonObject): JsonObject => {
    const target = made.has(earlier) ? earlier : Object.fromEntries(pairsOf(earlier));
    made.add(target);
    for (const [key, value] of pairsOf(later)) {
      const old = getKey(target, key);
      if (isRecursive && isJsonObject(old) && isJsonObject(value)) setKey(target, key, merge(old, value));
      else setKey(target, key, Array.isArray(old) && Array.isArray(value) ? mergeLists(old, value) : value);
    }
    return target;
  };
  noteRepeats();
  return flatten([subject, ...others].map(toJson), 1)
    .map(asMapping)
    .reduce(merge, {});
}

function dict2items(value: Json, keyName: Json = 'key', valueName: Json = 'value'): Json {
  const pairs = pairsOf(asMapping(value));
  reserve(pairs.length * 2 * OBJECT_BYTES);
  noteRepeats();
  const [first, second] = [asKey(keyName), asKey(valueName)];
  return pairs.map(([key, item]) => ({ [first]: key, [second]: item }));
}

function items2dict(value: Json, keyName: Json = 'key', valueName: Json = 'value'): Json {
  const mapping: JsonObject = {};
  for (const [index, item] of asList(value).entries()) {
    const read = (name: Json): Json => {
      const found = getKey(asMapping(item), asKey(name));
      if (found === undefined) throw new Fault(`item ${index} has no key ${show(name)}`);
      return found;
    };
    reserve(OBJECT_BYTES);
    setKey(mapping, asKey(read(keyName)), read(valueName));
  }
  return mapping;
}

export const RESHAPING_FILTERS: Record<string, Builtin> = {
  combine,
  dict2items: onJson('key_name? value_name?', dict2items),
  flatten: onJson('levels? skip_nulls?', flatten),
  items2dict: onJson('key_name? value_name?', items2dict),
  zip,
};
