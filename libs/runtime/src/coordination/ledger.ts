import { roundCredits } from '#libs/engine';
import type { Streams } from '../streams/organisation-store.js';
import { RecentIds, type Ticket } from './recent-ids.js';
import { SharedStream } from './shared-stream.js';

type LedgerEvent =
  | { type: 'balance_set'; balance: number | null }
  | { type: 'credits_added'; credits: number }
  | ({ type: 'credits_reserved'; credits: number } & Ticket)
  /** `by` is the run itself or a child of it. The allowance is a level, so drawing twice draws once. */
  | { type: 'credits_drawn'; run: string; by: string; allowance: number }
  | ({ type: 'credits_settled'; credits: number } & Ticket);

/** What is set aside for one run with its children: the more of what it reserved and what they have drawn. */
interface Hold {
  reserved: number;
  drawn: number;
  allowances: Map<string, number>;
}

/** An organisation's credits. */
export class Ledger extends SharedStream<LedgerEvent> {
  /** Null is no limit. It falls only when a run settles. */
  balance: number | null = null;
  /** Set aside for unfinished runs. */
  reserved = 0;
  spent = 0;
  readonly #holds = new Map<string, Hold>();
  readonly #settled = new RecentIds();

  constructor(store: Streams) {
    super(store, 'ledger');
  }

  get available(): number {
    return this.balance === null ? Infinity : roundCredits(this.balance - this.reserved);
  }

  /** Says whether the credits were there. Reserving again changes nothing. */
  async reserve({ run, seed }: Ticket, credits: number): Promise<boolean> {
    await this.sync();
    if (!this.#holds.has(run)) await this.append({ type: 'credits_reserved', run, seed, credits });
    return this.#holds.has(run);
  }

  /** Gives the allowance that the balance could stretch to. */
  async draw(run: string, by: string, allowance: number): Promise<number> {
    await this.append({ type: 'credits_drawn', run, by, allowance });
    return this.#holds.get(run)?.allowances.get(by) ?? 0;
  }

  protected apply(event: LedgerEvent): void {
    switch (event.type) {
      case 'balance_set':
        this.balance = event.balance;
        return;
      case 'credits_added':
        this.balance = roundCredits((this.balance ?? 0) + event.credits);
        return;
      case 'credits_reserved':
        return this.#reserve(event, event.credits);
      case 'credits_drawn':
        return this.#draw(event.run, event.by, event.allowance);
      case 'credits_settled':
        return this.#settle(event, event.credits);
    }
  }

  #reserve(ticket: Ticket, credits: number): void {
    if (this.#holds.has(ticket.run) || this.#settled.has(ticket) || credits > this.available) return;
    this.#holds.set(ticket.run, { reserved: credits, drawn: 0, allowances: new Map() });
    this.reserved = roundCredits(this.reserved + credits);
  }

  #draw(run: string, by: string, allowance: number): void {
    const hold = this.#holds.get(run);
    if (!hold) return;
    const had = hold.allowances.get(by) ?? 0;
    const held = sizeOf(hold);
    const more = Math.max(0, Math.min(allowance - had, held - hold.drawn + Math.max(0, this.available)));
    hold.allowances.set(by, roundCredits(had + more));
    hold.drawn = roundCredits(hold.drawn + more);
    this.reserved = roundCredits(this.reserved + sizeOf(hold) - held);
  }

  #settle(ticket: Ticket, credits: number): void {
    this.#settled.add(ticket);
    const hold = this.#holds.get(ticket.run);
    if (!hold) return;
    this.#holds.delete(ticket.run);
    this.reserved = roundCredits(this.reserved - sizeOf(hold));
    this.spent = roundCredits(this.spent + credits);
    if (this.balance !== null) this.balance = roundCredits(this.balance - credits);
  }
}

function sizeOf({ reserved, drawn }: Hold): number {
  return Math.max(reserved, drawn);
}
