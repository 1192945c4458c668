import { createHash, randomBytes } from 'node:crypto';
import { BigInteger, sizeIfFlat } from '#libs/json';
import { emptyLike, Growers, withAdded, type Addition, type Large } from './growth.js';
import { ReadValues, StoredIds } from './known-values.js';
import { BIG_INTEGER, without, type Encoded, type Growth, type Link } from './links.js';

/** Past about this many characters of JSON, a value is stored on its own. */
const INLINE_MAX = 2048;
/**
 * From this size, a value is named by its hash, so that equal copies are stored once. A smaller one gets the next name in
 * order, since a hash would cost more than the value: it lands on a page of the index that no other value of the commit has.
 */
const HASHED_FROM = 64 * 1024;
const LINK_SIZE = 40;
const SCALAR_SIZE = 5;
/** What a big integer takes on top of its digits: quotes, and its entry among the links. */
const BIG_INTEGER_SIZE = 12;
/** The list of events and each event in it stay in their append, whatever their size. */
const DEPTH_FIRST_CUT = 2;
/** No other id has this character. */
const BYTES_PREFIX = '.';

type Container = Record<string | number, unknown>;

/** A value with its large parts taken out. */
interface Cut {
  rest: unknown;
  link: Link;
  size: number;
}

type Save = (id: string, value: string | Uint8Array) => void;
type Load = (id: string) => string | Uint8Array | Promise<string | Uint8Array>;

/**
 * Turns events into text and back. Each large value is stored once, however often events hold it. One that has grown from an
 * earlier value is stored as what was added, and a binary one as its bytes.
 */
export class LargeValues {
  #stored = new StoredIds();
  readonly #read = new ReadValues();
  readonly #growers = new Growers();
  readonly #idPrefix = Date.now().toString(36) + randomBytes(8).toString('base64url');
  #idsMade = 0;
  /** These belong to the call of `encode` that is under way. */
  #stream = '';
  #save: Save = () => {};

  /** A store in which a value is cheap to read may take smaller lists and mappings out of their events. */
  constructor(private readonly inlineMax = INLINE_MAX) {}

  /** Gives `save` the values not yet known to be stored, parts first. If they are then lost, call `forgetSaved`. */
  encode(stream: string, events: readonly object[], save: Save): string {
    this.#stream = stream;
    this.#save = save;
    const cut = this.#cut(events, 0);
    return JSON.stringify(typeof cut === 'number' ? [events] : [cut.rest, cut.link]);
  }

  /** Every use of one large value gives the same object, which must not be changed. */
  async decode(text: string, load: Load, unneeded?: ReadonlySet<string>): Promise<unknown> {
    const [rest, link] = JSON.parse(text) as Encoded;
    return this.restore([rest, link && unneeded ? without(link, unneeded) : link], load);
  }

  /** Does the same for a text that is already parsed. */
  restore([rest, link]: Encoded, load: Load): Promise<unknown> {
    return link ? this.#fill(rest, link, load) : Promise.resolve(rest);
  }

  forgetSaved(): void {
    this.#stored = new StoredIds();
    this.#growers.forget();
  }

  /** Gives only the size of a value that stays whole, so that the usual event is measured without being copied. */
  #cut(value: unknown, depth: number, key?: string | number): number | Cut {
    if (typeof value === 'string') {
      if (value.length <= INLINE_MAX) return value.length + 2;
      return linkTo(this.#stored.ofString(value) ?? this.#storeText(value, key));
    }
    if (typeof value !== 'object' || value === null) return SCALAR_SIZE;
    if (value instanceof BigInteger)
      return { rest: value.digits, link: BIG_INTEGER, size: value.digits.length + BIG_INTEGER_SIZE };
    const known = depth < DEPTH_FIRST_CUT ? undefined : this.#stored.ofContainer(value);
    if (known !== undefined) return linkTo(known);
    const cut =
      sizeIfFlat(value, this.inlineMax) ??
      (Array.isArray(value) ? this.#cutItems(value, depth + 1) : this.#cutEntries(value as Container, depth + 1));
    return sizeOf(cut) <= this.inlineMax || depth < DEPTH_FIRST_CUT ? cut : linkTo(this.#store(value as Large, cut));
  }

  #cutItems(items: unknown[], depth: number): number | Cut {
    let size = 2 + items.length;
    let cut: Cut | undefined;
    for (let index = 0; index < items.length; index++) {
      const part = this.#cut(items[index], depth);
      if (typeof part !== 'number') replace((cut ??= { rest: items.slice(), link: [], size: 0 }), index, part);
      size += sizeOf(part);
    }
    if (cut) cut.size = size;
    return cut ?? size;
  }

  #cutEntries(mapping: Container, depth: number): number | Cut {
    let size = 2;
    let cut: Cut | undefined;
    for (const key in mapping) {
      const part = this.#cut(mapping[key], depth, key);
      if (typeof part !== 'number') replace((cut ??= { rest: { ...mapping }, link: [], size: 0 }), key, part);
      size += key.length + 4 + sizeOf(part);
    }
    if (cut) cut.size = size;
    return cut ?? size;
  }

  #storeText(text: string, key: string | number | undefined): string {
    const bytes = key === 'base64' ? Buffer.from(text, 'base64') : undefined;
    if (bytes?.toString('base64') !== text) return this.#store(text, text.length);
    const id = BYTES_PREFIX + hashOf(bytes);
    this.#save(id, bytes);
    this.#stored.set(text, id);
    return id;
  }

  #store(value: Large, cut: number | Cut): string {
    const plan = this.#growers.plan(this.#stream, value);
    const id =
      typeof plan === 'string' ? plan : plan ? this.#saveGrowing(value, cut, plan) : this.#saveEncoded(value, cut);
    this.#stored.set(value, id);
    return id;
  }

  #saveGrowing(value: Large, cut: number | Cut, plan: Addition): string {
    // The mark would keep a hash from finding equal copies, so it goes on an empty addition to the plain value.
    if (plan.growth.base === undefined && (plan.isShared || sizeOf(cut) >= HASHED_FROM)) {
      const base = this.#saveEncoded(value, cut, undefined, 0);
      plan = { added: emptyLike(value), growth: { ...plan.growth, base } };
    }
    const { added, growth } = plan;
    if (added !== value) cut = typeof added === 'string' ? 0 : this.#cut(added, DEPTH_FIRST_CUT - 1);
    const id = this.#saveEncoded(added, cut, growth);
    this.#growers.keep(id, value, plan);
    return id;
  }

  #saveEncoded(value: Large, cut: number | Cut, growth?: Growth, hashedFrom = HASHED_FROM): string {
    const encoded: Encoded = typeof cut === 'number' ? [value] : [cut.rest, cut.link];
    if (growth) encoded[2] = growth;
    const text = JSON.stringify(encoded);
    const id =
      text.length >= hashedFrom ? hashOf(text) : this.#idPrefix + (this.#idsMade++).toString(36).padStart(6, '0');
    this.#save(id, text);
    return id;
  }

  async #fill(rest: unknown, link: Exclude<Link, number>, load: Load): Promise<unknown> {
    if (typeof link === 'string') return this.#read.get(link) ?? this.#fetch(link, load);
    const container = rest as Container;
    for (const [key, inner] of link) {
      const part = container[key];
      container[key] = inner === BIG_INTEGER ? BigInteger.parse(part as string) : await this.#fill(part, inner, load);
    }
    return container;
  }

  async #fetch(id: string, load: Load): Promise<unknown> {
    const stored = this.#stored;
    const loaded = await load(id);
    const encoded: Encoded =
      typeof loaded === 'string' ? (JSON.parse(loaded) as Encoded) : [Buffer.from(loaded).toString('base64')];
    const growth = encoded[2];
    const added = (await this.restore(encoded, load)) as Large;
    const value = growth?.base ? withAdded((await this.#fill(null, growth.base, load)) as Large, added) : added;
    const fetchedMeanwhile = this.#read.get(id);
    if (fetchedMeanwhile !== undefined) return fetchedMeanwhile;
    this.#read.set(id, value);
    // Otherwise a sweep may have removed the value since it was loaded.
    if (stored !== this.#stored) return value;
    stored.set(value, id);
    this.#growers.noteRead(value);
    if (growth) this.#growers.keep(id, value, { added, growth });
    return value;
  }
}

function replace({ rest, link }: Cut, key: string | number, part: Cut): void {
  (rest as Container)[key] = part.rest;
  (link as [string | number, Link][]).push([key, part.link]);
}

function sizeOf(cut: number | Cut): number {
  return typeof cut === 'number' ? cut : cut.size;
}

function linkTo(id: string): Cut {
  return { rest: null, link: id, size: LINK_SIZE };
}

function hashOf(data: string | Uint8Array): string {
  return createHash('sha256').update(data).digest('base64url');
}
