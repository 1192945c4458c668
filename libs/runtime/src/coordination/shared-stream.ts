import { ConflictError, StoreError, type StoredEvent } from '#libs/event-store';
import { batched } from '../streams/batched.js';
import type { Streams } from '../streams/organisation-store.js';
import { appendTo, eventsOf } from '../streams/streams.js';

interface Request<E> {
  events: E[];
  condition?: () => boolean;
}

/**
 * A stream that anyone may append to, with its fold. What an event achieved follows from its place in the stream, so a
 * writer that loses a race only has to catch up and append the same event again.
 */
export abstract class SharedStream<E extends StoredEvent> {
  /** The revision of the event being applied, or of the last one. */
  protected revision = 0;
  /** The fold has never seen the events up to this revision one by one, because they were trimmed. */
  protected skipped = 0;
  readonly #request = batched((requests: Request<E>[]) => this.#store(requests));

  constructor(
    protected readonly store: Streams,
    readonly name: string,
  ) {}

  protected abstract apply(event: E): void;

  /** Folds all that was stored before this call. */
  async sync(): Promise<void> {
    await this.write([]);
  }

  /** Gives the event's revision, once it is stored and folded. */
  async append(event: E): Promise<number> {
    return (await this.write([event]))!;
  }

  /**
   * Stores the events together, and gives the revision of the last. It stores none and gives nothing unless the condition
   * holds for the fold that their append follows.
   */
  protected write(events: E[], condition?: () => boolean): Promise<number | undefined> {
    return this.#request({ events, condition });
  }

  /** Gives events to store after these in the same append. The fold holds all that is stored before them. */
  protected trailer(_events: E[]): E[] {
    return [];
  }

  protected async catchUp(): Promise<void> {
    for await (const batch of this.store.read<E>(this.name, this.revision)) this.fold(eventsOf(batch));
  }

  protected fold(events: E[]): void {
    for (const event of events) {
      this.revision += 1;
      this.apply(event);
    }
  }

  async #store(requests: Request<E>[]): Promise<(number | undefined)[]> {
    await this.catchUp();
    for (;;) {
      const expected = this.revision;
      const given: E[] = [];
      const revisions = requests.map(({ events, condition }) =>
        condition?.() === false ? undefined : expected + given.push(...events),
      );
      if (given.length === 0 || (await this.#tryAppend([...given, ...this.trailer(given)]))) return revisions;
    }
  }

  /** Says no if another writer came first. Either way the fold has caught up. */
  async #tryAppend(events: E[]): Promise<boolean> {
    const expected = this.revision;
    let sendings = 0;
    const counting: Pick<Streams, 'append'> = { append: (append) => (sendings++, this.store.append(append)) };
    try {
      await appendTo(counting, this.name, expected, events);
    } catch (error) {
      // A stream that has become shorter was deleted, and no reading catches up with that.
      if (!(error instanceof ConflictError) || error.actual < expected) throw error;
      await this.catchUp();
      // An earlier sending may have been stored and then trimmed. Appending again could add credits twice.
      if (sendings > 1 && this.skipped > expected)
        throw new StoreError(`The store did not say whether a change to ${this.name} was stored.`, true);
      return false;
    }
    this.fold(events);
    return true;
  }
}
