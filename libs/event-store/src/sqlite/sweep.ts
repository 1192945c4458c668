import { isBytesId, linksOf } from '../stored-value.js';
import type { Tables } from './tables.js';

/** Finds the large values in use. Most of that is done a page at a time, while others go on appending. */
export class Sweep {
  private readonly used = new Set<string>();
  private reached = 0;

  constructor(private readonly tables: Tables) {}

  /** Says whether more appends may follow. */
  markPage(): boolean {
    const { rows, full } = this.tables.allPage(this.reached, this.tables.lastPosition(), '');
    for (const [position, , , , , text] of rows) {
      this.mark(text);
      this.reached = position;
    }
    return full;
  }

  /** Needs the write lock. Gives how many values it removed. */
  finish(): number {
    while (this.markPage());
    const unused = this.tables.hashes().filter((hash) => !this.used.has(hash));
    for (const hash of unused) this.tables.deleteValue(hash);
    return unused.length;
  }

  /** It does not recurse, since a chain of values and their bases can be very long. */
  private mark(text: string): void {
    const found = new Set(linksOf(text));
    for (const hash of found) {
      if (this.used.has(hash)) continue;
      this.used.add(hash);
      if (!isBytesId(hash)) for (const inner of linksOf(this.tables.value(hash) ?? '[]')) found.add(inner);
    }
  }
}
