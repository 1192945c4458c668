import type { Json } from '#libs/json';
import { CLOCK_SKEW_MS } from '../clock.js';
import { WaitingRoom } from './waiting-room.js';

export type Emitted = { type: 'event_emitted'; id: string; data: Json; at: number };
type Awaited = { type: 'waiter_added'; waiter: string; run: string; key: string; deadline?: number; at: number };
type Withdrawn = { type: 'waiter_withdrawn'; waiter: string; gives_back: boolean; at: number };
type WentBack = { type: 'clock_went_back'; at: number };
type MailboxEvent = Emitted | Awaited | Withdrawn | WentBack;

/** `came` is the event's own time, unless that has proved to lie in the future. */
type Held = Emitted & { came: number };

const KEPT_MS = 7 * 24 * 60 * 60 * 1000;

/**
 * The events and waiters of one event name and correlation. Who gets which event follows from their order in the stream
 * alone, so every process works out the same pairs, and an event wakes exactly one waiter.
 */
export class Mailbox extends WaitingRoom<MailboxEvent> {
  /** The revision at which each id first came. */
  readonly #ids = new Map<string, number>();
  /** Oldest first. */
  #early: Held[] = [];
  #waiting = new Map<string, Awaited>();
  /** Every waiter that has come, with its event once it has one. */
  readonly #waiters = new Map<string, Held | undefined>();
  /** What has run out of time is set aside, since the clock that said so may have been wrong. */
  #stale: Held[] = [];
  readonly #overdue = new Map<string, Awaited>();
  /** The latest time that a writer has given since the clock last went back. */
  #latest = -Infinity;

  revisionOf(id: string): number | undefined {
    return this.#ids.get(id);
  }

  hasWaiter(waiter: string): boolean {
    return this.#waiters.has(waiter);
  }

  eventFor(waiter: string): Emitted | undefined {
    return this.#waiters.get(waiter);
  }

  /** If a writer's clock was ahead of `now`, brings back the events and waiters that ran out of time by that clock. */
  async correctTime(now: number): Promise<void> {
    if (this.#latest > now + CLOCK_SKEW_MS) await this.record({ type: 'clock_went_back', at: now });
  }

  protected mayEndWait(event: MailboxEvent): boolean {
    if (event.type === 'clock_went_back') return this.#waiting.size + this.#overdue.size > 0;
    return this.#waiting.size > 0 && (event.type === 'event_emitted' || ('gives_back' in event && event.gives_back));
  }

  protected change(event: MailboxEvent): void {
    if (event.type === 'clock_went_back') return this.#goBack(event);
    this.#latest = Math.max(this.#latest, event.at);
    if (event.type === 'waiter_added') return this.#add(event);
    if (event.type === 'waiter_withdrawn') return this.#withdraw(event);
    if (this.#ids.has(event.id)) return;
    this.#ids.set(event.id, this.revision);
    const held = { ...event, came: event.at };
    if (!this.#offer(held, event.at)) this.#early.push(held);
  }

  #add(awaited: Awaited): void {
    const { waiter, deadline = Infinity, at } = awaited;
    if (this.#waiters.has(waiter)) return;
    this.#waiters.set(waiter, undefined);
    const fresh = this.#early.findIndex((event) => at - event.at <= KEPT_MS);
    for (const event of this.#early.splice(0, fresh < 0 ? this.#early.length : fresh)) this.#stale.push(event);
    if (this.#early.length > 0 && this.#early[0]!.came < deadline) this.#waiters.set(waiter, this.#early.shift());
    else this.#waiting.set(waiter, awaited);
  }

  #withdraw({ waiter, gives_back, at }: Withdrawn): void {
    this.#waiting.delete(waiter);
    this.#overdue.delete(waiter);
    const event = this.#waiters.get(waiter);
    if (event && !gives_back) return;
    this.#waiters.set(waiter, undefined);
    if (event && !this.#offer(event, at)) this.#early = [event, ...this.#early].sort((a, b) => a.came - b.came);
  }

  #goBack({ at }: WentBack): void {
    this.#latest = at;
    this.#waiting = new Map([...this.#overdue, ...this.#waiting]);
    this.#overdue.clear();
    const isFresh = (event: Held): boolean => Math.abs(at - event.at) <= KEPT_MS;
    const held = [...this.#stale.filter(isFresh), ...this.#early];
    this.#stale = this.#stale.filter((event) => !isFresh(event));
    this.#early = [];
    for (const event of held) {
      // Its seven days still count from its own time, since it may be the present clock that is wrong.
      event.came = Math.min(event.came, at);
      if (at - event.at > KEPT_MS) this.#stale.push(event);
      else if (!this.#offer(event, at)) this.#early.push(event);
    }
  }

  #offer(event: Held, at: number): boolean {
    for (const [waiter, awaited] of this.#waiting) {
      const { run, key, deadline = Infinity } = awaited;
      this.#waiting.delete(waiter);
      if (at >= deadline) {
        // One that is past its deadline leaves too: its run just has not been carried on since.
        this.#overdue.set(waiter, awaited);
        continue;
      }
      this.#waiters.set(waiter, event);
      this.endWait(run, key);
      return true;
    }
    return false;
  }
}
