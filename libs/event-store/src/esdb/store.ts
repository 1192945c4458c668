import type { Append, Batch, EventStore, PositionedBatch, StoredEvent } from '../event-store.js';
import { parsePosition } from '../positions.js';
import type { Address } from '../store-address.js';
import { unusable } from '../store-errors.js';
import { Watches } from '../watches.js';
import { Connection } from './connection.js';
import { Layout } from './layout.js';
import { Reader } from './reader.js';
import { ValueStreams } from './value-streams.js';
import { Writer } from './writer.js';

const RESUBSCRIBE_MS = 200;

export async function openEsdbStore(address: Address): Promise<EventStore> {
  const connection = new Connection(address);
  try {
    return new EsdbStore(connection, new Layout(address.namespace), await connection.end());
  } catch (error) {
    await connection.close();
    throw error;
  }
}

class EsdbStore implements EventStore {
  private readonly watches = new Watches((tell, signal) => this.follow(tell, signal), RESUBSCRIBE_MS);
  private readonly values: ValueStreams;
  private readonly reader: Reader;
  private readonly writer: Writer;
  private closing = false;

  constructor(
    private readonly connection: Connection,
    private readonly layout: Layout,
    /** Watches are owed what comes after this. Never a checkpoint, which the client reports ahead of its events. */
    private watched: bigint,
  ) {
    this.values = new ValueStreams(connection, layout.valuePrefix);
    this.reader = new Reader(connection, layout, this.values);
    this.writer = new Writer(connection, layout, this.values);
  }

  async append<E extends StoredEvent>(append: Append<E>): Promise<void> {
    this.checkOpen();
    await this.writer.append(append);
  }

  read<E extends StoredEvent>(stream: string, after = 0): AsyncIterable<Batch<E>> {
    return this.reader.read(stream, after);
  }

  async *readAll({ after = '', prefix = '' } = {}): AsyncIterable<PositionedBatch> {
    yield* this.reader.readAll(parsePosition(after, this.connection.place), prefix);
  }

  async head(): Promise<string> {
    const head = await this.reader.head();
    if (!this.watches.active && BigInt(head) > this.watched) this.watched = BigInt(head);
    return head;
  }

  async delete(streams: string[]): Promise<void> {
    this.checkOpen();
    await Promise.all(streams.map((stream) => this.writer.delete(stream)));
  }

  async trim(stream: string, upto: number): Promise<void> {
    this.checkOpen();
    await this.writer.trim(stream, upto);
  }

  async sweep(): Promise<number> {
    const time = Date.now();
    const { stored, used } = await this.reader.survey();
    return this.values.sweep(stored, used, time);
  }

  watch(listener: (stream: string) => void): () => void {
    this.checkOpen();
    return this.watches.add(listener);
  }

  async close(): Promise<void> {
    this.closing = true;
    this.watches.close();
    await this.writer.idle();
    await this.connection.close();
  }

  private checkOpen(): void {
    if (this.closing) throw unusable(this.connection.place, 'it is closed');
  }

  private async follow(tell: (stream: string) => void, signal: AbortSignal): Promise<void> {
    for await (const record of this.connection.subscribe(this.layout.prefix, this.watched, signal)) {
      const metadata = this.layout.metadataOf(record);
      if (metadata?.index === 0 && metadata.writer !== this.writer.id) tell(this.layout.stream(record.streamId));
      this.watched = record.position.commit;
    }
  }
}
