import { BigInteger, measure, type Json } from '#libs/json';
import { Activation } from '../state/activation.js';
import { PlainCell, type Cell } from '../state/cells.js';
import type { RunState } from '../state/run-state.js';
import { Change } from '../state/step-result.js';
import { CHUNKED, fieldsOf, GROWING_VALUES, kindOf, partsOf, shallowCopy, shapeOf, VALUES } from './format.js';
import type { Chunk, Code, Fields, Row, Snapshot } from './format.js';

const CHUNK = 1024;
/** A larger value is stored once by its hash, so it adds no more than this. */
const INLINE_BYTES_MAX = 2048;
const FIELD_BYTES = 8;
const REFERENCE_BYTES = 64;

/** Caches the chunks of a list that can no longer change, from earlier snapshots. */
const fullChunks = new WeakMap<unknown[], Chunk[]>();

class TooLarge extends Error {}

/** Gives nothing, and gives up early, if it would take more than about `bytesMax` to store. */
export function takeSnapshot(state: RunState, bytesMax: number): Snapshot | undefined {
  try {
    return { objects: new Encoder(state, bytesMax).rows(), shape: shapeOf(state) };
  } catch (error) {
    if (error instanceof TooLarge) return undefined;
    throw error;
  }
}

class Encoder {
  readonly #parts: Map<unknown, number>;
  readonly #numbers: Map<object, number>;

  constructor(
    state: RunState,
    private bytesLeft: number,
  ) {
    this.#parts = new Map(partsOf(state.program).map((part, index) => [part, index]));
    this.#numbers = new Map([[state, 0]]);
  }

  rows(): Row[] {
    const rows: Row[] = [];
    // The map grows as rows are written, which walks the whole graph without recursion.
    for (const object of this.#numbers.keys()) rows.push(this.#row(object));
    return rows;
  }

  #row(object: object): Row {
    // The state has no kind of its own, and is known by its place.
    const row: Row = [kindOf(object) ?? 0];
    if (row[0] >= 0) {
      for (const name of fieldsOf(object)) row.push(this.#field(object, name));
      return row;
    }
    const cell = object as Cell;
    if (!(cell instanceof PlainCell)) this.#spend(cell.size);
    return [row[0], this.#share(cell.read())];
  }

  #field(owner: object, name: string): Code {
    const value = (owner as Fields)[name];
    if (typeof value !== 'object' || value === null || value instanceof Change) return this.#code(value);
    if (VALUES.has(name)) return this.#share(value as Json);
    if (GROWING_VALUES.has(name)) return this.#share(shallowCopy(value));
    return owner instanceof Activation && CHUNKED.has(name)
      ? this.#chunks(value as unknown[], owner)
      : this.#code(value);
  }

  #code(value: unknown): Code {
    this.#spend(typeof value === 'string' ? Math.min(value.length, INLINE_BYTES_MAX) : FIELD_BYTES);
    if (value === undefined) return null;
    if (value === null) return [];
    if (value instanceof BigInteger) return ['value', value];
    return typeof value === 'object' ? this.#object(value) : (value as string | number | boolean);
  }

  #object(value: object): Code {
    const number = this.#numbers.get(value);
    if (number !== undefined) return [number];
    if (this.#parts.has(value)) return ['plan', this.#parts.get(value)!];
    if (Array.isArray(value)) return ['list', [...(value as unknown[])].map((item) => this.#code(item))];
    if (value instanceof Set) return ['set', [...(value as Set<unknown>)].map((item) => this.#code(item))];
    if (value instanceof Map)
      return ['map', [...(value as Map<Json, unknown>)].map(([key, item]): [Json, Code] => [key, this.#code(item)])];
    if (kindOf(value) === undefined)
      return ['fields', Object.keys(value).map((name): [string, Code] => [name, this.#field(value, name)])];
    return [this.#numbers.set(value, this.#numbers.size).size - 1];
  }

  #chunks(list: unknown[], { open }: Activation): Code {
    const unsettled = new Set([...open.keys()].map((index) => Math.floor(index / CHUNK)));
    const full = fullChunks.get(list) ?? [];
    fullChunks.set(list, full);
    const chunks = Array.from({ length: Math.ceil(list.length / CHUNK) }, (_, index) => {
      if (full[index]) {
        this.#spend(REFERENCE_BYTES);
        return full[index];
      }
      const items: Chunk = list
        .slice(index * CHUNK, (index + 1) * CHUNK)
        .map((item) => (item === undefined ? [] : [item as Json]));
      if (items.length === CHUNK && !unsettled.has(index)) full[index] = items;
      else this.#spend(Math.min(measure(items), CHUNK * INLINE_BYTES_MAX));
      return items;
    });
    return ['chunks', chunks];
  }

  #share(value: Json): Code {
    this.#spend(Math.min(measure(value), INLINE_BYTES_MAX));
    return ['value', value];
  }

  #spend(bytes: number): void {
    if ((this.bytesLeft -= bytes) < 0) throw new TooLarge();
  }
}
