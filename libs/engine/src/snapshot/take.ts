import type { Json } from '#libs/expression';
import { Activation } from '../state/activation.js';
import { PlainCell, type Cell } from '../state/cells.js';
import { measure } from '../state/measure.js';
import type { RunState } from '../state/run-state.js';
import { Change } from '../state/step-result.js';
import { CHUNKED, fieldsOf, GROWING_VALUES, kindOf, partsOf, shallowCopy, shapeOf, VALUES } from './format.js';
import type { Chunk, Code, Fields, Row, Snapshot } from './format.js';

const CHUNK = 1024;
/** A larger value is stored once by its hash, so it adds no more than this. */
const INLINE_BYTES_MAX = 2048;
const FIELD_BYTES = 8;
const REFERENCE_BYTES = 64;

/** The chunks of a list that can no longer change, from earlier snapshots. */
const fullChunks = new WeakMap<unknown[], Chunk[]>();

class TooLarge extends Error {}

/** Gives nothing, and gives up early, if it would take more than about `bytesMax` to store. */
export function takeSnapshot(state: RunState, bytesMax: number): Snapshot | undefined {
  const parts = new Map(partsOf(state.program).map((part, index) => [part, index]));
  const numbers = new Map<object, number>([[state, 0]]);
  let bytes = 0;

  function spend(more: number): void {
    if ((bytes += more) > bytesMax) throw new TooLarge();
  }

  function share(value: Json): Code {
    spend(Math.min(measure(value), INLINE_BYTES_MAX));
    return ['value', value];
  }

  function chunk(list: unknown[], { open }: Activation): Code {
    const unsettled = new Set([...open.keys()].map((index) => Math.floor(index / CHUNK)));
    const full = fullChunks.get(list) ?? [];
    fullChunks.set(list, full);
    const chunks = Array.from({ length: Math.ceil(list.length / CHUNK) }, (_, index) => {
      if (full[index]) {
        spend(REFERENCE_BYTES);
        return full[index];
      }
      const items: Chunk = list
        .slice(index * CHUNK, (index + 1) * CHUNK)
        .map((item) => (item === undefined ? [] : [item as Json]));
      if (items.length === CHUNK && !unsettled.has(index)) full[index] = items;
      else spend(Math.min(measure(items), CHUNK * INLINE_BYTES_MAX));
      return items;
    });
    return ['chunks', chunks];
  }

  function encodeField(owner: object, name: string): Code {
    const value = (owner as Fields)[name];
    if (typeof value !== 'object' || value === null || value instanceof Change) return encode(value);
    if (VALUES.has(name)) return share(value as Json);
    if (GROWING_VALUES.has(name)) return share(shallowCopy(value));
    return owner instanceof Activation && CHUNKED.has(name) ? chunk(value as unknown[], owner) : encode(value);
  }

  function encode(value: unknown): Code {
    spend(typeof value === 'string' ? Math.min(value.length, INLINE_BYTES_MAX) : FIELD_BYTES);
    if (value === undefined) return null;
    if (value === null) return [];
    if (typeof value !== 'object') return value as string | number | boolean;
    if (parts.has(value)) return ['plan', parts.get(value)!];
    if (Array.isArray(value)) return ['list', Array.from(value, encode)];
    if (value instanceof Set) return ['set', Array.from(value, encode)];
    if (value instanceof Map)
      return ['map', Array.from(value, ([key, item]): [Json, Code] => [key as Json, encode(item)])];
    if (kindOf(value) === undefined)
      return ['fields', Object.keys(value).map((name): [string, Code] => [name, encodeField(value, name)])];
    if (!numbers.has(value)) numbers.set(value, numbers.size);
    return [numbers.get(value)!];
  }

  function row(object: object): Row {
    // The state has no kind of its own, and is known by its place.
    const kind = kindOf(object) ?? 0;
    if (kind >= 0) return [kind, ...fieldsOf(object).map((name) => encodeField(object, name))];
    const cell = object as Cell;
    if (!(cell instanceof PlainCell)) spend(cell.size);
    return [kind, share(cell.read())];
  }

  try {
    const objects: Row[] = [];
    // The map grows as rows are written, which walks the whole graph without recursion.
    for (const object of numbers.keys()) objects.push(row(object));
    return { shape: shapeOf(state), objects };
  } catch (error) {
    if (error instanceof TooLarge) return undefined;
    throw error;
  }
}
