import { ConflictError, type StoredEvent } from '#libs/event-store';
import { appendTo, eventsOf } from '../streams/streams.js';
import type { Streams } from '../streams/organisation-store.js';

interface Request<E> {
  event: E | undefined;
  resolve: (revision: number) => void;
  reject: (error: unknown) => void;
}

/**
 * A stream that anyone may append to, with its fold. What an event achieved follows from its place in the stream, so a
 * writer that loses a race only has to catch up and append the same event again.
 */
export abstract class SharedStream<E extends StoredEvent> {
  /** That of the event being applied, or of the last. */
  protected revision = 0;
  #requests: Request<E>[] = [];
  #working = false;

  constructor(
    protected readonly store: Streams,
    readonly name: string,
  ) {}

  protected abstract apply(event: E): void;

  /** Events to store after these in the same append, given all that is stored before them. */
  protected trailer(_events: E[]): E[] {
    return [];
  }

  /** Folds all that was stored before this call. */
  async sync(): Promise<void> {
    await this.#request(undefined);
  }

  /** Gives the event's revision, once it is stored and folded. */
  append(event: E): Promise<number> {
    return this.#request(event);
  }

  #request(event: E | undefined): Promise<number> {
    return new Promise((resolve, reject) => {
      this.#requests.push({ event, resolve, reject });
      if (!this.#working) void this.#work();
    });
  }

  async #work(): Promise<void> {
    this.#working = true;
    while (this.#requests.length > 0) {
      const requests = this.#requests;
      this.#requests = [];
      try {
        let revision = await this.#store(requests.flatMap(({ event }) => (event ? [event] : [])));
        for (const { event, resolve } of requests) resolve(event ? ++revision : revision);
      } catch (error) {
        for (const { reject } of requests) reject(error);
      }
    }
    this.#working = false;
  }

  /** Gives the revision that the events were stored after. */
  async #store(given: E[]): Promise<number> {
    for (;;) {
      for await (const batch of this.store.read<E>(this.name, this.revision)) this.#fold(eventsOf(batch));
      const expected = this.revision;
      const events = [...given, ...this.trailer(given)];
      try {
        if (events.length > 0) await appendTo(this.store, this.name, expected, events);
      } catch (error) {
        // A stream that has become shorter was deleted, and no reading catches up with that.
        if (error instanceof ConflictError && error.actual >= expected) continue;
        throw error;
      }
      this.#fold(events);
      return expected;
    }
  }

  #fold(events: E[]): void {
    for (const event of events) {
      this.revision += 1;
      this.apply(event);
    }
  }
}
