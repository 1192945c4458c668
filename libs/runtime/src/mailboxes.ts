import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { EventEffect, News } from '#libs/engine';
import type { Json } from '#libs/expression';
import type { Clock } from './clock.js';
import { Mailbox } from './mailbox.js';
import type { Streams } from './organisation-store.js';
import { beginStream, digest, firstEventOf } from './streams.js';
import type { Poke } from './waiting-room.js';

export interface OutsideEvent {
  event: string;
  correlation: string;
  data?: Json;
  /** An event whose id was seen before is ignored. */
  id?: string;
}

type Intent = { type: 'event_accepted'; event: string; correlation: string; data: Json; at: number };

const FOLDS_KEPT = 1000;

/** Outside events on their way to the runs that wait for them. */
export class Mailboxes {
  readonly #folds = new LRUCache<string, Mailbox>({ max: FOLDS_KEPT });

  constructor(
    private readonly store: Streams,
    private readonly clock: Clock,
    private readonly poke: Poke,
  ) {}

  /** Stores an event, and says whether its id was new. */
  async emit({ event, correlation, data = null, id }: OutsideEvent): Promise<{ id: string; repeated: boolean }> {
    const given: Intent = { type: 'event_accepted', event, correlation, data, at: this.clock.now() };
    const intent = id === undefined ? given : await this.#accept(id, given);
    id ??= randomUUID();
    // A repeat finishes what the first began, in case that died on the way.
    const mailbox = this.mailbox(nameOf(intent));
    await mailbox.sync();
    await (mailbox.hasEvent(id)
      ? mailbox.tell()
      : mailbox.record({ type: 'event_emitted', id, data: intent.data, at: intent.at }));
    return { id, repeated: intent !== given };
  }

  /** Brings a mailbox into line with what a run wants of it, and gives what the run should hear. */
  async visit(run: string, effect: EventEffect): Promise<News> {
    const { key, waiter, deadline, withdraw } = effect;
    const mailbox = this.mailbox(nameOf(effect));
    await mailbox.sync();
    const at = this.clock.now();
    if (!mailbox.hasWaiter(waiter) && withdraw !== 'cancelled')
      await mailbox.record({ type: 'waiter_added', waiter, run, key, deadline, at });
    if (withdraw) await mailbox.record({ type: 'waiter_withdrawn', waiter, gives_back: withdraw === 'cancelled', at });
    const event = mailbox.eventFor(waiter);
    return event
      ? { type: 'event_received', key, data: event.data }
      : { type: withdraw ? 'event_withdrawn' : 'event_awaited', key };
  }

  mailbox(stream: string): Mailbox {
    const mailbox = this.#folds.get(stream) ?? new Mailbox(this.store, stream, this.poke);
    this.#folds.set(stream, mailbox);
    return mailbox;
  }

  /** Gives the event that first had this id. */
  async #accept(id: string, intent: Intent): Promise<Intent> {
    const stream = `emit-${digest(id)}`;
    if (await beginStream(this.store, stream, [intent])) return intent;
    return (await firstEventOf<Intent>(this.store, stream))!;
  }
}

function nameOf({ event, correlation }: { event: string; correlation: string }): string {
  return `event-${digest(JSON.stringify([event, correlation]))}`;
}
