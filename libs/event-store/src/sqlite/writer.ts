import { type Append, ConflictError } from '../event-store.js';
import { notJson } from '../store-errors.js';
import type { StoredValue } from '../stored-value.js';
import type { LargeValues } from '../values/large-values.js';
import { type Head, type Rows, type Tables, TAIL_MAX } from './tables.js';

const HEADS_MAX = 10_000;
/** This is too short for another process to be run in, even synchronously. */
const GLANCE_MS = 0.2;

export type Change = Append | { stream: string; upto: number };

/** A commit that has been worked out and is not yet stored. It holds only while nobody else writes. */
export interface Draft {
  rows: Rows;
  /** For each change, the reason why it alone is refused. */
  refusals: (Error | undefined)[];
  /** Where the streams end afterwards. */
  heads: Map<string, Head>;
}

/** Works out commits of groups of appends. It remembers where streams end, for as long as nobody else appends to them. */
export class Writer {
  private readonly heads = new Map<string, Head | null>();
  /** Everything up to here was written by this store, or has been caught up with. */
  private position = 0;
  private glancedAt = -Infinity;
  /** Values that count as stored already, and must therefore go into the next commit. */
  private unsaved: Rows['values'] = [];
  /** The draft that another connection is storing. */
  private lent: Draft | undefined;

  constructor(
    private readonly tables: Tables,
    private readonly values: LargeValues,
    /** Each is given the names of the streams that other stores are found to have appended to. */
    private readonly watches: ReadonlySet<Set<string>>,
  ) {}

  /** Gives, for each change, the reason why it alone was refused. Throws when the whole commit fails. */
  commit(changes: readonly Change[]): Draft['refusals'] {
    let draft: Draft | undefined;
    try {
      this.tables.transaction('beginWrite', () => this.tables.insert((draft = this.draft(changes)).rows));
    } catch (error) {
      if (draft) this.forget();
      throw error;
    }
    this.adopt(draft!);
    return draft!.refusals;
  }

  /** Works out a commit for another connection to store. No other commit may be made until `settle` has been called. */
  lend(changes: readonly Change[]): Draft {
    return (this.lent = this.tables.transaction('beginRead', () => this.draft(changes)));
  }

  /** The changes of a draft that was not stored, or perhaps not, can be given to `commit`. */
  settle(isStored: boolean): void {
    if (this.lent && isStored) this.adopt(this.lent);
    this.lent = undefined;
  }

  /** How many events a stream holds now. Asking again costs one small query, however long the stream. */
  revisionOf(stream: string): number {
    this.glance();
    const known = this.heads.get(stream);
    const head = known === undefined ? this.tables.transaction('beginRead', () => this.lookUp(stream)) : known;
    return head?.revision ?? 0;
  }

  /** Takes note of what other stores have appended. */
  catchUp(): void {
    const last = this.tables.lastPosition();
    if (last === this.position) return;
    // The file may hold the lent draft before the other connection has said so.
    const [, position, , , , id] = this.lent?.rows.appends.at(-1) ?? [];
    if (position !== undefined && this.tables.idAt(position) === id) this.settle(true);
    if (last <= this.position) return;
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
    this.unsaved = [];
  }

  private adopt({ rows, heads }: Draft): void {
    const end = rows.after + rows.appends.length;
    this.unsaved = [];
    // Otherwise what came after the draft has been caught up with already.
    if (this.position > end) return;
    this.position = end;
    for (const [stream, head] of heads) this.heads.set(stream, head);
  }

  private draft(changes: readonly Change[]): Draft {
    this.catchUp();
    const rows: Rows = { after: this.position, streams: [], values: this.unsaved, appends: [], trims: [] };
    const draft: Draft = { rows, refusals: [], heads: new Map() };
    for (const change of changes) {
      if ('upto' in change) rows.trims.push([change.stream, change.upto]);
      draft.refusals.push('upto' in change ? undefined : this.add(change, draft));
    }
    return draft;
  }

  private add(append: Append, { rows, heads }: Draft): Error | undefined {
    const { stream, expected, events } = append;
    const known = heads.get(stream) ?? this.heads.get(stream);
    const head = known === undefined ? this.lookUp(stream) : known;
    const actual = head?.revision ?? 0;
    if (actual !== expected)
      return head && this.isStored(append, head, rows) ? undefined : new ConflictError(stream, expected, actual);
    if (events.length === 0) return undefined;

    let text: string;
    try {
      text = this.values.encode(stream, events, this.saveValue);
    } catch (cause) {
      return notJson(stream, cause);
    }
    const streamId = head?.streamId ?? (rows.streams.at(-1)?.[0] ?? this.tables.lastStreamId()) + 1;
    if (!head) rows.streams.push([streamId, stream]);
    const revision = expected + events.length;
    heads.set(stream, { streamId, revision });
    rows.appends.push([
      streamId,
      rows.after + rows.appends.length + 1,
      expected,
      revision,
      append.version,
      append.id,
      text,
    ]);
    return undefined;
  }

  private isStored({ stream, expected, id }: Append, { streamId }: Head, rows: Rows): boolean {
    const drafted = rows.appends.find(([inStream, , after]) => inStream === streamId && after === expected);
    const [, after, , , storedId] = drafted?.slice(1) ?? this.tables.streamPage(stream, expected, 1).rows[0] ?? [];
    return after === expected && storedId === id;
  }

  private readonly saveValue = (id: string, value: StoredValue): void => void this.unsaved.push([id, value]);
}
