import { getHeapStatistics } from 'node:v8';
import { LRUCache } from 'lru-cache';
import { fingerprint } from './sample-hash.js';

/** A character may take two bytes, so the two caches of strings together hold up to an eighth of the heap. */
export const CACHED_CHARACTERS_MAX = Math.min(32 * 1024 * 1024, Math.floor(getHeapStatistics().heap_size_limit / 32));
const LOOKALIKES_MAX = 8;

interface KnownString {
  text: string;
  id: string;
}

/** Knows the ids of the values that are stored: of lists and mappings by identity, and of text by its content. */
export class StoredIds {
  readonly #containers = new WeakMap<object, string>();
  readonly #strings = new LRUCache<string, KnownString[]>({
    maxSize: CACHED_CHARACTERS_MAX,
    sizeCalculation: (known) => known.reduce((sum, { text }) => sum + text.length, 1),
  });

  ofContainer(value: object): string | undefined {
    return this.#containers.get(value);
  }

  ofString(text: string): string | undefined {
    const known = this.#strings.get(fingerprint(text))?.find((other) => other.text === text);
    // An equal copy was compared in full. Holding it instead makes its next use a comparison of pointers.
    if (known) known.text = text;
    return known?.id;
  }

  set(value: string | object, id: string): void {
    if (typeof value !== 'string') return void this.#containers.set(value, id);
    const key = fingerprint(value);
    const others = this.#strings.get(key)?.slice(0, LOOKALIKES_MAX - 1) ?? [];
    this.#strings.set(key, [{ text: value, id }, ...others]);
  }
}

/** Keeps the values that have been read, by id: lists and mappings for as long as something holds them. */
export class ReadValues {
  readonly #strings = new LRUCache<string, string>({
    maxSize: CACHED_CHARACTERS_MAX,
    sizeCalculation: (text) => text.length + 1,
  });
  readonly #containers = new Map<string, WeakRef<object>>();
  readonly #collected = new FinalizationRegistry<string>((id) => {
    if (!this.#containers.get(id)?.deref()) this.#containers.delete(id);
  });

  get(id: string): string | object | undefined {
    return this.#containers.get(id)?.deref() ?? this.#strings.get(id);
  }

  set(id: string, value: string | object): void {
    if (typeof value === 'string') return void this.#strings.set(id, value);
    this.#containers.set(id, new WeakRef(value));
    this.#collected.register(value, id);
  }
}
