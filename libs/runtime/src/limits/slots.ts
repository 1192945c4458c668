import { lacksSlots, slotsOfOthers, type Holder, type Shares } from './shares.js';

/** A process asks for this many slots more than twice its need, so that it seldom has to ask again. */
const SPARE_SLOTS = 8;

/** One process's attempts in flight under one key, within the slots that the process has been given. */
export class Slots {
  taken = 0;
  holder: Holder | undefined;
  others: Holder[] = [];
  #held = 0;
  #heldByOthers = 0;
  #areOthersShort = false;
  /** So many slots have been given and not used since. Each may be used once, even past the process's fair share. */
  #fresh = 0;
  /** While a change is being stored, the process may count only on the slots that the change keeps. */
  #kept = Infinity;

  /** Takes in the key's shares after a change. */
  update(shares: Shares | undefined, owner: string): void {
    this.holder = shares?.holders.find((holder) => holder.owner === owner);
    this.others = shares?.holders.filter((holder) => holder.owner !== owner) ?? [];
    this.#heldByOthers = shares ? slotsOfOthers(shares, owner) : 0;
    this.#areOthersShort = this.others.some((other) => lacksSlots(shares!, other));
    this.#hold(Math.min(this.holder?.slots ?? 0, this.#kept));
  }

  /** How many more attempts with this concurrency may start. */
  free(concurrency: number): number {
    const usable = this.#areOthersShort ? Math.max(this.#fairShare(concurrency), this.taken + this.#fresh) : Infinity;
    return Math.max(0, Math.min(this.#held, usable, concurrency - this.#heldByOthers) - this.taken);
  }

  take(): void {
    this.taken += 1;
    if (this.#fresh > 0) this.#fresh -= 1;
  }

  /** Whether the other processes must hear of a change in what this one needs or can spare. */
  hasNews(waiting: number, cap: number): boolean {
    const { holder } = this;
    if (!holder) return true;
    const isShort = this.#need(waiting, cap) > holder.slots;
    if (isShort !== holder.need > holder.slots || (isShort && cap !== holder.cap)) return true;
    return this.#toKeep(waiting, cap) < holder.slots;
  }

  /** Gives what to tell the others, and keeps to it from now on. */
  offer(waiting: number, cap: number): { slots: number; need: number; want: number; cap: number } {
    const [need, slots] = [this.#need(waiting, cap), this.#toKeep(waiting, cap)];
    this.keepOnly(slots);
    return { slots, need, want: need > slots ? 2 * need + SPARE_SLOTS : slots, cap };
  }

  keepOnly(slots: number): void {
    this.#kept = slots;
    this.#hold(Math.min(this.#held, slots));
  }

  /** The change has been stored. */
  confirm(): void {
    this.#kept = Infinity;
  }

  #hold(slots: number): void {
    this.#fresh = Math.max(0, Math.min(this.#fresh + Math.max(0, slots - this.#held), slots - this.taken));
    this.#held = slots;
  }

  #need(waiting: number, cap: number): number {
    return Math.min(cap, this.taken + waiting);
  }

  #fairShare(cap: number): number {
    return Math.floor(cap / (1 + this.others.filter(({ need }) => need > 0).length));
  }

  #toKeep(waiting: number, cap: number): number {
    if (!this.#areOthersShort) return Math.max(this.taken, this.#held);
    const wanted = Math.max(this.taken + this.#fresh, this.#fairShare(cap));
    return Math.max(this.taken, Math.min(this.#held, this.#need(waiting, cap), wanted));
  }
}
