import type { Json } from '#libs/expression';
import { WaitingRoom } from './waiting-room.js';

export type Emitted = { type: 'event_emitted'; id: string; data: Json; at: number };
type Awaited = { type: 'waiter_added'; waiter: string; run: string; key: string; deadline?: number; at: number };
type Withdrawn = { type: 'waiter_withdrawn'; waiter: string; gives_back: boolean; at: number };

const KEPT_MS = 7 * 24 * 60 * 60 * 1000;

/**
 * The events and waiters of one event name and correlation. Who gets which event follows from their order in the stream
 * alone, so every process works out the same pairs, and an event wakes exactly one waiter.
 */
export class Mailbox extends WaitingRoom<Emitted | Awaited | Withdrawn> {
  readonly #ids = new Set<string>();
  /** Oldest first. */
  #early: Emitted[] = [];
  readonly #waiting = new Map<string, Awaited>();
  /** Every waiter that has come, with its event once it has one. */
  readonly #waiters = new Map<string, Emitted | undefined>();

  hasEvent(id: string): boolean {
    return this.#ids.has(id);
  }

  hasWaiter(waiter: string): boolean {
    return this.#waiters.has(waiter);
  }

  eventFor(waiter: string): Emitted | undefined {
    return this.#waiters.get(waiter);
  }

  protected mayStir(event: Emitted | Awaited | Withdrawn): boolean {
    return this.#waiting.size > 0 && (event.type === 'event_emitted' || ('gives_back' in event && event.gives_back));
  }

  protected change(event: Emitted | Awaited | Withdrawn): void {
    if (event.type === 'waiter_added') return this.#add(event);
    if (event.type === 'waiter_withdrawn') return this.#withdraw(event);
    if (this.#ids.has(event.id)) return;
    this.#ids.add(event.id);
    if (!this.#offer(event, event.at)) this.#early.push(event);
  }

  #add(awaited: Awaited): void {
    const { waiter, deadline = Infinity, at } = awaited;
    if (this.#waiters.has(waiter)) return;
    this.#waiters.set(waiter, undefined);
    const fresh = this.#early.findIndex((event) => at - event.at <= KEPT_MS);
    this.#early.splice(0, fresh < 0 ? this.#early.length : fresh);
    if (this.#early.length > 0 && this.#early[0]!.at < deadline) this.#waiters.set(waiter, this.#early.shift());
    else this.#waiting.set(waiter, awaited);
  }

  #withdraw({ waiter, gives_back, at }: Withdrawn): void {
    this.#waiting.delete(waiter);
    const event = this.#waiters.get(waiter);
    if (event && !gives_back) return;
    this.#waiters.set(waiter, undefined);
    if (event && !this.#offer(event, at)) this.#early = [event, ...this.#early].sort((a, b) => a.at - b.at);
  }

  #offer(event: Emitted, at: number): boolean {
    for (const [waiter, { run, key, deadline = Infinity }] of this.#waiting) {
      // One that is past its deadline leaves too: its run just has not been carried on since.
      this.#waiting.delete(waiter);
      if (at >= deadline) continue;
      this.#waiters.set(waiter, event);
      this.stir(run, key);
      return true;
    }
    return false;
  }
}
