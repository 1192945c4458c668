import { type Append, ConflictError } from './event-store.js';
import type { LargeValues } from './large-values.js';
import { codeOf } from './sqlite-errors.js';
import { type Head, type Tables, TAIL_MAX } from './sqlite-tables.js';
import { notJson } from './store-errors.js';

const HEADS_MAX = 50_000;

/** Commits groups of appends. It remembers where streams end, for as long as nobody else appends to them. */
export class Writer {
  private readonly heads = new Map<string, Head>();
  /** Everything up to here was written by this connection, or has been caught up with. */
  private position = 0;

  constructor(
    private readonly tables: Tables,
    private readonly values: LargeValues,
    /** Each is given the names of the streams that other connections are found to have appended to. */
    private readonly watches: ReadonlySet<Set<string>>,
  ) {}

  /** Gives, for each append, the reason why it alone was refused. Throws when the whole commit fails. */
  commit(appends: readonly Append[]): (Error | undefined)[] {
    let position: number | undefined;
    try {
      return this.tables.transaction('beginWrite', () => {
        this.catchUp();
        position = this.position;
        if (this.heads.size > HEADS_MAX) this.heads.clear();
        return appends.map((append) => this.write(append));
      });
    } catch (error) {
      if (position !== undefined) {
        this.position = position;
        this.forget();
      }
      throw error;
    }
  }

  /** Takes note of what other connections have appended. */
  catchUp(): void {
    const last = this.tables.lastPosition();
    if (last === this.position) return;
    if (this.watches.size === 0 && last - this.position > TAIL_MAX) {
      this.forget();
    } else {
      if (this.tables.hasRemovalAfter(this.position)) this.forget();
      for (const stream of this.tables.streamsBetween(this.position, last)) {
        this.heads.delete(stream);
        for (const watch of this.watches) watch.add(stream);
      }
    }
    this.position = last;
  }

  private forget(): void {
    this.heads.clear();
    this.values.forgetSaved();
  }

  private write(append: Append): Error | undefined {
    const { stream, expected, events } = append;
    const known = this.heads.get(stream);
    let head = known ?? this.tables.head(stream);
    const actual = head?.revision ?? 0;
    if (actual !== expected) return this.isStored(append) ? undefined : new ConflictError(stream, expected, actual);
    if (events.length === 0) return undefined;

    let text: string;
    try {
      text = this.values.encode(events, this.saveValue);
    } catch (cause) {
      if (codeOf(cause).startsWith('SQLITE_')) throw cause;
      return notJson(stream, cause);
    }
    head ??= this.tables.addStream(stream);
    head.revision += events.length;
    this.tables.addAppend(head.streamId, [++this.position, expected, head.revision, append.version, append.id, text]);
    if (!known) this.heads.set(stream, head);
    return undefined;
  }

  private isStored({ stream, expected, id }: Append): boolean {
    const [, after, , , storedId] = this.tables.streamPage(stream, expected, 1).rows[0] ?? [];
    return after === expected && storedId === id;
  }

  private readonly saveValue = (hash: string, text: string): void => this.tables.addValue(hash, text);
}
