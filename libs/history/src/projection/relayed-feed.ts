import { setTimeout as sleep } from 'node:timers/promises';
import { hasReached, StoreError, type EventStore } from '#libs/event-store';
import type { SharedProjection } from './shared-projection.js';
import { sharedCalls, STORE_SOURCE, StoreFeed, type Feed } from './store-feed.js';

const POLL_MS = 15;
/** When the read models have not moved for this long, Kafka is down or their server is being replaced. */
const STALL_MS = 2000;
const BYPASS_MS = 1000;
const PATIENCE_MS = 10_000;
const SAMPLE_MS = 250;
const SAMPLES_MAX = 10_000;

/** Waits for what the relay and the projectors bring through Kafka, and goes to the store itself while they bring none. */
export class RelayedFeed implements Feed {
  /** How often this server has given up on Kafka. */
  bypasses = 0;
  readonly #direct: StoreFeed;
  readonly #bypass = sharedCalls(() =>
    this.projection.inTurn(() => ((this.bypasses += 1), this.#direct.advance(BYPASS_MS))),
  );
  readonly #progress = sharedCalls(() => this.#look());
  readonly #head = sharedCalls(() => this.store.head());
  /** The store's head at some past times, from the oldest that has not been both relayed and projected. */
  readonly #owed: { head: string; at: number }[] = [];

  constructor(
    private readonly store: EventStore,
    private readonly projection: SharedProjection,
  ) {
    this.#direct = new StoreFeed(store, projection);
  }

  /** For how long something has been stored but not relayed and projected. It is measured by the calls to `catchUp`. */
  get lagMs(): number {
    return this.#owed[0] ? performance.now() - this.#owed[0].at : 0;
  }

  /** @throws StoreError when that takes more than ten seconds. */
  async catchUp(): Promise<void> {
    const over = new AbortController();
    const late = sleep(PATIENCE_MS, undefined, { signal: over.signal }).then(() => {
      throw new StoreError('The read models are behind the event store. Try again shortly.', true);
    });
    await Promise.race([this.#wait(over.signal), late]).finally(() => over.abort());
  }

  async #wait(signal: AbortSignal): Promise<void> {
    const head = await this.#head();
    const at = performance.now();
    if (at - (this.#owed.at(-1)?.at ?? -Infinity) > SAMPLE_MS && this.#owed.length < SAMPLES_MAX)
      this.#owed.push({ head, at });
    for (let last = { reach: '', at }; !signal.aborted; await sleep(POLL_MS)) {
      const { reach, relayed } = await this.#progress();
      if (hasReached(reach, head)) return;
      if (reach !== last.reach) last = { reach, at: performance.now() };
      // Read models that are ahead of the relay show that someone has already given up waiting for it.
      if (!hasReached(relayed, reach) || performance.now() - last.at > STALL_MS) await this.#bypass();
    }
  }

  async #look(): Promise<{ reach: string; relayed: string }> {
    const reach = await this.projection.position(STORE_SOURCE);
    const relayed = await this.projection.relayed();
    const owed = this.#owed.findIndex(({ head }) => !hasReached(reach, head) || !hasReached(relayed, head));
    this.#owed.splice(0, owed < 0 ? Infinity : owed);
    return { reach, relayed };
  }
}
