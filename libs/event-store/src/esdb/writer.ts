import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { jsonEvent } from '@eventstore/db-client';
import { type Append, ConflictError } from '../event-store.js';
import { unusable } from '../store-errors.js';
import type { Connection, Recorded } from './connection.js';
import { type Header, type Layout, nextWrite, propose, type Proposed } from './layout.js';
import type { ValueStreams } from './value-streams.js';

const DELETED = 'stream_deleted';
const TRIMMED = 'stream_trimmed';
/** How often a stream may refuse a write at the very revision that it is read to have. */
const ROUNDS_MAX = 5;
const ROUND_PAUSE_MS = 200;

/** The data of an event in the stream of deletions. */
export type Deletion = { streamId: string; before: number };

/**
 * An append too large for one write, and a deletion, each take several. The first write decides it and says enough
 * for the rest, so whoever finds one half done finishes it.
 */
export class Writer {
  readonly id = randomUUID();
  /** The last change asked of each stream that has any under way. */
  private readonly turns = new Map<string, Promise<unknown>>();

  constructor(
    private readonly connection: Connection,
    private readonly layout: Layout,
    private readonly values: ValueStreams,
  ) {}

  append(append: Append): Promise<void> {
    return this.inTurn(append.stream, async (streamId) => this.write(streamId, append, await this.prepare(append)));
  }

  delete(stream: string): Promise<void> {
    return this.inTurn(stream, async (streamId) => {
      // This event stays, and the name's next stream follows it. The server's own deletion cannot be undone atomically.
      for (let last; (last = await this.settle(streamId));) {
        if (!(await this.connection.append(streamId, last.revision, [jsonEvent({ type: DELETED, data: {} })])))
          continue;
        await this.settle(streamId);
        return;
      }
    });
  }

  trim(stream: string, upto: number): Promise<void> {
    const { connection, layout } = this;
    return this.inTurn(stream, async (streamId) => {
      const last = await this.settle(streamId);
      // Reading the last event has told the layout where the stream starts.
      const kept = last && (await connection.at(streamId, layout.revision(streamId, upto)));
      const metadata = kept && layout.metadataOf(kept);
      if (!metadata) return;
      const data: Deletion = { streamId, before: Number(kept.revision) - metadata.index };
      // The record comes second, since it lets a sweep take the values of the events that it hides.
      await connection.truncate(streamId, data.before);
      await connection.append(layout.deletions, 'any', [jsonEvent({ type: TRIMMED, data })]);
    });
  }

  async idle(): Promise<void> {
    await Promise.all(this.turns.values());
  }

  private inTurn(stream: string, work: (streamId: string) => Promise<void>): Promise<void> {
    const result = Promise.resolve(this.turns.get(stream)).then(() => work(this.layout.streamId(stream)));
    const leave = (): unknown => this.turns.get(stream) === turn && this.turns.delete(stream);
    const turn = result.then(leave, leave);
    this.turns.set(stream, turn);
    return result;
  }

  private async prepare({ stream, expected, id, version, events }: Append): Promise<Proposed[]> {
    const text = await this.values.encode(stream, events);
    const header: Header = { append: id, writer: this.id, version, after: expected, count: events.length };
    const proposed = propose(header, text);
    if (nextWrite(proposed).length === proposed.length) return proposed;
    return propose({ ...header, whole: await this.values.saveWhole(text) }, text);
  }

  private async write(streamId: string, { stream, expected }: Append, proposed: Proposed[]): Promise<void> {
    const { connection, layout } = this;
    const first = nextWrite(proposed);
    const { resends } = connection;
    for (let round = 0; round < ROUNDS_MAX; round++) {
      const revision = layout.revision(streamId, expected - 1);
      if (first.length > 0 && (await connection.append(streamId, revision < 0 ? 'no_stream' : revision, first))) {
        if (first.length < proposed.length) await this.settle(streamId, proposed);
        return;
      }
      const last = await this.settle(streamId);
      const metadata = last && layout.metadataOf(last);
      if (last && !metadata) throw unusable(connection.place, `another program has written to ${streamId}`);
      const actual = metadata ? metadata.after + metadata.count : 0;
      if (actual === expected) {
        if (first.length === 0) return;
        // A stream that the server deleted, and another writer has begun again, reads as empty for a moment.
        await sleep(round * ROUND_PAUSE_MS);
        continue;
      }
      // The server does not know a repeat that was sent for the wrong revision, as in a stream that was once deleted.
      const found = actual > expected && (await connection.at(streamId, layout.revision(streamId, expected)));
      if (found && found.id === first[0]?.id) return;
      if (actual > expected && !found && connection.resends > resends)
        throw unusable(connection.place, `${streamId} was trimmed while the outcome of a write was unknown`, true);
      throw new ConflictError(stream, expected, actual);
    }
    throw unusable(connection.place, `${streamId} has lost events, as it would to $maxAge or $maxCount`);
  }

  /** Finishes what is half done, and gives the stream's last event. `known` saves loading an append that is at hand. */
  private async settle(streamId: string, known: Proposed[] = []): Promise<Recorded | undefined> {
    const { connection, layout } = this;
    for (;;) {
      const last = await connection.last(streamId);
      if (!last) return undefined;
      const metadata = layout.metadataOf(last);
      if (metadata?.whole !== undefined && metadata.index + 1 < metadata.count) {
        if (known[metadata.index]?.event.id !== last.id)
          known = propose(metadata, await this.values.loadWhole(metadata.whole));
        await connection.append(streamId, last.revision, nextWrite(known.slice(metadata.index + 1)));
      } else if (!metadata && last.type === DELETED) {
        const data: Deletion = { streamId, before: Number(last.revision) };
        await connection.truncate(streamId, data.before, () =>
          connection.append(layout.deletions, 'any', [jsonEvent({ type: DELETED, data })]),
        );
        layout.noteStart(streamId, last.revision + 1n);
        return undefined;
      } else {
        return last;
      }
    }
  }
}
