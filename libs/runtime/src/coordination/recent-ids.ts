const KEPT = 10_000;

/** A run, told by its seed from an earlier one that had its id and has been pruned. */
export type Ticket = { run: string; seed?: string };

/** The runs that have lately left a gate, so that a late append by an ousted owner cannot put one back. */
export class RecentIds {
  #newer = new Set<string>();
  #older = new Set<string>();

  add({ run, seed = run }: Ticket): void {
    if (this.#newer.size === KEPT) [this.#older, this.#newer] = [this.#newer, new Set()];
    this.#newer.add(seed);
  }

  has({ run, seed = run }: Ticket): boolean {
    return this.#newer.has(seed) || this.#older.has(seed);
  }
}
