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
const EVENTS_PER_SAVE = 8000;
/** Few enough that the runs of the same process are not kept waiting. */
const EVENTS_PER_TURN = 1000;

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

  /** Projects what it can read in that time. If another process gets ahead meanwhile, the work is left to it. */
  async advance(ms: number): Promise<void> {
    const deadline = performance.now() + ms;
    const from = await this.projection.position(STORE_SOURCE);
    const changes = new Changes();
    let to = from;
    for await (const batch of this.store.readAll({ after: from || undefined })) {
      changes.add(batch);
      to = batch.position;
      if (performance.now() > deadline) break;
    }
    if (to !== from) await this.projection.save(STORE_SOURCE, from, to, changes);
  }

  async #project(): Promise<void> {
    let from = await this.projection.position(STORE_SOURCE);
    let to = from;
    let changes = new Changes();
    let events = 0;
    for await (const batch of this.store.readAll({ after: from || undefined })) {
      changes.add(batch);
      to = batch.position;
      const turn = Math.floor(events / EVENTS_PER_TURN);
      events += batch.events.length;
      if (Math.floor(events / EVENTS_PER_TURN) > turn) await setImmediate();
      if (events < EVENTS_PER_SAVE) continue;
      // Another process that has projected some of the same events in the meantime has moved the position.
      if (!(await this.projection.save(STORE_SOURCE, from, to, changes))) return this.#project();
      [from, changes, events] = [to, new Changes(), 0];
    }
    if (to !== from && !(await this.projection.save(STORE_SOURCE, from, to, changes))) return this.#project();
  }
}
