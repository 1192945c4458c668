import { setImmediate } from 'node:timers/promises';
import type { EventStore } from '#libs/event-store';
import { Changes } from './changes.js';
import type { Projection } from './projection.js';

/** Brings events to a projection. */
export interface Feed {
  /** Resolves once the read models hold all that was stored before this call. */
  catchUp(): Promise<void>;
}

export const STORE_SOURCE = 'store';
/** Few enough that the runs of the same process are not kept waiting. */
const EVENTS_PER_SAVE = 8000;

/** Runs `work` one call at a time. All who ask while it runs share the next call, so none gets an answer from before. */
export function sharedCalls<Result>(work: () => Promise<Result>): () => Promise<Result> {
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<Result> | undefined;
  return () => {
    if (next) return next;
    next = running.then(() => {
      next = undefined;
      return work();
    });
    running = next.catch(() => {});
    return next;
  };
}

/** Reads the store's commit order directly. */
export class StoreFeed implements Feed {
  readonly catchUp = sharedCalls(() => this.#project());

  constructor(
    private readonly store: EventStore,
    private readonly projection: Projection,
  ) {}

  async #project(): Promise<void> {
    let from = await this.projection.position(STORE_SOURCE);
    let to = from;
    let changes = new Changes();
    let events = 0;
    for await (const batch of this.store.readAll({ after: from || undefined })) {
      changes.add(batch);
      to = batch.position;
      if ((events += batch.events.length) < EVENTS_PER_SAVE) continue;
      // Another process that has projected some of the same events in the meantime has moved the position.
      if (!(await this.projection.save(STORE_SOURCE, from, to, changes))) return this.#project();
      [from, changes, events] = [to, new Changes(), 0];
      await setImmediate();
    }
    if (to !== from && !(await this.projection.save(STORE_SOURCE, from, to, changes))) return this.#project();
  }
}
