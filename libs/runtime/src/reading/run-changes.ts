/** Tells the watchers of a run, by its id, that it may have changed, in this process or in the store. */
export class RunChanges {
  readonly #listeners = new Map<string, Set<() => void>>();

  /** `onUnwatched` is called when a run has lost its last watcher. */
  constructor(private readonly onUnwatched: (id: string) => void) {}

  isWatched(id: string): boolean {
    return this.#listeners.size > 0 && this.#listeners.has(id);
  }

  /** Gives the function that ends the subscription. */
  subscribe(id: string, listener: () => void): () => void {
    const listeners = this.#listeners.get(id) ?? new Set();
    this.#listeners.set(id, listeners.add(listener));
    return () => {
      if (!listeners.delete(listener) || listeners.size > 0) return;
      this.#listeners.delete(id);
      this.onUnwatched(id);
    };
  }

  emit(id: string): void {
    const listeners = this.#listeners.size > 0 && this.#listeners.get(id);
    if (listeners) for (const listener of listeners) listener();
  }

  emitAll(): void {
    for (const id of [...this.#listeners.keys()]) this.emit(id);
  }
}
