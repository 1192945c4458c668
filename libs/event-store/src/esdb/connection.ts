import { setTimeout as sleep } from 'node:timers/promises';
import {
  AccessDeniedError,
  type AllStreamRecordedEvent,
  type AllStreamResolvedEvent,
  type AppendExpectedRevision,
  type Direction,
  type EventData,
  type EventStoreDBClient,
  jsonEvent,
  MaxAppendSizeExceededError,
  NotLeaderError,
  type Position,
  type ReadPosition,
  type ResolvedEvent,
  StreamDeletedError,
  type StreamingRead,
  streamNameFilter,
  StreamNotFoundError,
  UnavailableError,
  WrongExpectedVersionError,
} from '@eventstore/db-client';
import { StoreError } from '../event-store.js';
import type { Address } from '../store-address.js';
import { unusable } from '../store-errors.js';
import { createClient } from './client.js';

/** How long a read may be silent. The client gives reads no deadline. */
const SILENCE_MS = 10_000;
const RESEND_PAUSES_MS = [20, 200];
const RECREATION_PAUSES_MS = [0, 10, 50, 250];
/** A server takes 100 calls at once on a connection, and the deadline of a further one would run while it waits. */
const CALLS_MAX = 64;
const PAGE_EVENTS = 256;
const LASTING = [AccessDeniedError, MaxAppendSizeExceededError, StreamDeletedError];

export type Recorded = AllStreamRecordedEvent;

/** The client, made safe: every call ends, and fails only with a StoreError. */
export class Connection {
  readonly place: string;
  /** How often a change has been sent again because its outcome was unknown. */
  resends = 0;
  private readonly client: EventStoreDBClient;
  private readonly options;
  private readonly waiting: (() => void)[] = [];
  private calls = 0;
  private closed = false;

  constructor(address: Address) {
    const { place, credentials } = address;
    this.place = place;
    // An empty login would be refused, where none lets a certificate or anonymous access count.
    this.options = { credentials: credentials.username === '' ? undefined : credentials, requiresLeader: true };
    this.client = createClient(address);
  }

  /** Says whether the events are stored, now or by an earlier sending, rather than in conflict. */
  async append(stream: string, expectedRevision: AppendExpectedRevision, events: EventData[]): Promise<boolean> {
    const result = await this.change(() =>
      this.client.appendToStream(stream, events, { ...this.options, expectedRevision }),
    );
    if (!result?.success) return false;
    if (expectedRevision === 'no_stream' && result.nextExpectedRevision >= events.length)
      await this.awaitRecreation(stream);
    return true;
  }

  /** Says whether the stream was still at that revision. Its name can be used again. */
  async delete(stream: string, expectedRevision: bigint): Promise<boolean> {
    const send = (): Promise<object> => this.client.deleteStream(stream, { ...this.options, expectedRevision });
    return (await this.change(send)) !== undefined;
  }

  /**
   * Hides a stream's events before a revision, after `prepare`. If they are hidden already it does neither, so it never
   * brings events back.
   */
  async truncate(stream: string, before: number, prepare?: () => Promise<unknown>): Promise<void> {
    for (;;) {
      const { revision, settings } = await this.settingsOf(stream);
      if ((settings.$tb ?? 0) >= before) return;
      await prepare?.();
      const event = jsonEvent({ type: '$metadata', data: { ...settings, $tb: before } });
      if (await this.append(`$$${stream}`, revision, [event])) return;
    }
  }

  async *forwards(stream: string, fromRevision: bigint): AsyncIterable<Recorded> {
    for (;;) {
      const page = await this.streamPage(stream, 'forwards', fromRevision, PAGE_EVENTS);
      yield* page;
      if (page.length < PAGE_EVENTS) return;
      fromRevision = page.at(-1)!.revision + 1n;
    }
  }

  /** Pages start small, as the caller usually wants few. */
  async *backwards(stream: string): AsyncIterable<Recorded> {
    for (let from: bigint | 'end' = 'end', count = 1; from !== -1n; count = grown(count)) {
      const page = await this.streamPage(stream, 'backwards', from, count);
      yield* page;
      if (page.length < count) return;
      from = page.at(-1)!.revision - 1n;
    }
  }

  async last(stream: string): Promise<Recorded | undefined> {
    return (await this.streamPage(stream, 'backwards', 'end', 1))[0];
  }

  async at(stream: string, revision: bigint): Promise<Recorded | undefined> {
    return (await this.streamPage(stream, 'forwards', revision, 1)).find((event) => event.revision === revision);
  }

  /** The position of the server's last event, whoever wrote it. */
  async end(): Promise<bigint> {
    return (await this.allPage('backwards', 'end', 1))[0]?.position.commit ?? 0n;
  }

  /** The server's events after one position, up to and including another. */
  async *allForwards(after: bigint, end: bigint): AsyncIterable<Recorded> {
    while (after < end) {
      const page = await this.allPage('forwards', startAt(after), PAGE_EVENTS);
      yield* page.filter(({ position: { commit } }) => commit > after && commit <= end);
      if (page.length < PAGE_EVENTS) return;
      after = page.at(-1)!.position.commit;
    }
  }

  async *allBackwards(): AsyncIterable<Recorded> {
    for (let from: Position | 'end' = 'end', count = 16; ; count = grown(count)) {
      const page = await this.allPage('backwards', from, count);
      yield* page;
      if (page.length < count) return;
      from = page.at(-1)!.position;
    }
  }

  /** Ends, or fails, when the subscription drops. */
  async *subscribe(prefix: string, after: bigint, signal: AbortSignal): AsyncIterable<Recorded> {
    const filter = streamNameFilter({ prefixes: [prefix] });
    const subscription = this.client.subscribeToAll(
      { ...this.options, fromPosition: startAt(after), filter },
      { signal },
    );
    subscription.on('error', ignore);
    try {
      for await (const { event } of subscription) if (event) yield event;
    } finally {
      await subscription.unsubscribe();
    }
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    // The client has no public way to close its channel.
    await this.client['getChannel']().then((channel) => channel.close(), ignore);
  }

  private async settingsOf(stream: string): Promise<{ revision: bigint | 'no_stream'; settings: { $tb?: number } }> {
    const last = await this.last(`$$${stream}`);
    return { revision: last?.revision ?? 'no_stream', settings: (last?.data ?? {}) as object };
  }

  /** A write to a deleted stream is acknowledged before a second record makes it readable, and a crash can lose that. */
  private async awaitRecreation(stream: string): Promise<void> {
    for (const ms of RECREATION_PAUSES_MS) {
      await sleep(ms);
      if (((await this.settingsOf(stream)).settings.$tb ?? 0) < Number.MAX_SAFE_INTEGER) return;
    }
    throw unusable(this.place, `the server has not finished making ${stream} again`, true);
  }

  /** Gives nothing on a conflict. An unknown outcome is sent again as it was, which the server stores once. */
  private async change<T>(send: () => Promise<T>): Promise<T | undefined> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.call(send, WrongExpectedVersionError);
      } catch (error) {
        if (!(error as StoreError).transient || attempt === RESEND_PAUSES_MS.length) throw error;
        this.resends++;
        await sleep(RESEND_PAUSES_MS[attempt]);
      }
    }
  }

  private streamPage(
    stream: string,
    direction: Direction,
    fromRevision: bigint | 'end',
    maxCount: number,
  ): Promise<Recorded[]> {
    return this.page(() => this.client.readStream(stream, { ...this.options, direction, fromRevision, maxCount }));
  }

  private allPage(direction: Direction, fromPosition: ReadPosition, maxCount: number): Promise<Recorded[]> {
    return this.page(() => this.client.readAll({ ...this.options, direction, fromPosition, maxCount }));
  }

  /** A page is taken whole, so that a slow reader keeps no call open. */
  private async page(open: () => StreamingRead<ResolvedEvent | AllStreamResolvedEvent>): Promise<Recorded[]> {
    const collect = async (): Promise<Recorded[]> => {
      const read = open().on('error', ignore);
      // Cancelling alone would pass for the end of the page.
      const timer = setTimeout(() => read.destroy(new Error('the server does not answer')), SILENCE_MS);
      const events: Recorded[] = [];
      try {
        for await (const { event } of read) {
          timer.refresh();
          events.push(event as Recorded);
        }
        return events;
      } catch (error) {
        read.cancel().catch(ignore);
        throw error;
      } finally {
        clearTimeout(timer);
      }
    };
    for (let attempt = 0; ; attempt++) {
      try {
        return (await this.call(collect, StreamNotFoundError)) ?? [];
      } catch (error) {
        // After either of these the client looks for the leader, but only on its next call.
        const { cause } = error as StoreError;
        const hasMoved = cause instanceof NotLeaderError || cause instanceof UnavailableError;
        if (!hasMoved || attempt === RESEND_PAUSES_MS.length) throw error;
        await sleep(RESEND_PAUSES_MS[attempt]);
      }
    }
  }

  /** Gives nothing when the call fails with the `foreseen` error. */
  private async call<T>(work: () => Promise<T>, foreseen: new (...args: never[]) => Error): Promise<T | undefined> {
    if (this.calls < CALLS_MAX) this.calls++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      if (this.closed) throw unusable(this.place, 'it is closed');
      return await work();
    } catch (error) {
      if (error instanceof foreseen) return undefined;
      if (error instanceof StoreError) throw error;
      const transient = !LASTING.some((kind) => error instanceof kind);
      throw unusable(this.place, (error as Error).message.replace(/[.\s]+$/, ''), transient, error);
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.calls--;
    }
  }
}

/** The two halves of a position differ only within explicit transactions, which gRPC does not have. */
function startAt(position: bigint): ReadPosition {
  return position === 0n ? 'start' : { commit: position, prepare: position };
}

function grown(count: number): number {
  return Math.min(count * 4, PAGE_EVENTS);
}

function ignore(): void {}
