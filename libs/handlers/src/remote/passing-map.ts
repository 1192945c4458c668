const REMOVALS_PER_COPY = 128;

/** A map that entries pass through quickly. It copies itself now and then, for the reason that `renewTables` gives. */
export class PassingMap<Value> {
  #map = new Map<string, Value>();
  #removals = 0;

  get size(): number {
    return this.#map.size;
  }

  get(id: string): Value | undefined {
    return this.#map.get(id);
  }

  set(id: string, value: Value): void {
    this.#map.set(id, value);
  }

  delete(id: string): void {
    if (!this.#map.delete(id) || ++this.#removals < Math.max(REMOVALS_PER_COPY, 4 * this.#map.size)) return;
    this.#map = new Map(this.#map);
    this.#removals = 0;
  }

  /** Gives the values as they are now, so that the caller may change the map. */
  values(): Value[] {
    return [...this.#map.values()];
  }
}
