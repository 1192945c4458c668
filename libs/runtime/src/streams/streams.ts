import { createHash, randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { EVENT_VERSION } from '#libs/engine';
import { ConflictError, StoreError, type StoredEvent } from '#libs/event-store';
import type { Streams } from './organisation-store.js';
import { eventsOf } from './upgrade.js';

export { eventsOf };

export const RUN_PREFIX = 'run-';
export const INBOX_PREFIX = 'inbox-';

/** After this many failures of one piece of work, its caller is told. */
const PATIENCE = 5;
const PAUSE_MS_FIRST = 20;
const PAUSE_MS_MAX = 2000;

/** With a count after it, this is as unique as a UUID for each append, at half the bytes and a fraction of the cost. */
const APPEND_ID_PREFIX = randomBytes(12).toString('base64url');
let appendsMade = 0;

/** A short name, safe in any store, for any text. */
export function digest(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 27);
}

export function isTransient(error: unknown): error is StoreError {
  return error instanceof StoreError && error.transient;
}

/** Does the work again after each failure that may pass. `keepTrying` is told once the trouble lasts, and says whether to go on. */
export async function retryTransient<Result>(
  work: () => Promise<Result>,
  keepTrying?: (error: StoreError) => boolean,
): Promise<Result> {
  for (let failures = 1; ; failures++) {
    try {
      return await work();
    } catch (error) {
      if (!isTransient(error) || (failures >= PATIENCE && !keepTrying?.(error))) throw error;
      await sleep(Math.min(PAUSE_MS_FIRST * 2 ** failures, PAUSE_MS_MAX));
    }
  }
}

/** Each try sends the same append, so that one with an unknown outcome is stored once. */
export function appendTo<E extends StoredEvent>(
  store: Pick<Streams, 'append'>,
  stream: string,
  expected: number,
  events: readonly E[],
  keepTrying?: (error: StoreError) => boolean,
): Promise<void> {
  const append = {
    stream,
    expected,
    id: APPEND_ID_PREFIX + (appendsMade++).toString(36),
    version: EVENT_VERSION,
    events,
  };
  return retryTransient(() => store.append(append), keepTrying);
}

/** Begins a stream. Says no, and stores nothing, if someone else has begun it. */
export async function beginStream<E extends StoredEvent>(
  store: Streams,
  stream: string,
  events: readonly E[],
): Promise<boolean> {
  try {
    await appendTo(store, stream, 0, events);
    return true;
  } catch (error) {
    if (error instanceof ConflictError) return false;
    throw error;
  }
}

/** A stream's first event, or its first after a revision. */
export async function firstEventOf<E extends StoredEvent>(
  store: Streams,
  stream: string,
  after = 0,
): Promise<E | undefined> {
  for await (const batch of store.read<E>(stream, after)) return eventsOf(batch)[0];
  return undefined;
}
