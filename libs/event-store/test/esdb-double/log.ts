import { appendFileSync, existsSync, readFileSync, truncateSync } from 'node:fs';

export interface Proposed {
  id: string;
  type: string;
  contentType: string;
  /** These two are base64. */
  data: string;
  metadata: string;
}

export interface Entry extends Proposed {
  stream: string;
  revision: number;
  position: number;
  created: number;
}

/** A revision, where -1 is `no_stream`. */
export type Expected = number | 'any' | 'stream_exists';

export type Verdict = { kind: 'ok' | 'conflict' | 'deleted'; revision: number };

/** The server counts a type's length twice, as it holds it in UTF-16. */
export const sizeOf = ({ data, metadata, type }: Proposed) =>
  Buffer.byteLength(data, 'base64') + Buffer.byteLength(metadata, 'base64') + 2 * type.length;

const SOFT_DELETED = Number.MAX_SAFE_INTEGER;
const RECORD_OVERHEAD = 100;

/** The server's log, and its rules for what a write may do (IndexWriter.CheckCommit in its source). */
export class Log {
  readonly entries: Entry[] = [];
  private readonly streams = new Map<string, Entry[]>();
  /** Held in memory only, so a restart forgets it. */
  private readonly recentIds = new Map<string, Entry>();

  /** The record that makes a deleted stream readable again follows the write to it. Only the writer sees it at once. */
  private recreation: [stream: string, before: number] | undefined;

  /** The file has a line for each write. */
  constructor(private readonly file?: string) {
    if (!file || !existsSync(file)) return;
    const bytes = readFileSync(file);
    let start = 0;
    for (let end; (end = bytes.indexOf('\n', start)) >= 0; start = end + 1) {
      for (const entry of JSON.parse(bytes.toString('utf8', start, end))) this.index(entry);
    }
    // What is left is a write that a kill cut short.
    truncateSync(file, start);
  }

  /** Gives nothing for a stream that was never written to, or is deleted. */
  read(stream: string, from: number, count: number, backwards: boolean) {
    const entries = this.streams.get(stream);
    const first = this.truncatedBefore(stream);
    if (!entries || first === SOFT_DELETED) return undefined;
    if (!backwards) return entries.slice(Math.max(from, first)).slice(0, count);
    const end = Math.min(from + 1, entries.length);
    return entries.slice(Math.max(first, end - count), end).reverse();
  }

  /** How many entries come before a position. */
  countBefore(position: number) {
    let [low, high] = [0, this.entries.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.entries[middle]!.position < position) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  append(stream: string, expected: Expected, events: Proposed[]): Verdict {
    const entries = this.streams.get(stream) ?? [];
    const revision = entries.length - 1;
    const deleted = this.truncatedBefore(stream) === SOFT_DELETED && this.recreation?.[0] !== stream;
    const conflict = { kind: 'conflict', revision } as const;
    const recent = events.map(({ id }) => this.recentIds.get(`${id} ${stream}`));

    if (typeof expected === 'string') {
      if (expected === 'stream_exists' && deleted) return { kind: 'deleted', revision };
      if (expected === 'stream_exists' && revision < 0) return conflict;
      if (recent[0]) return recent.every(Boolean) ? { kind: 'ok', revision: recent.at(-1)!.revision } : conflict;
    } else if (expected < revision) {
      // Deleted and truncated events count too, until they are scavenged.
      const differing = events.findIndex(({ id }, index) => entries[expected + 1 + index]?.id !== id);
      if (differing < 0 && events.length > 0) return { kind: 'ok', revision: expected + events.length };
      if (!(differing === 0 && expected === -1 && deleted)) return conflict;
    } else if (expected > revision) {
      return conflict;
    }
    this.finishRecreation();
    this.write(stream, events);
    if (deleted) this.recreation = [stream, revision + 1];
    return { kind: 'ok', revision: revision + events.length };
  }

  get isRecreating() {
    return this.recreation !== undefined;
  }

  finishRecreation() {
    if (this.recreation) this.write(...truncation(...this.recreation));
    this.recreation = undefined;
  }

  /** Forgets the second record, as a crash between the two does. */
  loseRecreation() {
    this.recreation = undefined;
  }

  /** A soft deletion. The events stay in the log, and the stream's revisions go on if it is written to again. */
  delete(stream: string, expected: Expected): Verdict {
    const revision = (this.streams.get(stream)?.length ?? 0) - 1;
    if (expected !== 'any' && expected !== revision) return { kind: 'conflict', revision };
    this.finishRecreation();
    this.write(...truncation(stream, SOFT_DELETED));
    return { kind: 'ok', revision };
  }

  private truncatedBefore(stream: string): number {
    const metadata = this.streams.get(`$$${stream}`)?.at(-1);
    return metadata ? JSON.parse(atob(metadata.data)).$tb : 0;
  }

  private write(stream: string, events: Proposed[]) {
    const start = this.entries.length;
    for (const event of events) {
      const last = this.entries.at(-1);
      const position = RECORD_OVERHEAD + (last ? last.position + sizeOf(last) : 0);
      const entry = {
        ...event,
        stream,
        revision: this.streams.get(stream)?.length ?? 0,
        position,
        created: Date.now(),
      };
      this.index(entry);
      this.recentIds.set(`${event.id} ${stream}`, entry);
    }
    if (this.file) appendFileSync(this.file, `${JSON.stringify(this.entries.slice(start))}\n`);
  }

  private index(entry: Entry) {
    this.entries.push(entry);
    if (!this.streams.get(entry.stream)?.push(entry)) this.streams.set(entry.stream, [entry]);
  }
}

function truncation(stream: string, $tb: number): [string, Proposed[]] {
  const data = btoa(JSON.stringify({ $tb }));
  return [
    `$$${stream}`,
    [{ id: crypto.randomUUID(), type: '$metadata', contentType: 'application/json', data, metadata: '' }],
  ];
}
