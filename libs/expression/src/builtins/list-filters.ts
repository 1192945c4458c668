import { isContainer, isJsonObject, keyCount, type Json, type JsonObject } from '#libs/json';
import { Fault } from '../error.js';
import { GROUPS, itemsOf, lookUp, sparseItemsOf, slice, iterate } from '../runtime/access.js';
import { add, repeatList } from '../runtime/arithmetic.js';
import { lengthOf, pointsOf } from '../runtime/code-points.js';
import { alignDigits, compare, COMPARISON_COST, equals, indexOf } from '../runtime/compare.js';
import {
  ITEM_BYTES,
  noteRepeats,
  OBJECT_BYTES,
  reserve,
  reserveItems,
  spendOnText,
  spend,
} from '../runtime/evaluation.js';
import { bigDigitsOf } from '../runtime/integers.js';
import { canonical, joinText, toText } from '../runtime/text.js';
import { SparseList, Undefined, type Value } from '../runtime/value.js';
import {
  asInteger,
  asMapping,
  explainAbsence,
  isTruthy,
  keysOf,
  mismatch,
  noResult,
  toJson,
} from '../runtime/conversions.js';
import { type Builtin, onAnything, onJson } from './builtin.js';
import { splitAt } from './strings.js';

/** Past this length V8 hashes text by its length alone, which would make a Map of such keys quadratic. */
const HASHED_MAX = 16_000;
/** A number past 2^53 has at least 16 digits. */
const BIG_DIGITS = /\d{16}/;
const NO_KEYS: Json[] = [];

/** Reads a path such as `user.emails.0` from an item. A null path gives the item itself. */
export function reader(attribute: Json, fallback: Json = null): (item: Value) => Value {
  const path = typeof attribute === 'string' ? splitAt(attribute, '.', -1) : attribute === null ? [] : [attribute];
  const keys = path.map((key) => (typeof key === 'string' && /^\d{1,15}$/.test(key) ? Number(key) : key));
  if (fallback !== null) noteRepeats();
  return (item) => {
    let value = item;
    if (keys.length > 1) spend(keys.length - 1);
    for (const key of keys) {
      const next = lookUp(value, key);
      if (next === undefined) return fallback ?? (value instanceof Undefined ? value : absentFromItem(value, key));
      value = next;
    }
    return value;
  };
}

function absentFromItem(subject: Value, key: Json): Undefined {
  return noResult(() => `in one item, ${explainAbsence(subject, key)}`);
}

/** Makes the function that gives an item's key for sorting and deduplicating. */
function keyReader(attribute: Json, isCaseSensitive: Json, fallback?: Json): (item: Json) => Json {
  const read = reader(attribute, fallback);
  const keepsCase = isTruthy(isCaseSensitive);
  return (item) => {
    const key = toJson(read(item));
    if (typeof key !== 'string' || keepsCase) return key;
    spendOnText(key.length);
    return key.toLowerCase();
  };
}

function sortBy<T extends Json>(items: T[], keyOf: (item: T, index: number) => Json, isReversed: Json = false): T[] {
  reserveItems(items.length);
  const keys = alignDigits(items.map(keyOf));
  const direction = isTruthy(isReversed) ? -1 : 1;
  // The work is counted in advance, since the real number of comparisons depends on the JavaScript engine.
  spend(items.length * Math.log2(items.length + 1) * COMPARISON_COST);
  const order = items.map((_, index) => index).sort((a, b) => direction * compareKeys(keys[a]!, keys[b]!));
  return order.map((index) => items[index]!);
}

/** Equal keys need no order, so items that are all null, say, can be sorted. */
function compareKeys(a: Json, b: Json): number {
  return (a === null || isJsonObject(a)) && equals(a, b) ? 0 : compare(a, b);
}

function sort(value: Json, isReversed: Json = false, isCaseSensitive: Json = false, attribute: Json = null): Json {
  const attributes = typeof attribute === 'string' ? splitAt(attribute, ',', -1) : [attribute];
  const readers = attributes.map((each) => keyReader(each, isCaseSensitive));
  const items = iterate(value);
  if (readers.length === 1) return sortBy(items, readers[0]!, isReversed);
  reserveItems(items.length * readers.length);
  const keys = readers.map((read) => alignDigits(items.map(read)));
  return sortBy(items, (_, index) => keys.map((column) => column[index]!), isReversed);
}

export function pairsOf(mapping: JsonObject): [string, Json][] {
  const keys = keysOf(mapping);
  reserve(keys.length * OBJECT_BYTES);
  return keys.map((key) => [key, mapping[key]!]);
}

function dictsort(value: Json, isCaseSensitive: Json = false, by: Json = 'key', isReversed: Json = false): Json {
  if (by !== 'key' && by !== 'value') throw new Fault("by must be 'key' or 'value'");
  return sortBy(pairsOf(asMapping(value)), keyReader(by === 'key' ? 0 : 1, isCaseSensitive), isReversed);
}

function unique(value: Json, isCaseSensitive: Json = false, attribute: Json = null): Json {
  const keyOf = keyReader(attribute, isCaseSensitive);
  const scalars = new Map<Json, Json[]>();
  const containers = new Map<Json, Json[]>();
  let longKeys = 0;
  return iterate(value).filter((item) => {
    const key = keyOf(item);
    const seen = isContainer(key) ? containers : scalars;
    const entry = isContainer(key) ? canonical(key) : identityOf(key);
    if (typeof entry === 'string') spendOnText(entry.length + (entry.length > HASHED_MAX ? longKeys * 32 : 0));
    // A big integer equals a double and a text that differ from each other, so keys with such digits also need `==`.
    const isAmbiguous = typeof entry === 'string' && BIG_DIGITS.test(entry);
    const earlier = seen.get(entry);
    if (earlier && (!isAmbiguous || indexOf(earlier, key) !== -1)) return false;
    if (typeof entry === 'string' && entry.length > HASHED_MAX) longKeys++;
    reserveItems(1);
    if (earlier) earlier.push(key);
    else seen.set(entry, isAmbiguous ? [key] : NO_KEYS);
    return true;
  });
}

/** Gives a scalar's key in a Map. Equal scalars get the same key. */
function identityOf(key: Json): Json {
  return bigDigitsOf(key) ?? (typeof key === 'boolean' ? Number(key) : key);
}

function groupby(value: Json, attribute: Json, fallback: Json = null, isCaseSensitive: Json = false): Json {
  const keyOf = keyReader(attribute, isCaseSensitive, fallback);
  const nameOf = keyReader(attribute, true, fallback);
  const groups: [Json, Json[]][] = [];
  let lastKey: Json | undefined;
  for (const item of sortBy(iterate(value), keyOf)) {
    const key = keyOf(item);
    if (lastKey === undefined || !equals(key, lastKey)) {
      reserve(2 * OBJECT_BYTES);
      groups.push([nameOf(item), []]);
      GROUPS.add(groups.at(-1)!);
    }
    groups.at(-1)![1].push(item);
    lastKey = key;
  }
  return groups;
}

const noItems = (): Undefined => noResult(() => 'there are no items');

function extreme(direction: number): Builtin {
  return onJson('case_sensitive? attribute?', (value, isCaseSensitive = false, attribute = null) => {
    const items = iterate(value);
    if (items.length === 0) return noItems();
    const keys = alignDigits(items.map(keyReader(attribute, isCaseSensitive)));
    let best = 0;
    for (let index = 1; index < keys.length; index++)
      if (direction * compare(keys[index]!, keys[best]!) > 0) best = index;
    return items[best]!;
  });
}

function end(index: 0 | -1): Builtin {
  return onAnything('', (value) => {
    const item = (typeof value === 'string' ? pointsOf(value) : sparseItemsOf(value)).at(index);
    return item === undefined ? noItems() : item;
  });
}

function sum(value: Json, attribute: Json = null, start: Json = 0): Json {
  if (typeof start === 'string') throw new Fault('text cannot be summed; use join');
  const read = reader(attribute);
  const items = iterate(value);
  if (!Array.isArray(start)) return items.reduce((total, item) => add(total, toJson(read(item))), start);
  // Adding lists one at a time would copy the total for each.
  const lists = [start, ...items.map((item) => toJson(read(item)))];
  for (const list of lists) {
    if (!Array.isArray(list)) throw mismatch('a list to add to a list', list);
    reserveItems(list.length);
  }
  return lists.flat();
}

function batch(value: Json, size: Json, fill: Json = null): Json {
  const items = iterate(value);
  const length = positive(size);
  reserve(items.length * ITEM_BYTES + Math.ceil(items.length / length) * OBJECT_BYTES);
  const rows: Json[][] = [];
  for (let start = 0; start < items.length; start += length) {
    const row = items.slice(start, start + length);
    rows.push(fill !== null && row.length < length ? row.concat(repeatList([fill], length - row.length)) : row);
  }
  return rows;
}

function columns(value: Json, slices: Json, fill: Json = null): Json {
  const items = iterate(value);
  const count = positive(slices);
  reserve(items.length * ITEM_BYTES + count * OBJECT_BYTES);
  if (fill !== null) noteRepeats();
  const longer = items.length % count;
  const startOf = (index: number): number => index * Math.floor(items.length / count) + Math.min(index, longer);
  return Array.from({ length: count }, (_, index) => {
    const column = items.slice(startOf(index), startOf(index + 1));
    if (fill !== null && index >= longer) column.push(fill);
    return column;
  });
}

function positive(value: Json): number {
  const count = asInteger(value);
  if (count < 1) throw new Fault('the count must be at least 1');
  return count;
}

function join(value: Json, separator: Json = '', attribute: Json = null): Json {
  const read = reader(attribute);
  return joinText(
    iterate(value).map((item) => toText(toJson(read(item)))),
    toText(separator),
  );
}

const length = onJson('', (value) => {
  if (typeof value === 'string') return lengthOf(value);
  return isJsonObject(value) ? keyCount(value) : itemsOf(value).length;
});

export const LIST_FILTERS: Record<string, Builtin> = {
  batch: onJson('linecount fill_with?', batch),
  count: length,
  dictsort: onJson('case_sensitive? by? reverse?', dictsort),
  first: end(0),
  groupby: onJson('attribute default? case_sensitive?', groupby),
  items: onJson('', (value) => pairsOf(asMapping(value))),
  join: onJson('d? attribute?', join),
  last: end(-1),
  length,
  list: onAnything('', (value) => (value instanceof SparseList ? value : itemsOf(toJson(value)))),
  max: extreme(1),
  min: extreme(-1),
  reverse: onJson('', (value) => slice(typeof value === 'string' ? value : itemsOf(value), null, null, -1)),
  slice: onJson('slices fill_with?', columns),
  sort: onJson('reverse? case_sensitive? attribute?', sort),
  sum: onJson('attribute? start?', sum),
  unique: onJson('case_sensitive? attribute?', unique),
};
