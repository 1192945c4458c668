import { linkedHashes } from '../values/large-values.js';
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

  private mark(text: string): void {
    for (const hash of linkedHashes(text)) {
      const value = this.used.has(hash) ? undefined : this.tables.value(hash);
      if (value === undefined) continue;
      this.used.add(hash);
      this.mark(value);
    }
  }
}
