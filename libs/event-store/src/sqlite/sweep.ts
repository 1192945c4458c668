import { isBytesId, linksOf } from '../stored-value.js';
import type { Removals, ValueRow } from './removals.js';
import { STEP_BYTES } from './steps.js';
import type { Tables } from './tables.js';

/** Removes the large values that nothing uses. It searches without the write lock, while others go on appending. */
export class Sweep {
  removed = 0;
  private readonly used = new Set<string>();
  private reached = 0;
  /** The values are visited newest first. A value is newer than its parts, so none is ever left without them. */
  private visited = Number.MAX_SAFE_INTEGER;
  private unused: ValueRow[] = [];

  constructor(
    private readonly tables: Tables,
    private readonly removals: Removals,
  ) {}

  get hasFound(): boolean {
    return this.unused.length > 0;
  }

  /** Looks at one more page of appends or of values. Says no once it has enough for a step, or has seen everything. */
  search(): boolean {
    if (this.markPage()) return true;
    if (this.unused.reduce((sum, { cost }) => sum + cost, 0) >= STEP_BYTES) return false;
    const rows = this.removals.valuesBefore(this.visited);
    this.unused.push(...rows.filter(({ hash }) => !this.used.has(hash)));
    this.visited = rows.at(-1)?.rowid ?? 0;
    return rows.length > 0;
  }

  /** Needs the write lock. Removes one step's worth of what the search has found, unless that has come into use since. */
  removeSome(): void {
    while (this.markPage());
    for (let room = STEP_BYTES; room > 0 && this.hasFound;) {
      const { hash, cost } = this.unused.shift()!;
      if (!this.used.has(hash)) this.removed += this.removals.deleteValue(hash);
      room -= cost;
    }
  }

  /** Says whether more appends may follow. */
  private markPage(): boolean {
    const last = this.tables.lastPosition();
    const { rows, full } = this.tables.allPage(this.reached, last, '');
    for (const [, , , , , text] of rows) this.mark(text);
    this.reached = full ? rows.at(-1)![0] : last;
    return full;
  }

  /** It does not recurse, since a chain of values and their bases can be very long. */
  private mark(text: string): void {
    const found = new Set(linksOf(text));
    for (const hash of found) {
      if (this.used.has(hash)) continue;
      const value = isBytesId(hash) ? '[]' : this.tables.value(hash);
      // Another sweep has taken it. If it is stored again, its parts must still be marked.
      if (value === undefined) continue;
      this.used.add(hash);
      for (const inner of linksOf(value)) found.add(inner);
    }
  }
}
