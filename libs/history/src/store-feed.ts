import { setImmediate } from 'node:timers/promises';
import type { EventStore } from '#libs/event-store';
import { Changes } from './changes.js';
import type { Projection } from './projection.js';

/** Brings events to a projection. */
export interface Feed {
  /** Resolves once the read models hold all that was stored before this call. */
  catchUp(): Promise<void>;
}

const SOURCE = 'store';
/** Few enough that the runs of the same process are not kept waiting. */
const EVENTS_PER_SAVE = 8000;

/** Reads the store's commit order directly. */
export class StoreFeed implements Feed {
  #running: Promise<unknown> = Promise.resolve();
  /** All who ask while one catch-up runs share the next. */
  #next: Promise<void> | undefined;

  constructor(
    private readonly store: EventStore,
    private readonly projection: Projection,
  ) {}

  catchUp(): Promise<void> {
    if (this.#next) return this.#next;
    this.#next = this.#running.then(() => {
      this.#next = undefined;
      return this.#project();
    });
    this.#running = this.#next.catch(() => {});
    return this.#next;
  }

  async #project(): Promise<void> {
    let from = await this.projection.position(SOURCE);
    let to = from;
    let changes = new Changes();
    let events = 0;
    for await (const batch of this.store.readAll({ after: from || undefined })) {
      changes.add(batch);
      to = batch.position;
      if ((events += batch.events.length) < EVENTS_PER_SAVE) continue;
      // Another process that has projected some of the same events in the meantime has moved the position.
      if (!(await this.projection.save(SOURCE, from, to, changes))) return this.#project();
      [from, changes, events] = [to, new Changes(), 0];
      await setImmediate();
    }
    if (to !== from && !(await this.projection.save(SOURCE, from, to, changes))) return this.#project();
  }
}
