import { randomBytes } from 'node:crypto';
import { ALWAYS_INLINE, type StoredEvent } from '#libs/event-store';
import { measure, type Json } from '#libs/json';

/** A store keeps a larger part as a value of its own, which only a sweep would remove. */
const PART_BYTES = ALWAYS_INLINE * 0.75;
/** A part of this size holds a value that every store keeps on its own. */
const LINKING_FROM = 3000;
const LINKING_PART_BYTES = 200;
/** This is well under what any store takes in one write. */
const APPEND_BYTES = 256 * 1024;
/** `measure` gives no size for a value at the limit of depth once an event holds it. */
const DEEP_VALUE_BYTES = 1024 * 1024;

/** A checkpoint is a fold as JSON. Its lists may have any length, so it is stored as many small events. */
export interface CheckpointPart<State = object> {
  type: 'checkpoint';
  id: string;
  /** The revision of the last event in the fold. Other writers' events may lie between that event and any part. */
  of: number;
  index: number;
  count: number;
  /** The first part has every field. The others have further items of the lists. */
  state: Partial<State>;
}

type Fields = Record<string, unknown>;

export function sizeOf(value: unknown): number {
  const size = measure(value as Json);
  return size < Infinity ? size : DEEP_VALUE_BYTES;
}

/** Gives about what it takes to store a part again. A large value is stored once, so the part only links to it. */
export function ownSizeOf(part: CheckpointPart): number {
  const size = sizeOf(part);
  return size > LINKING_FROM ? LINKING_PART_BYTES : size;
}

export function isPart(event: StoredEvent): event is CheckpointPart {
  return event.type === 'checkpoint';
}

/** Whether the event is a whole checkpoint in which every list is empty. */
export function isBlank(event: StoredEvent): boolean {
  const isEmpty = (value: unknown): boolean => !Array.isArray(value) || value.length === 0;
  return isPart(event) && event.count === 1 && Object.values(event.state).every(isEmpty);
}

/** Gives the appends that store a fold's state. */
export function splitCheckpoint(state: object, of: number): CheckpointPart[][] {
  const fields = Object.entries(state) as [string, unknown][];
  const head = Object.fromEntries(fields.map(([name, value]) => [name, Array.isArray(value) ? [] : value]));
  const items = fields.flatMap(([name, list]) =>
    Array.isArray(list) ? list.map((item: unknown) => ({ name, item })) : [],
  );
  const groups = grouped(items, ({ item }) => sizeOf(item) + 1, PART_BYTES, sizeOf(head));
  const id = randomBytes(6).toString('base64url');
  const parts = groups.map((group, index): CheckpointPart => {
    const lists: Fields = index === 0 ? head : {};
    for (const { name, item } of group) ((lists[name] ??= []) as unknown[]).push(item);
    return { type: 'checkpoint', id, of, index, count: groups.length, state: lists };
  });
  return grouped(parts, sizeOf, APPEND_BYTES, 0);
}

/** Gives the state once the parts hold a whole checkpoint of that revision. A writer that died may have left half of one. */
export class CheckpointJoiner {
  readonly #states = new Map<string, Fields>();

  constructor(private readonly of: number) {}

  add({ id, of, index, count, state }: CheckpointPart): object | undefined {
    if (of !== this.of) return undefined;
    const joined = this.#states.get(id) ?? {};
    this.#states.set(id, joined);
    for (const [name, value] of Object.entries(state) as [string, unknown][]) {
      if (Array.isArray(value)) ((joined[name] ??= []) as unknown[]).push(...(value as unknown[]));
      else joined[name] = value;
    }
    return index === count - 1 ? joined : undefined;
  }
}

/** Fills groups up to a size, in order. The first group starts with `used` taken, and is there even with no items. */
function grouped<Item>(items: Item[], size: (item: Item) => number, max: number, used: number): Item[][] {
  const groups: Item[][] = [[]];
  for (const item of items) {
    const bytes = size(item);
    if (used > 0 && used + bytes > max) {
      groups.push([]);
      used = 0;
    }
    groups.at(-1)!.push(item);
    used += bytes;
  }
  return groups;
}
