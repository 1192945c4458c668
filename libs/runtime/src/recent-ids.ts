const KEPT = 10_000;

/** The runs that have lately left a gate, so that a late append by an ousted owner cannot put one back. */
export class RecentIds {
  #newer = new Set<string>();
  #older = new Set<string>();

  add(id: string): void {
    if (this.#newer.size === KEPT) [this.#older, this.#newer] = [this.#newer, new Set()];
    this.#newer.add(id);
  }

  has(id: string): boolean {
    return this.#newer.has(id) || this.#older.has(id);
  }
}
