import { canonical } from '#libs/expression';
import { getKey, growing, jsonBytes, keyCount, noteKeyCount, setKey, type Json, type JsonObject } from '#libs/json';

/** One value of a variable, which never changes. `size` is in bytes of JSON. */
export interface Cell {
  readonly size: number;
  /** The value is good until the next use of this variable. To keep the value, `measure` it. */
  read(): Json;
}

export class PlainCell implements Cell {
  readonly size: number;

  constructor(private readonly value: Json) {
    this.size = jsonBytes(value);
  }

  read(): Json {
    return this.value;
  }
}

interface Store<Edit> {
  value: Json;
  /** Gives the edit that undoes this one. */
  apply(edit: Edit): Edit;
}

/**
 * All the versions of a list or mapping share one store. The version that was used last holds it, and every other is an
 * edit away from a neighbour (Baker's rerooting), so a write costs only what it adds.
 */
abstract class SharedCell<Edit, Shared extends Store<Edit>> implements Cell {
  #place: { store: Shared } | { neighbour: SharedCell<Edit, Shared>; edit: Edit };

  constructor(
    store: Shared,
    readonly size: number,
  ) {
    this.#place = { store };
  }

  read(): Json {
    return this.take().value;
  }

  protected take(): Shared {
    const way: SharedCell<Edit, Shared>[] = [this];
    let place = this.#place;
    for (; 'neighbour' in place; place = place.neighbour.#place) way.push(place.neighbour);
    for (let holder = way.pop()!, next; (next = way.pop()); holder = next) {
      holder.handOver(next, place.store, (next.#place as { edit: Edit }).edit);
    }
    return place.store;
  }

  protected handOver<To extends SharedCell<Edit, Shared>>(to: To, store: Shared, edit: Edit): To {
    this.#place = { neighbour: to, edit: store.apply(edit) };
    to.#place = { store };
    return to;
  }
}

/** Cut the list to `length`, then add `items`. */
type ListEdit = { length: number; items: Json[] };

class ListStore implements Store<ListEdit> {
  /** Only `union` needs this index of the list's items. */
  members: Set<string> | undefined;

  constructor(public value: Json[]) {}

  apply({ length, items }: ListEdit): ListEdit {
    if (!growing.has(this.value)) growing.add((this.value = this.value.slice()));
    const removed = this.value.splice(length);
    for (const item of removed) this.members?.delete(canonical(item));
    for (const item of items) {
      this.value.push(item);
      this.members?.add(canonical(item));
    }
    return { length, items: removed };
  }
}

export class ListCell extends SharedCell<ListEdit, ListStore> {
  static of(list: Json[]): ListCell {
    return new ListCell(new ListStore(list), jsonBytes(list));
  }

  append(items: Json[]): ListCell {
    if (items.length === 0) return this;
    const store = this.take();
    const { length } = store.value;
    const size = this.size + jsonBytes(items) - (length === 0 ? 2 : 1);
    return this.handOver(new ListCell(store, size), store, { length, items });
  }

  union(items: Json[]): ListCell {
    const store = this.take();
    const members = (store.members ??= new Set(store.value.map((item) => canonical(item))));
    const lacking = new Map<string, Json>();
    for (const item of items) {
      const key = canonical(item);
      if (!members.has(key) && !lacking.has(key)) lacking.set(key, item);
    }
    return this.append([...lacking.values()]);
  }
}

/** A value of undefined removes its key. */
type MappingEdit = [key: string, value: Json | undefined][];

class MappingStore implements Store<MappingEdit> {
  constructor(public value: JsonObject) {}

  apply(edit: MappingEdit): MappingEdit {
    if (!growing.has(this.value)) growing.add((this.value = { ...this.value }));
    const undo: MappingEdit = [];
    let count = keyCount(this.value);
    for (const [key, item] of edit) {
      const old = getKey(this.value, key);
      undo.push([key, old]);
      count += Number(item !== undefined) - Number(old !== undefined);
      if (item === undefined) delete this.value[key];
      else setKey(this.value, key, item);
    }
    noteKeyCount(this.value, count);
    return undo.reverse();
  }
}

export class MappingCell extends SharedCell<MappingEdit, MappingStore> {
  static of(mapping: JsonObject): MappingCell {
    return new MappingCell(new MappingStore(mapping), jsonBytes(mapping));
  }

  merge(mapping: JsonObject): MappingCell {
    const store = this.take();
    const edit = Object.entries(mapping);
    let { size } = this;
    for (const [key, item] of edit) {
      const old = getKey(store.value, key);
      const separators = size === '{}'.length ? 1 : 2;
      size += jsonBytes(item) + (old === undefined ? jsonBytes(key) + separators : -jsonBytes(old));
    }
    return this.handOver(new MappingCell(store, size), store, edit);
  }
}
