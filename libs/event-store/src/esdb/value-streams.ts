import { createHash } from 'node:crypto';
import { binaryEvent, jsonEvent } from '@eventstore/db-client';
import { LargeValues } from '../values/large-values.js';
import { notJson, unusable } from '../store-errors.js';
import { isBytesId, linksOf, type StoredValue } from '../stored-value.js';
import type { Connection } from './connection.js';
import { EVENT_BYTES_MAX } from './layout.js';

/**
 * No write spans two streams, so a sweep cannot lock writers out. Instead a writer relies on a value only for a while
 * after it has written to the value's stream, and a sweep spares every stream written to for much longer than that.
 */
const TRUSTED_MS = 3_600_000;
const SPARED_MS = 24 * TRUSTED_MS;
const CHUNK = 'value_chunk';

/** Keeps each large value in a stream of its own, in chunks. */
export class ValueStreams {
  /** This encoder is never used to decode, as having read a value does not protect it. */
  private readonly encoder = new LargeValues();
  private readonly unsaved = new Map<string, { value: StoredValue; saving?: Promise<unknown> }>();
  private trustedSince = Date.now();

  constructor(
    private readonly connection: Connection,
    private readonly prefix: string,
  ) {}

  /** Resolves once the values that the text refers to are stored. */
  async encode(stream: string, events: readonly object[]): Promise<string> {
    if (Date.now() - this.trustedSince > TRUSTED_MS) {
      this.encoder.forgetSaved();
      this.trustedSince = Date.now();
    }
    let text: string;
    try {
      text = this.encoder.encode(stream, events, (hash, value) => this.unsaved.set(hash, { value }));
    } catch (cause) {
      throw notJson(stream, cause);
    }
    // The encoder takes a value for stored once it has met it, so another append's may be needed here too.
    if (this.unsaved.size > 0 && linksOf(text).length > 0) await this.saveUnsaved();
    return text;
  }

  /** Stores the text of a whole append, and gives its hash. */
  async saveWhole(text: string): Promise<string> {
    const hash = createHash('sha256').update(text).digest('base64url');
    await this.save(hash, text);
    return hash;
  }

  readonly load = async (hash: string): Promise<StoredValue> => {
    const value = await this.find(hash);
    if (value === undefined) throw unusable(this.connection.place, `it is corrupt, and lacks the value ${hash}`);
    return value;
  };

  /** Gives the text that `saveWhole` stored. */
  async loadWhole(hash: string): Promise<string> {
    return (await this.load(hash)) as string;
  }

  /** Removes the `stored` values that are not reached from those `used` as of `time`, and gives their number. */
  async sweep(stored: Set<string>, used: Set<string>, time: number): Promise<number> {
    for (const hash of used)
      if (!isBytesId(hash)) for (const inner of linksOf((await this.find(hash)) ?? '[]')) used.add(inner);
    let removed = 0;
    for (const hash of stored) {
      const last = used.has(hash) ? undefined : await this.connection.last(this.prefix + hash);
      if (!last || last.created.getTime() > time - SPARED_MS) continue;
      if (await this.connection.delete(last.streamId, last.revision)) removed++;
    }
    return removed;
  }

  private async saveUnsaved(): Promise<void> {
    const saves = [...this.unsaved].map(
      ([hash, unsaved]) =>
        (unsaved.saving ??= this.save(hash, unsaved.value)
          .then(() => this.unsaved.delete(hash))
          .finally(() => delete unsaved.saving)),
    );
    await Promise.all(saves);
  }

  /** Writers that race store equal chunks, and a reader takes any of them. */
  private async save(hash: string, value: StoredValue): Promise<void> {
    const stream = this.prefix + hash;
    const bytes = typeof value === 'string' ? Buffer.from(value) : value;
    const count = Math.max(1, Math.ceil(bytes.length / EVENT_BYTES_MAX));
    const chunks = Array.from({ length: count }, (_, index) => {
      const data = bytes.subarray(index * EVENT_BYTES_MAX, (index + 1) * EVENT_BYTES_MAX);
      return binaryEvent({ type: CHUNK, data, metadata: { index, count } });
    });
    if (await this.connection.append(stream, 'no_stream', chunks.slice(0, 1))) {
      chunks.shift();
    } else {
      // The mark of use is written first, so that a sweep is either refused or already to be seen.
      await this.connection.append(stream, 'any', [jsonEvent({ type: 'value_used', data: {} })]);
      if ((await this.find(hash)) !== undefined) return;
    }
    for (const chunk of chunks) await this.connection.append(stream, 'any', [chunk]);
  }

  private async find(hash: string): Promise<StoredValue | undefined> {
    const chunks: Uint8Array[] = [];
    for await (const { type, data, metadata } of this.connection.forwards(this.prefix + hash, 0n)) {
      if (type !== CHUNK) continue;
      const { index, count } = metadata as { index: number; count: number };
      if (index !== chunks.length || chunks.push(data as Uint8Array) < count) continue;
      const bytes = Buffer.concat(chunks);
      return isBytesId(hash) ? bytes : bytes.toString();
    }
    return undefined;
  }
}
