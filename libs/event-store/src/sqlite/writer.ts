import { type Append, ConflictError } from '../event-store.js';
import type { LargeValues } from '../values/large-values.js';
import { codeOf } from './errors.js';
import { type Head, type Tables, TAIL_MAX } from './tables.js';
import { notJson } from '../store-errors.js';
import type { StoredValue } from '../stored-value.js';

const HEADS_MAX = 10_000;
/** This is too short for another process to be run in, even synchronously. */
const GLANCE_MS = 0.2;

export type Change = Append | { stream: string; upto: number };

/** Commits groups of appends. It remembers where streams end, for as long as nobody else appends to them. */
export class Writer {
  private readonly heads = new Map<string, Head | null>();
  /** Everything up to here was written by this connection, or has been caught up with. */
  private position = 0;
  private glancedAt = -Infinity;

  constructor(
    private readonly tables: Tables,
    private readonly values: LargeValues,
    /** Each is given the names of the streams that other connections are found to have appended to. */
    private readonly watches: ReadonlySet<Set<string>>,
  ) {}

  /** Gives, for each change, the reason why it alone was refused. Throws when the whole commit fails. */
  commit(changes: readonly Change[]): (Error | undefined)[] {
    let position: number | undefined;
    try {
      return this.tables.transaction('beginWrite', () => {
        this.catchUp();
        position = this.position;
        return changes.map((change) =>
          'upto' in change ? void this.tables.trim(change.stream, change.upto) : this.write(change),
        );
      });
    } catch (error) {
      if (position !== undefined) {
        this.position = position;
        this.forget();
      }
      throw error;
    }
  }

  /** How many events a stream holds now. Asking again costs one small query, however long the stream. */
  revisionOf(stream: string): number {
    this.glance();
    const known = this.heads.get(stream);
    const head = known === undefined ? this.tables.transaction('beginRead', () => this.lookUp(stream)) : known;
    return head?.revision ?? 0;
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

  /** Catches up, unless it has only just done so for the same caller, who cannot have heard of a commit since. */
  private glance(): void {
    const now = performance.now();
    if (now - this.glancedAt < GLANCE_MS) return;
    this.catchUp();
    this.glancedAt = now;
    process.nextTick(() => (this.glancedAt = -Infinity));
  }

  /** Gives null for a stream that does not exist. */
  private lookUp(stream: string): Head | null {
    if (this.heads.size > HEADS_MAX) this.heads.clear();
    const head = this.tables.head(stream) ?? null;
    this.heads.set(stream, head);
    return head;
  }

  private forget(): void {
    this.heads.clear();
    this.values.forgetSaved();
  }

  private write(append: Append): Error | undefined {
    const { stream, expected, events } = append;
    const known = this.heads.get(stream);
    let head = known === undefined ? this.lookUp(stream) : known;
    const actual = head?.revision ?? 0;
    if (actual !== expected) return this.isStored(append) ? undefined : new ConflictError(stream, expected, actual);
    if (events.length === 0) return undefined;

    let text: string;
    try {
      text = this.values.encode(stream, events, this.saveValue);
    } catch (cause) {
      if (codeOf(cause).startsWith('SQLITE_')) throw cause;
      return notJson(stream, cause);
    }
    if (!head) this.heads.set(stream, (head = this.tables.addStream(stream)));
    head.revision += events.length;
    this.tables.addAppend(head.streamId, [++this.position, expected, head.revision, append.version, append.id, text]);
    return undefined;
  }

  private isStored({ stream, expected, id }: Append): boolean {
    const [, after, , , storedId] = this.tables.streamPage(stream, expected, 1).rows[0] ?? [];
    return after === expected && storedId === id;
  }

  private readonly saveValue = (hash: string, value: StoredValue): void => this.tables.addValue(hash, value);
}
