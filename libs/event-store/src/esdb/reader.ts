import { LRUCache } from 'lru-cache';
import type { Batch, PositionedBatch, StoredEvent } from '../event-store.js';
import { LargeValues } from '../values/large-values.js';
import { hashesIn } from '../values/links.js';
import type { Connection, Recorded } from './connection.js';
import type { Layout, Metadata } from './layout.js';
import type { ValueStreams } from './value-streams.js';
import type { Deletion } from './writer.js';

const CURSORS_MAX = 100;

/** An append from one of its events on. One that has `whole` needs no others, and may not have them all yet. */
interface Group {
  first: Recorded;
  metadata: Metadata;
  records: Recorded[];
}

/** Knows which of the events in the server's log have been deleted or trimmed. */
class Deletions {
  private readonly ends = new Map<string, number>();

  add({ data }: Recorded): void {
    const { streamId, before } = data as Deletion;
    this.ends.set(streamId, Math.max(before, this.ends.get(streamId) ?? 0));
  }

  hides({ streamId, revision }: Recorded): boolean {
    return revision < (this.ends.get(streamId) ?? 0);
  }
}

/** Puts the server's single events together as the appends that they came in. */
export class Reader {
  private readonly decoder = new LargeValues();
  /**
   * The log may hold any number of other programs' events, which must not be read again by each poll. So this is kept: the
   * first event of the last append, as of the log's position `end`.
   */
  private latest: { end: bigint; head: Recorded | undefined } | undefined;
  /** For a prefix and a position, the log has no such append from there up to this position. */
  private readonly scanned = new LRUCache<string, bigint>({ max: CURSORS_MAX });

  constructor(
    private readonly connection: Connection,
    private readonly layout: Layout,
    private readonly values: ValueStreams,
  ) {}

  async *read<E extends StoredEvent>(stream: string, after: number): AsyncIterable<Batch<E>> {
    for await (const group of this.groups(this.recordsAround(this.layout.streamId(stream), after))) {
      const { version, after: start, count } = group.metadata;
      const end = start + count;
      if (end <= after) continue;
      const events = await this.decode<E>(group);
      if (!events) return void (yield* this.read<E>(stream, after));
      const from = Math.max(after, end - events.length);
      yield { stream, after: from, version, events: events.slice(from - end) };
      after = end;
    }
  }

  async *readAll(start: bigint, prefix: string): AsyncIterable<PositionedBatch> {
    const wanted = this.layout.streamId(prefix);
    const { latest } = this;
    let from = this.scanned.get(`${start} ${prefix}`) ?? start;
    if (latest && latest.end > from && (latest.head?.position.commit ?? 0n) <= from) from = latest.end;
    const end = await this.connection.end();
    let last = start;
    for await (const group of this.groups(this.liveRecords(from, end))) {
      const { streamId, position } = group.first;
      const { index, after, version } = group.metadata;
      const events = index === 0 && streamId.startsWith(wanted) && (await this.decode(group));
      if (!events) continue;
      last = position.commit;
      yield { stream: this.layout.stream(streamId), after, version, events, position: `${last}` };
    }
    if (end > last) this.scanned.set(`${last} ${prefix}`, end);
  }

  async head(): Promise<string> {
    const known = this.latest;
    const deletions = new Deletions();
    let end: bigint | undefined;
    let head: Recorded | undefined;
    for await (const record of this.connection.allBackwards()) {
      end ??= record.position.commit;
      if (record.position.commit === known?.end && !(known.head && deletions.hides(known.head))) {
        head = known.head;
        break;
      }
      if (record.streamId === this.layout.deletions) deletions.add(record);
      if (this.layout.metadataOf(record)?.index === 0 && !deletions.hides(record)) {
        head = record;
        break;
      }
    }
    this.latest = { end: end ?? 0n, head };
    return head ? `${head.position.commit}` : '';
  }

  /** The large values that have ever been stored, and those that events refer to directly. */
  async survey(): Promise<{ stored: Set<string>; used: Set<string> }> {
    const { valuePrefix } = this.layout;
    const [stored, used] = [new Set<string>(), new Set<string>()];
    for await (const record of this.liveRecords(0n, await this.connection.end())) {
      if (record.streamId.startsWith(valuePrefix)) stored.add(record.streamId.slice(valuePrefix.length));
      const metadata = this.layout.metadataOf(record);
      for (const hash of hashesIn(metadata?.whole ?? metadata?.links)) used.add(hash);
    }
    return { stored, used };
  }

  /** Starts an event early. Finding that event shows, in one round trip, that nothing is hidden in a half-done append. */
  private async *recordsAround(streamId: string, after: number): AsyncIterable<Recorded> {
    const from = this.layout.revision(streamId, Math.max(0, after - 1));
    let found = false;
    for await (const record of this.connection.forwards(streamId, from)) {
      found = true;
      yield record;
    }
    const last = !found && after > 0 && (await this.connection.last(streamId));
    if (last) yield* this.connection.forwards(streamId, last.revision < from ? last.revision : from);
  }

  private async *liveRecords(after: bigint, end: bigint): AsyncIterable<Recorded> {
    if (end <= after) return;
    const deletions = new Deletions();
    for await (const record of this.connection.backwards(this.layout.deletions)) {
      if (record.position.commit <= after) break;
      deletions.add(record);
    }
    for await (const record of this.connection.allForwards(after, end)) if (!deletions.hides(record)) yield record;
  }

  /** The events of one write are next to each other, in the server's log too. */
  private async *groups(records: AsyncIterable<Recorded>): AsyncIterable<Group> {
    let group: Group | undefined;
    for await (const record of records) {
      const metadata = this.layout.metadataOf(record);
      if (!metadata) continue;
      if (!group || metadata.index === 0) group = { first: record, metadata, records: [] };
      group.records.push(record);
      if (metadata.whole === undefined && metadata.index + 1 < metadata.count) continue;
      yield group;
      group = undefined;
    }
  }

  /** Gives nothing for an append that was removed, and its values swept, after its page was read. */
  private async decode<E extends StoredEvent>({ first, metadata, records }: Group): Promise<E[] | undefined> {
    const { load } = this.values;
    try {
      if (metadata.whole !== undefined)
        return (await this.decoder.decode(await this.values.loadWhole(metadata.whole), load)) as E[];
      const events: E[] = [];
      for (const record of records) {
        events.push((await this.decoder.restore([record.data, this.layout.metadataOf(record)!.links], load)) as E);
      }
      return events;
    } catch (error) {
      if (await this.connection.at(first.streamId, first.revision)) throw error;
      return undefined;
    }
  }
}
