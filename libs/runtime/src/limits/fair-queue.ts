import TinyQueue from 'tinyqueue';

interface Entry<Item> {
  item: Item;
  round: number;
  order: number;
}

/** A queue in which runs take turns: a run's next item goes one round after its last, and a newcomer joins this round. */
export class FairQueue<Item extends { readonly root: string }> {
  readonly #entries = new Map<Item, Entry<Item>>();
  readonly #runs = new Map<string, { round: number; count: number }>();
  #heap = heapOf<Item>([]);
  #round = 0;
  #order = 0;

  get size(): number {
    return this.#entries.size;
  }

  /** Gives each root run that has items here, with their number, in order of coming. */
  *runs(): Generator<[root: string, count: number]> {
    for (const [root, { count }] of this.#runs) yield [root, count];
  }

  /** An urgent item goes before all that are not. */
  add(item: Item, isUrgent = false): void {
    const run = this.#runs.get(item.root) ?? { round: 0, count: 0 };
    if (run.count++ === 0) this.#runs.set(item.root, run);
    if (!isUrgent) run.round = Math.max(run.round, this.#round) + 1;
    const entry = { item, round: isUrgent ? 0 : run.round, order: this.#order++ };
    this.#entries.set(item, entry);
    this.#heap.push(entry);
  }

  take(): Item | undefined {
    for (let entry; (entry = this.#heap.pop());) {
      if (this.#entries.get(entry.item) !== entry) continue;
      this.#round = Math.max(this.#round, entry.round);
      this.remove(entry.item);
      return entry.item;
    }
    return undefined;
  }

  /** The heap cannot lose an entry from its middle, so it is built again once most of its entries are stale. */
  remove(item: Item): void {
    if (!this.#entries.delete(item)) return;
    if (--this.#runs.get(item.root)!.count === 0) this.#runs.delete(item.root);
    if (this.#heap.length > 2 * this.size) this.#heap = heapOf([...this.#entries.values()]);
  }
}

function heapOf<Item>(entries: Entry<Item>[]): TinyQueue<Entry<Item>> {
  return new TinyQueue(entries, (a, b) => a.round - b.round || a.order - b.order);
}
