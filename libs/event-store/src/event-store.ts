/** Any JSON object with a `type`. Keys whose value is undefined are left out. A `BigInteger` is read back as one. */
export interface StoredEvent {
  type: string;
}

export interface Append<E extends StoredEvent = StoredEvent> {
  stream: string;
  /** How many events the stream must hold already: 0 for a new one. An event's revision counts from 1. */
  expected: number;
  /** No other append has this id. Sending the same append again after it was stored succeeds and stores nothing. */
  id: string;
  /** The format of these events. */
  version: number;
  /** The events are never changed afterwards, at any depth, so the store may remember large values by identity. */
  events: readonly E[];
}

/** Consecutive events of one stream, which were stored together. */
export interface Batch<E extends StoredEvent = StoredEvent> {
  stream: string;
  /** How many events of the stream come before these. */
  after: number;
  version: number;
  events: E[];
}

export interface PositionedBatch extends Batch {
  /** Its place in the store's commit order. Compare two with `hasReached`. */
  position: string;
}

/** Every store keeps a list or mapping of up to about this many characters of JSON inside its event. */
export const ALWAYS_INLINE = 768;

export interface ReadAllOptions {
  after?: string;
  prefix?: string;
  /** The reader has no use for these fields of events, such as `a` or `a.b`, so their large values may come as null. */
  unneeded?: ReadonlySet<string>;
}

export interface EventStore {
  /**
   * Resolves once all the events are durable; otherwise none is stored, or the outcome is unknown.
   * Appends made close together share a commit, and one's conflict never fails the others.
   * @throws ConflictError when the stream is not at `expected`.
   * @throws StoreError for anything else.
   */
  append<E extends StoredEvent>(append: Append<E>): Promise<void>;

  /**
   * The events of a stream after its first `after`, in bounded memory. A stream that does not exist is empty.
   * Where events have been trimmed, even during the read, the next batch has a later `after` than the reader expects.
   */
  read<E extends StoredEvent>(stream: string, after?: number): AsyncIterable<Batch<E>>;

  /** Everything committed after a position, or from the beginning, in commit order, up to the present. */
  readAll(options?: ReadAllOptions): AsyncIterable<PositionedBatch>;

  /** The position of the last batch that `readAll` would give now, or '' when there is none. */
  head(): Promise<string>;

  /** The id of the append at a position, if it is still there. Only a store in a file has this. */
  idAt?(position: string): string | undefined;

  /**
   * The streams then read as empty and are gone from `readAll`. A name that is used again starts a new stream, at
   * `expected` 0. Positions are never reused. Each stream goes whole, and after a failure the call can be repeated.
   */
  delete(streams: string[]): Promise<void>;

  /**
   * Removes a stream's appends before the one that holds revision `upto + 1`, from `read` and `readAll`. If there is no
   * such append it does nothing, so a stream keeps its end and its revisions. An append that is sent again after it has
   * been trimmed may be refused as a conflict.
   */
  trim(stream: string, upto: number): Promise<void>;

  /**
   * Removes the large values that nothing refers to, and gives their number. Others may append meanwhile. A store in a
   * file also overwrites what is left there of anything that was deleted or trimmed.
   */
  sweep(): Promise<number>;

  /**
   * Names each stream that is appended to from now on through another connection to the same store, at least once
   * and soon. A store on a server may also name streams from before, back to its opening or its latest `head`.
   * Only on EventStoreDB does it keep the process alive. Gives the function that ends the watch.
   */
  watch(listener: (stream: string) => void): () => void;

  /** Waits for the appends in flight. */
  close(): Promise<void>;
}

/** Tells whether the owner of a stream is still there. */
export interface Presence {
  /** The id that others know this owner by. It is alive from the first call until `close` or the process's end. */
  enter(): string;
  isAlive(owner: string): boolean;
  /** Leaves word, at once, that this owner's coming end is not the doing of a subject that it holds. */
  excuse?(subject: string): void;
  /** Whether an owner left such word. It is given once. */
  takeExcuse?(owner: string, subject: string): boolean;
  close(): void;
}

export class ConflictError extends Error {
  constructor(
    readonly stream: string,
    readonly expected: number,
    readonly actual: number,
  ) {
    super(`The stream ${stream} holds ${actual} events, not the expected ${expected}.`);
  }
}

/** Its message names the cause and is fit to show to a user. */
export class StoreError extends Error {
  constructor(
    message: string,
    /** Whether the same call may succeed later, as when the store is busy or the disk is full. */
    readonly transient: boolean,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
