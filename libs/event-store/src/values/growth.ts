import { LRUCache } from 'lru-cache';
import { BigInteger, measure, setKey, type Json } from '#libs/json';
import { CACHED_CHARACTERS_MAX } from './known-values.js';
import type { Growth } from './links.js';
import { headHash, textHash } from './sample-hash.js';

export type Large = string | unknown[] | Mapping;
type Mapping = Record<string, unknown>;

/** So many additions of one level are stored again as one of the next, so that reading a value takes few steps. */
const ADDITIONS_PER_LEVEL = 32;
/** One stream may have this many growing values that begin alike. */
const LOOKALIKES_MAX = 8;
const HEADS_KEPT = 1 << 16;
const VERSIONS_KEPT = 20_000;

/** A stored state of a growing value. */
interface Version {
  id: string;
  /** The number of characters, items or keys. */
  length: number;
  base: Version | undefined;
  level: number;
  /** The keys that a mapping has gained since its base. */
  keys: string[];
}

interface Grower {
  value: Large;
  size: number;
  version: Version;
}

/** What to store for a value that grows. `added` is the whole value if `growth` has no base. */
export interface Addition {
  added: Large;
  growth: Growth;
  /** Whether other streams and processes are likely to store an equal value. */
  isShared?: boolean;
}

const changing = new WeakMap<object, string>();

/**
 * Says that a mapping is the latest state of something that all streams share, so it may be stored as the entries that have
 * changed. Its replaced entries then stay in the store for as long as the mapping does.
 */
export function markAsStateOf(name: string, mapping: object): void {
  changing.set(mapping, name);
}

/**
 * Finds the text, lists and mappings that a stream stores again and again with more at their ends. A base lies wholly within
 * the value that refers to it, so a value keeps no other data alive. Only values that begin like an earlier one are held.
 */
export class Growers {
  /** Remembers the beginnings of recent values by their hashes alone. */
  #heads: Int32Array | undefined;
  /** A value that has only begun like an earlier one may never grow, so those get less room than the ones that have. */
  readonly #likely = poolOf(CACHED_CHARACTERS_MAX >> 2);
  readonly #grown = poolOf(CACHED_CHARACTERS_MAX);
  #versions: LRUCache<string, Version> | undefined;

  /** Gives the id of an equal value, or how to store this one, or nothing if the value is not likely to grow. */
  plan(stream: string, value: Large): string | Addition | undefined {
    const name = typeof value === 'string' ? undefined : changing.get(value);
    const head = name === undefined ? headHash(value) : 0;
    if (!this.#see(head) && name === undefined) return undefined;
    const series = textHash(name ?? stream, head);
    let best: { base: Version; keys: string[] } | undefined;
    for (const grower of this.#growersOf(series)) {
      const found = baseIn(grower, value, name !== undefined);
      if (found && found.base.length >= (best?.base.length ?? 0)) best = found;
    }
    if (!best) return { added: value, growth: { series }, isShared: name !== undefined };
    if (best.keys.length === 0 && best.base.length === lengthOf(value)) return best.base.id;
    const { base, level, keys } = merged(best.base, best.keys);
    return { added: addedTo(value, base, keys), growth: { series, base: base.id, level } };
  }

  /** To be called with each large value that has been read. */
  noteRead(value: Large): void {
    this.#see(headHash(value));
  }

  /** Holds a value that has been stored or read with a `Growth`, as a base for the next. */
  keep(id: string, value: Large, { added, growth }: Addition): void {
    const versions = (this.#versions ??= new LRUCache({ max: VERSIONS_KEPT }));
    const base = growth.base === undefined ? undefined : versions.get(growth.base);
    const keys = base && isMapping(added) ? Object.keys(added) : [];
    const version = { id, length: lengthOf(value), base, level: growth.level ?? 0, keys };
    versions.set(id, version);
    // The new version stands in for those that it has grown from.
    const others = this.#growersOf(growth.series).filter((other) => !descends(other.version, base));
    const size = Math.min(measure(value as Json), CACHED_CHARACTERS_MAX);
    const growers = [{ value, size, version }, ...others.slice(0, LOOKALIKES_MAX - 1)];
    const hasGrown = growers.some(({ version }) => version.base);
    (hasGrown ? this.#likely : this.#grown).delete(growth.series);
    (hasGrown ? this.#grown : this.#likely).set(growth.series, growers);
  }

  forget(): void {
    this.#likely.clear();
    this.#grown.clear();
    this.#versions = undefined;
  }

  #growersOf(series: number): Grower[] {
    return this.#grown.get(series) ?? this.#likely.get(series) ?? [];
  }

  /** Says whether a value with this beginning has been seen lately. */
  #see(head: number): boolean {
    const heads = (this.#heads ??= new Int32Array(HEADS_KEPT));
    const wasSeen = heads[head & (HEADS_KEPT - 1)] === head;
    heads[head & (HEADS_KEPT - 1)] = head;
    return wasSeen;
  }
}

function poolOf(maxSize: number): LRUCache<number, Grower[]> {
  return new LRUCache({ maxSize, sizeCalculation: (growers) => growers.reduce((sum, { size }) => sum + size, 1) });
}

export function emptyLike(value: Large): Large {
  return isMapping(value) ? {} : value.slice(0, 0);
}

export function withAdded(base: Large, added: Large): Large {
  if (typeof base === 'string') return base + (added as string);
  return Array.isArray(base) ? base.concat(added as unknown[]) : { ...base, ...(added as Mapping) };
}

/** Finds the latest of a grower's versions that the value holds whole, and for a mapping the keys to add to that. */
function baseIn(
  { value: old, version }: Grower,
  value: Large,
  mayReplace: boolean,
): { base: Version; keys: string[] } | undefined {
  if (isMapping(old) || isMapping(value)) {
    const keys = isMapping(old) && isMapping(value) ? changedKeys(old, value, mayReplace) : undefined;
    return keys && { base: version, keys };
  }
  if (typeof old !== typeof value) return undefined;
  const common = typeof old === 'string' ? undefined : commonItems(old, value as unknown[]);
  for (let base: Version | undefined = version; base; base = base.base) {
    const { length } = base;
    if (common === undefined ? value.slice(0, length) === old.slice(0, length) : length <= common)
      return { base, keys: [] };
  }
  return undefined;
}

function commonItems(old: unknown[], items: unknown[]): number {
  const most = Math.min(old.length, items.length);
  let count = 0;
  while (count < most && isIdentical(old[count], items[count])) count += 1;
  return count;
}

/** Gives nothing unless setting those keys on the old mapping gives the new one, with its keys in the same order. */
function changedKeys(old: Mapping, mapping: Mapping, mayReplace: boolean): string[] | undefined {
  const keys = Object.keys(mapping);
  const changed = keys.filter((key) => !Object.hasOwn(old, key) || !isIdentical(old[key], mapping[key]));
  if (!mayReplace && changed.some((key) => Object.hasOwn(old, key))) return undefined;
  return isIdentical(Object.keys({ ...old, ...pick(mapping, changed) }), keys) ? changed : undefined;
}

/** Unlike `sameJson`, this holds only for values that would be read back the same, key order and big integers included. */
function isIdentical(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false;
  if (a instanceof BigInteger || b instanceof BigInteger)
    return a instanceof BigInteger && b instanceof BigInteger && a.equals(b);
  if (Array.isArray(a) || Array.isArray(b))
    return Array.isArray(a) && Array.isArray(b) && a.length === b.length && commonItems(a, b) === a.length;
  const [keys, others] = [Object.keys(a), Object.keys(b)];
  const isSame = (key: string, index: number): boolean =>
    key === others[index] && isIdentical((a as Mapping)[key], (b as Mapping)[key]);
  return keys.length === others.length && keys.every(isSame);
}

/** Goes back over each full run of additions of one level, as a counter carries. */
function merged(latest: Version, added: string[]): { base: Version; level: number; keys: string[] } {
  let [base, level, keys] = [latest, 0, added];
  for (;;) {
    const run: Version[] = [];
    for (let at = base; at.base && at.level === level; at = at.base) run.push(at);
    if (run.length < ADDITIONS_PER_LEVEL - 1) return { base, level, keys };
    [base, level, keys] = [run.at(-1)!.base!, level + 1, keys.concat(run.flatMap((version) => version.keys))];
  }
}

function addedTo(value: Large, base: Version, keys: string[]): Large {
  if (!isMapping(value)) return value.slice(base.length);
  const added = new Set(keys);
  return pick(
    value,
    Object.keys(value).filter((key) => added.has(key)),
  );
}

function pick(mapping: Mapping, keys: string[]): Mapping {
  const picked: Mapping = {};
  for (const key of keys) setKey(picked, key, mapping[key]);
  return picked;
}

function descends(version: Version | undefined, ancestor: Version | undefined): boolean {
  return version !== undefined && (version.id === ancestor?.id || descends(version.base, ancestor));
}

function lengthOf(value: Large): number {
  return isMapping(value) ? Object.keys(value).length : value.length;
}

function isMapping(value: Large): value is Mapping {
  return typeof value !== 'string' && !Array.isArray(value);
}
