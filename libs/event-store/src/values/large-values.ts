import { createHash } from 'node:crypto';
import { getHeapStatistics } from 'node:v8';
import { LRUCache } from 'lru-cache';
import { BigInteger } from '#libs/json';

/** Past about this many characters of JSON, a value is stored on its own. */
const INLINE_MAX = 2048;
const LINK_SIZE = 56;
const SCALAR_SIZE = 5;
/** What a big integer takes on top of its digits: quotes, and its entry among the links. */
const BIG_INTEGER_SIZE = 12;
/** The list of events and each event in it stay in their append, whatever their size. */
const DEPTH_FIRST_CUT = 2;
/** Down to here, a quick look first finds most values small. It looks again at each level, so it must stop somewhere. */
const DEPTH_GLANCED = 8;
/** A character may take two bytes, so the two caches of strings together hold up to an eighth of the heap. */
const CACHED_CHARACTERS_MAX = Math.min(128 * 1024 * 1024, Math.floor(getHeapStatistics().heap_size_limit / 32));
const FINGERPRINT_SAMPLES = 32;
const LOOKALIKES_MAX = 8;

type Container = Record<string | number, unknown>;

/** The link that says that the text in its place is the digits of a big integer. */
const BIG_INTEGER = 0;

/** The hash of the value that belongs here, the mark of a big integer, or the keys under which such values belong. */
export type Link = string | typeof BIG_INTEGER | [key: string | number, link: Link][];

/** A value with its large parts taken out. */
interface Cut {
  rest: unknown;
  link: Link;
  size: number;
}

interface KnownString {
  text: string;
  hash: string;
}

type Save = (hash: string, value: string | Uint8Array) => void;
type Load = (hash: string) => string | Uint8Array | Promise<string | Uint8Array>;

/**
 * Turns events into text and back, keeping each large value once, under its hash.
 *
 * A text is `[value]` or `[value, links]`. The links stand beside the data and not in it, so no data can be taken
 * for one, and reading needs no walk. They also tell big integers from text, as both are written in quotes.
 */
export class LargeValues {
  private timesForgotten = 0;
  private containerHashes = new WeakMap<object, string>();
  private readonly stringHashes = new LRUCache<string, KnownString[]>({
    maxSize: CACHED_CHARACTERS_MAX,
    sizeCalculation: (known) => known.reduce((sum, { text }) => sum + text.length, 1),
  });
  private readonly strings = new LRUCache<string, string>({
    maxSize: CACHED_CHARACTERS_MAX,
    sizeCalculation: (text) => text.length + 1,
  });
  private readonly containers = new Map<string, WeakRef<object>>();
  private readonly collected = new FinalizationRegistry<string>((hash) => {
    if (!this.containers.get(hash)?.deref()) this.containers.delete(hash);
  });

  /** Gives `save` the values not yet known to be stored, parts first. If they are then lost, call `forgetSaved`. */
  encode(events: readonly object[], save: Save): string {
    const cut = this.cut(events, 0, save);
    return JSON.stringify(typeof cut === 'number' ? [events] : [cut.rest, cut.link]);
  }

  /** Every use of one large value gives the same object, which must not be changed. */
  async decode(text: string, load: Load): Promise<unknown> {
    return this.restore(JSON.parse(text) as [unknown, Link?], load);
  }

  /** Decodes a text that is already parsed. */
  restore([rest, link]: [unknown, Link?], load: Load): Promise<unknown> {
    return link ? this.fill(rest, link, load) : Promise.resolve(rest);
  }

  forgetSaved(): void {
    this.timesForgotten++;
    this.containerHashes = new WeakMap();
    this.stringHashes.clear();
  }

  /** What remains of `room` after a value, counted as `cut` counts. It gives up once there is none, so it is always quick. */
  private roomLeft(value: unknown, room: number, depth = 0): number {
    if (typeof value === 'string') return room - value.length - 2;
    if (typeof value !== 'object' || value === null) return room - SCALAR_SIZE;
    room -= 2;
    if (Array.isArray(value)) {
      if (value.length > room) return -1;
      for (let index = 0; index < value.length && room >= 0; index++)
        room = this.roomLeft(value[index], room - 1, depth + 1);
    } else {
      // Listing the keys of a large mapping is itself slow.
      if (depth > 0 && this.containerHashes.has(value)) return -1;
      // It needs a link, so nothing that holds one stays whole.
      if (value instanceof BigInteger) return -1;
      for (const key in value)
        if ((room = this.roomLeft((value as Container)[key], room - key.length - 4, depth + 1)) < 0) break;
    }
    return room;
  }

  /** Gives only the size of a value that stays whole, so that the usual event is measured without being copied. */
  private cut(value: unknown, depth: number, save: Save): number | Cut {
    if (typeof value === 'string') {
      if (value.length <= INLINE_MAX) return value.length + 2;
      return linkTo(this.hashOfString(value) ?? this.store(value, [value], save));
    }
    if (typeof value !== 'object' || value === null) return SCALAR_SIZE;
    if (value instanceof BigInteger) {
      return { rest: value.digits, link: BIG_INTEGER, size: value.digits.length + BIG_INTEGER_SIZE };
    }
    const known = depth < DEPTH_FIRST_CUT ? undefined : this.containerHashes.get(value);
    if (known !== undefined) return linkTo(known);
    const room = depth < DEPTH_GLANCED ? this.roomLeft(value, INLINE_MAX) : -1;
    if (room >= 0) return INLINE_MAX - room;

    const keys = Array.isArray(value) ? undefined : Object.keys(value);
    const count = (keys ?? (value as unknown[])).length;
    let size = 2 + count;
    let rest: Container | undefined;
    let link: Exclude<Link, string | number> | undefined;
    for (let index = 0; index < count; index++) {
      const key = keys ? keys[index]! : index;
      if (typeof key === 'string') size += key.length + 3;
      const part = this.cut((value as Container)[key], depth + 1, save);
      if (typeof part === 'number') {
        size += part;
        continue;
      }
      rest ??= (keys ? { ...value } : [...(value as unknown[])]) as Container;
      rest[key] = part.rest;
      (link ??= []).push([key, part.link]);
      size += part.size;
    }
    if (size <= INLINE_MAX || depth < DEPTH_FIRST_CUT) return link ? { rest, link, size } : size;
    return linkTo(this.store(value, link ? [rest, link] : [value], save));
  }

  private store(value: string | object, encoded: unknown[], save: Save): string {
    const text = JSON.stringify(encoded);
    const hash = createHash('sha256').update(text).digest('base64url');
    save(hash, text);
    this.rememberHash(value, hash);
    return hash;
  }

  private hashOfString(text: string): string | undefined {
    const known = this.stringHashes.get(fingerprint(text))?.find((other) => other.text === text);
    // An equal copy was compared in full. Holding it instead makes its next use a comparison of pointers.
    if (known) known.text = text;
    return known?.hash;
  }

  private rememberHash(value: string | object, hash: string): void {
    if (typeof value !== 'string') {
      this.containerHashes.set(value, hash);
      return;
    }
    const key = fingerprint(value);
    const others = this.stringHashes.get(key)?.slice(0, LOOKALIKES_MAX - 1) ?? [];
    this.stringHashes.set(key, [{ text: value, hash }, ...others]);
  }

  private async fill(rest: unknown, link: Exclude<Link, number>, load: Load): Promise<unknown> {
    if (typeof link === 'string') return this.cached(link) ?? this.fetch(link, load);
    const container = rest as Container;
    for (const [key, inner] of link) {
      const part = container[key];
      container[key] = inner === BIG_INTEGER ? BigInteger.parse(part as string) : await this.fill(part, inner, load);
    }
    return container;
  }

  private async fetch(hash: string, load: Load): Promise<unknown> {
    const { timesForgotten } = this;
    const value = (await this.decode((await load(hash)) as string, load)) as string | object;
    const fetchedMeanwhile = this.cached(hash);
    if (fetchedMeanwhile !== undefined) return fetchedMeanwhile;
    if (typeof value === 'string') {
      this.strings.set(hash, value);
    } else {
      this.containers.set(hash, new WeakRef(value));
      this.collected.register(value, hash);
    }
    // Otherwise a sweep may have removed it since it was loaded.
    if (timesForgotten === this.timesForgotten) this.rememberHash(value, hash);
    return value;
  }

  private cached(hash: string): string | object | undefined {
    return this.containers.get(hash)?.deref() ?? this.strings.get(hash);
  }
}

/** The values that an encoded text refers to directly. */
export function linkedHashes(text: string): string[] {
  return hashesIn((JSON.parse(text) as [unknown, Link?])[1]);
}

export function hashesIn(link: Link = []): string[] {
  if (link === BIG_INTEGER) return [];
  return typeof link === 'string' ? [link] : link.flatMap(([, inner]) => hashesIn(inner));
}

function linkTo(hash: string): Cut {
  return { rest: null, link: hash, size: LINK_SIZE };
}

/** V8 hashes a very long string by its length alone, so as keys all those of one length would collide. */
function fingerprint(text: string): string {
  const stride = Math.floor(text.length / FINGERPRINT_SAMPLES);
  let mixed = 0;
  for (let index = 0; index < FINGERPRINT_SAMPLES; index++) {
    mixed = Math.imul(mixed, 31) + text.charCodeAt(index);
    mixed = Math.imul(mixed, 31) + text.charCodeAt(index * stride);
    mixed = Math.imul(mixed, 31) + text.charCodeAt(text.length - 1 - index);
  }
  return `${text.length}:${mixed}`;
}
