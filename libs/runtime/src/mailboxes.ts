import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { EventEffect } from '#libs/engine';
import { ConflictError, type EventStore } from '#libs/event-store';
import type { Json } from '#libs/expression';
import type { Clock } from './clock.js';
import { Mailbox } from './mailbox.js';
import { appendTo, digest, eventsOf } from './streams.js';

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
  /** By mailbox and waiter: whom to tell of a match. */
  readonly #listeners = new Map<string, Map<string, () => void>>();

  constructor(
    private readonly store: EventStore,
    private readonly clock: Clock,
  ) {}

  /** Stores an event, and says whether its id was new. */
  async emit({ event, correlation, data = null, id }: OutsideEvent): Promise<{ id: string; repeated: boolean }> {
    const given: Intent = { type: 'event_accepted', event, correlation, data, at: this.clock.now() };
    const intent = id === undefined ? given : await this.#accept(id, given);
    id ??= randomUUID();
    // A repeat finishes what the first began, in case that died between the two streams.
    const mailbox = this.#mailbox(nameOf(intent));
    await mailbox.sync();
    if (!mailbox.hasEvent(id)) await mailbox.append({ type: 'event_emitted', id, data: intent.data, at: intent.at });
    return { id, repeated: intent !== given };
  }

  /** Brings a mailbox into line with what a run wants of it, and gives the waiter's event if it has one. */
  async visit(effect: EventEffect): Promise<{ data: Json } | undefined> {
    const { waiter, deadline, withdraw } = effect;
    const mailbox = this.#mailbox(nameOf(effect));
    await mailbox.sync();
    const at = this.clock.now();
    if (!mailbox.hasWaiter(waiter) && withdraw !== 'cancelled')
      await mailbox.append({ type: 'waiter_added', waiter, deadline, at });
    if (withdraw) await mailbox.append({ type: 'waiter_withdrawn', waiter, gives_back: withdraw === 'cancelled', at });
    return mailbox.eventFor(waiter);
  }

  /** Replaces the waiter's listener. */
  listen(effect: EventEffect, listener: () => void): void {
    const name = nameOf(effect);
    const listeners = this.#listeners.get(name) ?? new Map<string, () => void>();
    this.#listeners.set(name, listeners.set(effect.waiter, listener));
  }

  forget(effect: EventEffect): void {
    const name = nameOf(effect);
    const listeners = this.#listeners.get(name);
    listeners?.delete(effect.waiter);
    if (listeners?.size === 0) this.#listeners.delete(name);
  }

  /** Another process has appended to a stream. */
  async changed(stream: string): Promise<void> {
    if (this.#listeners.has(stream)) await this.#mailbox(stream).sync();
  }

  /** Gives the event that first had this id. */
  async #accept(id: string, intent: Intent): Promise<Intent> {
    const stream = `emit-${digest(id)}`;
    try {
      await appendTo(this.store, stream, 0, [intent]);
      return intent;
    } catch (error) {
      if (error instanceof ConflictError)
        for await (const batch of this.store.read<Intent>(stream)) return eventsOf(batch)[0]!;
      throw error;
    }
  }

  #mailbox(name: string): Mailbox {
    let mailbox = this.#folds.get(name);
    if (!mailbox) {
      mailbox = new Mailbox(this.store, name, (waiter) => this.#listeners.get(name)?.get(waiter)?.());
      this.#folds.set(name, mailbox);
    }
    return mailbox;
  }
}

function nameOf({ event, correlation }: { event: string; correlation: string }): string {
  return `event-${digest(JSON.stringify([event, correlation]))}`;
}
