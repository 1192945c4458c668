import { setImmediate } from 'node:timers/promises';
import type { EventStore } from '#libs/event-store';
import { Changes } from './changes.js';
import type { Projection } from './projection.js';
import { isPartial, restoreBatch, UNPROJECTED } from './restore-batch.js';

/** Brings events to a projection. */
export interface Feed {
  /** Resolves once the read models hold all that was stored before this call. */
  catchUp(): Promise<void>;
}

interface Stretch {
  from: string;
  to: string;
  changes: Changes;
}

export const STORE_SOURCE = 'store';
const EVENTS_PER_SAVE = 8000;
/** The feed yields after this many events, so that the runs of the same process are not kept waiting. */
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
    for await (const { from, to, changes } of this.#stretches(() => performance.now() > deadline)) {
      await this.projection.save(STORE_SOURCE, from, to, changes);
      return;
    }
  }

  async #project(): Promise<void> {
    for await (const { from, to, changes } of this.#stretches((events) => events >= EVENTS_PER_SAVE)) {
      // Another process that has projected some of the same events in the meantime has moved the position.
      if (!(await this.projection.save(STORE_SOURCE, from, to, changes))) return this.#project();
    }
  }

  /** What the read models lack. A stretch ends only between two appends, since a position cannot lie inside one. */
  async *#stretches(isEnough: (events: number) => boolean): AsyncGenerator<Stretch> {
    let from = await this.projection.position(STORE_SOURCE);
    let to = from;
    let changes = new Changes();
    let events = 0;
    for await (const batch of this.store.readAll({ after: from || undefined, unneeded: UNPROJECTED })) {
      if (to !== from && batch.position !== to && isEnough(events)) {
        yield { from, to, changes };
        [from, changes, events] = [to, new Changes(), 0];
      }
      changes.add(isPartial(batch) ? await restoreBatch(this.store, batch) : batch);
      to = batch.position;
      const turn = Math.floor(events / EVENTS_PER_TURN);
      events += batch.events.length;
      if (Math.floor(events / EVENTS_PER_TURN) > turn) await setImmediate();
    }
    if (to !== from) yield { from, to, changes };
  }
}
