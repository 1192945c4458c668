import { randomUUID } from 'node:crypto';
import type { EventEffect, News } from '#libs/engine';
import type { Json } from '#libs/json';
import type { Clock } from '../clock.js';
import { FoldCache } from './fold-cache.js';
import { Mailbox } from './mailbox.js';
import { areOver, type Wait } from './run-progress.js';
import { batched } from '../streams/batched.js';
import type { Streams } from '../streams/organisation-store.js';
import { digest, firstEventOf } from '../streams/streams.js';
import type { Notify } from './waiting-room.js';

export interface OutsideEvent {
  event: string;
  correlation: string;
  data?: Json;
  /** An event is ignored if its id was seen before under the same name and correlation. */
  id?: string;
}

/** Format 1 stored this under an event's id, and only then the event in its mailbox. */
type Intent = { type: 'event_accepted'; event: string; correlation: string; data: Json; at: number };

/** Outside events on their way to the runs that wait for them. */
export class Mailboxes {
  readonly #folds = new FoldCache((stream) => new Mailbox(this.store, stream, this.notify));
  readonly #isOver = batched((waits: Wait[]) => areOver(this.store, waits));

  constructor(
    private readonly store: Streams,
    private readonly clock: Clock,
    private readonly notify: Notify,
  ) {}

  /** Stores an event, and says whether its id was new. */
  async emit({ event, correlation, data = null, id }: OutsideEvent): Promise<{ id: string; repeated: boolean }> {
    const mailbox = this.mailbox(nameOf({ event, correlation }));
    await mailbox.sync();
    await mailbox.correctTime(this.clock.now());
    if (id !== undefined && mailbox.hasId(id)) {
      // A repeat finishes what the first began, in case that died on the way.
      await mailbox.tell();
      return { id, repeated: true };
    }
    const intent = id === undefined ? undefined : await this.#intentOf(id, mailbox);
    const first = intent ?? { data, at: this.clock.now() };
    const generated = id === undefined || undefined;
    id ??= randomUUID();
    const isFirst = await mailbox.emit({ type: 'event_emitted', id, generated, data: first.data, at: first.at });
    return { id, repeated: intent !== undefined || !isFirst };
  }

  async receiverOf(event: OutsideEvent): Promise<Wait | undefined> {
    const mailbox = this.mailbox(nameOf(event));
    await mailbox.sync();
    return mailbox.nextWait(this.clock.now());
  }

  /** Brings a mailbox into line with what a run wants of it, and gives what the run should hear. */
  async visit(run: string, effect: EventEffect & Pick<Wait, 'since'>): Promise<News> {
    const { key, since, waiter, deadline, withdraw } = effect;
    const wait = { run, key, since };
    const mailbox = this.mailbox(nameOf(effect));
    await mailbox.sync();
    await mailbox.correctTime(this.clock.now());
    const at = this.clock.now();
    if (!mailbox.hasWaiter(waiter) && withdraw !== 'cancelled')
      await mailbox.addWaiter({ type: 'waiter_added', waiter, ...wait, deadline, at }, this.#isOver);
    if (withdraw)
      await mailbox.record({ type: 'waiter_withdrawn', waiter, gives_back: withdraw === 'cancelled', at, wait });
    const event = mailbox.eventFor(waiter);
    return event
      ? { type: 'event_received', key, data: event.data }
      : { type: withdraw ? 'event_withdrawn' : 'event_awaited', key };
  }

  /** After the clock has gone back, this pairs the events and waiters that a wrong time kept apart, in the mailboxes used lately. */
  async correctTime(): Promise<void> {
    for (const mailbox of this.#folds.all()) await mailbox.correctTime(this.clock.now());
  }

  mailbox(stream: string): Mailbox {
    return this.#folds.get(stream);
  }

  /** The event that was accepted under this id for this mailbox, by a writer that died before it got there. */
  async #intentOf(id: string, mailbox: Mailbox): Promise<Intent | undefined> {
    const intent = await firstEventOf<Intent>(this.store, `emit-${digest(id)}`);
    return intent && nameOf(intent) === mailbox.name ? intent : undefined;
  }
}

function nameOf({ event, correlation }: { event: string; correlation: string }): string {
  return `event-${digest(JSON.stringify([event, correlation]))}`;
}
