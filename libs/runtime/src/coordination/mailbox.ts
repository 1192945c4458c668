import type { Json } from '#libs/json';
import { CLOCK_SKEW_MS } from '../clock.js';
import { forEachLimited } from '../streams/batched.js';
import { beginStream, digest, firstEventOf } from '../streams/streams.js';
import type { Forgotten } from './checkpointed-stream.js';
import { areOver, type Wait } from './run-progress.js';
import { WaitingRoom } from './waiting-room.js';

/** `generated` says that the sender gave no id. */
export type Emitted = { type: 'event_emitted'; id: string; generated?: true; data: Json; at: number };
type Awaited = { type: 'waiter_added'; waiter: string; deadline?: number; at: number } & Wait;
/** Format 1 did not name the wait here. */
type Withdrawn = { type: 'waiter_withdrawn'; waiter: string; gives_back: boolean; at: number; wait?: Wait };
type WentBack = { type: 'clock_went_back'; at: number };
/** It covers the ids and waiters up to a revision, apart from those that still wait and those in `except`. */
type Cleared = Forgotten & { upto: number; except: string[]; expired_before?: number };
type MailboxEvent = Emitted | Awaited | Withdrawn | WentBack | Cleared;

/** The one event in the stream that stands for an id once the mailbox has forgotten it. */
type Seen = { type: 'event_seen'; revision: number };

/** `came` is the event's own time, unless that has proved to lie in the future. `age` is the mailbox's age when it came. */
type Held = Readonly<{ data: Json; at: number; came: number; age: number }>;
/** `revision` is that of the last change to the waiter. */
type Waiter = Readonly<{ wait?: Wait; event?: Held; revision: number }>;
type KnownId = Readonly<{ revision: number; generated?: true }>;

interface MailboxState {
  latest?: number;
  age: number;
  ids: [string, KnownId][];
  early: Held[];
  stale: Held[];
  waiters: [string, Waiter][];
  waiting: Awaited[];
  overdue: Awaited[];
}

const DAY_MS = 24 * 60 * 60 * 1000;
const KEPT_MS = 7 * DAY_MS;

/**
 * The events and waiters of one event name and correlation. Who gets which event follows from their order in the stream
 * alone, so every process works out the same pairs, and an event wakes exactly one waiter.
 */
export class Mailbox extends WaitingRoom<MailboxEvent, MailboxState> {
  /** The revision at which each recent id first came. */
  #ids = new Map<string, KnownId>();
  /** The events that no waiter has taken, oldest first. */
  #early: Held[] = [];
  #waiting = new Map<string, Awaited>();
  /** A waiter stays here, with its event once it has one, until its run has stored the end of the wait. */
  #waiters = new Map<string, Waiter>();
  /** What has run out of time is set aside, since the clock that said so may have been wrong. */
  #stale: Held[] = [];
  #overdue = new Map<string, Awaited>();
  /** The latest time that a writer has given since the clock last went back. */
  #latest = -Infinity;
  /** The time that the mailbox has seen pass. A step counts for a day at most, so a clock that jumps adds little. */
  #age = 0;

  hasId(id: string): boolean {
    return this.#ids.has(id);
  }

  hasWaiter(waiter: string): boolean {
    return this.#waiters.has(waiter);
  }

  eventFor(waiter: string): { data: Json } | undefined {
    return this.#waiters.get(waiter)?.event;
  }

  /** Gives the wait that would take an event which came now. */
  nextWait(now: number): Wait | undefined {
    for (const awaited of this.#waiting.values()) if (now < (awaited.deadline ?? Infinity)) return awaited;
    return undefined;
  }

  /** Stores an event, and says whether it was the first with its id. */
  async emit(event: Emitted): Promise<boolean> {
    const { id, generated } = event;
    const revision = await (generated
      ? this.append(event)
      : this.appendOnce(event, async () => (await this.#archived(id)) !== undefined));
    await this.tell();
    if (generated || revision === undefined) return revision !== undefined;
    return revision === (this.#ids.get(id)?.revision ?? (await this.#archived(id)));
  }

  /** A wait that is over is not added again, since it would take an event that no run receives. */
  async addWaiter(awaited: Awaited, isOver: (wait: Wait) => Promise<boolean>): Promise<void> {
    await this.appendOnce(awaited, () => isOver(awaited));
    await this.tell();
  }

  /** Drops the events that came before a time and that no waiter may take any more, whatever the mailbox has seen pass. */
  async dropExpired(before: number, now: number): Promise<void> {
    await this.sync();
    const expired_before = Math.min(before, now - KEPT_MS);
    if (this.#holdsExpired(expired_before))
      await this.write([{ type: 'finished_forgotten', upto: 0, except: [], expired_before }]);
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
    if (event.type === 'finished_forgotten') return this.#forget(event);
    this.#age += Math.min(Math.max(0, event.at - this.#latest), DAY_MS);
    this.#latest = Math.max(this.#latest, event.at);
    if (event.type === 'waiter_added') return this.#add(event);
    if (event.type === 'waiter_withdrawn') return this.#withdraw(event);
    const { id, generated, data, at } = event;
    if (this.#ids.has(id)) return;
    this.#ids.set(id, { revision: this.revision, generated });
    const held = { data, at, came: at, age: this.#age };
    if (!this.#offer(held, at)) this.#early.push(held);
  }

  protected override async forgetFinished(): Promise<void> {
    const upto = this.revision;
    const ids = [...this.#ids];
    const answered = [...this.#waiters].filter(([waiter]) => !this.#isWaiting(waiter));
    const named = answered.flatMap(([waiter, { wait }]) => (wait ? [{ waiter, ...wait }] : []));
    const over = await areOver(this.store, named);
    const except = named.filter((_, index) => !over[index]).map(({ waiter }) => waiter);
    await forEachLimited(
      ids.filter(([, { generated }]) => !generated),
      ([id, { revision }]) => beginStream<Seen>(this.store, this.#streamOf(id), [{ type: 'event_seen', revision }]),
    );
    if (ids.length > 0 || answered.length > except.length || this.#holdsExpired())
      await this.write([{ type: 'finished_forgotten', upto, except }]);
  }

  protected saveRoom(): MailboxState {
    return {
      latest: this.#latest > -Infinity ? this.#latest : undefined,
      age: this.#age,
      ids: [...this.#ids],
      early: this.#early,
      stale: this.#stale,
      waiters: [...this.#waiters],
      waiting: [...this.#waiting.values()],
      overdue: [...this.#overdue.values()],
    };
  }

  protected restoreRoom({ latest = -Infinity, age, ids, early, stale, waiters, waiting, overdue }: MailboxState): void {
    const byWaiter = (list: Awaited[]): Map<string, Awaited> => new Map(list.map((one) => [one.waiter, one]));
    [this.#latest, this.#age, this.#early, this.#stale] = [latest, age, early, stale];
    [this.#ids, this.#waiters] = [new Map(ids), new Map(waiters)];
    [this.#waiting, this.#overdue] = [byWaiter(waiting), byWaiter(overdue)];
  }

  #streamOf(id: string): string {
    return `emit-${digest(JSON.stringify([this.name, id]))}`;
  }

  /** Gives the revision at which an id first came, if the mailbox has stored that in order to forget it. */
  async #archived(id: string): Promise<number | undefined> {
    return (await firstEventOf<Seen>(this.store, this.#streamOf(id)))?.revision;
  }

  #isWaiting(waiter: string): boolean {
    return this.#waiting.has(waiter) || this.#overdue.has(waiter);
  }

  #isExpired({ at, age }: Held, before = -Infinity): boolean {
    return at < before || (this.#latest - at > KEPT_MS && this.#age - age > KEPT_MS + DAY_MS);
  }

  #holdsExpired(before?: number): boolean {
    return [this.#early, this.#stale].some((events) => events.some((event) => this.#isExpired(event, before)));
  }

  #forget({ upto, except, expired_before }: Cleared): void {
    const kept = new Set(except);
    for (const [id, { revision }] of this.#ids) if (revision <= upto) this.#ids.delete(id);
    for (const [waiter, { revision }] of this.#waiters)
      if (revision <= upto && !kept.has(waiter) && !this.#isWaiting(waiter)) this.#waiters.delete(waiter);
    this.#early = this.#early.filter((event) => !this.#isExpired(event, expired_before));
    this.#stale = this.#stale.filter((event) => !this.#isExpired(event, expired_before));
  }

  #note(waiter: string, event: Held | undefined, wait = this.#waiters.get(waiter)?.wait): void {
    this.#waiters.set(waiter, { wait, event, revision: this.revision });
  }

  #add(awaited: Awaited): void {
    const { waiter, run, key, since, deadline = Infinity, at } = awaited;
    if (this.#waiters.has(waiter)) return;
    this.#note(waiter, undefined, { run, key, since });
    const fresh = this.#early.findIndex((event) => at - event.at <= KEPT_MS);
    for (const event of this.#early.splice(0, fresh < 0 ? this.#early.length : fresh)) this.#stale.push(event);
    if (this.#early.length > 0 && this.#early[0]!.came < deadline) this.#note(waiter, this.#early.shift());
    else this.#waiting.set(waiter, awaited);
  }

  #withdraw({ waiter, gives_back, at, wait }: Withdrawn): void {
    this.#waiting.delete(waiter);
    this.#overdue.delete(waiter);
    const event = this.#waiters.get(waiter)?.event;
    if (event && !gives_back) return;
    this.#note(waiter, undefined, wait);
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
    for (const earlier of held) {
      // Its seven days still count from its own time, since it may be the present clock that is wrong.
      const event = { ...earlier, came: Math.min(earlier.came, at) };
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
      this.#note(waiter, event);
      this.endWait(run, key);
      return true;
    }
    return false;
  }
}
