import { isJsonObject, type Json } from '#libs/json';
import { Fault } from '../error.js';
import { itemsOf, lookUp } from '../runtime/access.js';
import { equals, indexOf } from '../runtime/compare.js';
import { reserveItems, spend } from '../runtime/evaluation.js';
import type { Value } from '../runtime/value.js';
import { asKey, asMapping, describeType, keysOf, show, showUnknown, toJson } from '../runtime/conversions.js';
import { LazyMapping } from '../types.js';
import { type Builtin, type Keywords, onAnything, table, builtinsOn } from './builtin.js';
import { pairsOf } from './list-filters.js';
import { STRING_METHODS } from './string-methods.js';

const onMapping = builtinsOn((subject) => asMapping(toJson(subject)));
const onList = builtinsOn((subject) => itemsOf(toJson(subject)));

const MAPPING_METHODS = table({
  copy: onMapping('', (mapping) => mapping),
  get: onAnything('key default?', (mapping, key, fallback = null) => {
    const value = lookUp(mapping, asKey(key));
    return value === undefined ? fallback : value;
  }),
  items: onMapping('', pairsOf),
  keys: onMapping('', itemsOf),
  values: onMapping('', (mapping) => {
    const keys = keysOf(mapping);
    reserveItems(keys.length);
    return keys.map((key) => mapping[key]!);
  }),
});

const LIST_METHODS = table({
  count: onList('value', (items, value) => {
    spend(items.length);
    return items.reduce<number>((count, item) => count + Number(equals(item, value)), 0);
  }),
  index: onList('value', (items, value) => {
    const index = indexOf(items, value);
    if (index === -1) throw new Fault(`${show(value)} is not in the list`);
    return index;
  }),
});

const NO_METHODS = table({});

export const METHODS = { text: STRING_METHODS, mapping: MAPPING_METHODS, list: LIST_METHODS };

function methodsOf(subject: Json | LazyMapping): ReadonlyMap<string, Builtin> {
  if (typeof subject === 'string') return METHODS.text;
  return Array.isArray(subject) ? METHODS.list : isJsonObject(subject) ? METHODS.mapping : NO_METHODS;
}

export function callMethod(value: Value, name: string, args: Value[], keywords: Keywords): Value {
  const subject = value instanceof LazyMapping ? value : toJson(value);
  const methods = methodsOf(subject);
  const method = methods.get(name);
  if (!method) throw new Fault(`${describeType(subject)} has no method ${showUnknown(name, methods.keys())}`);
  return method(subject, args, keywords);
}
