import { roundCredits } from '#libs/engine';
import type { Streams } from '../streams/organisation-store.js';
import { CheckpointedStream, type Forgotten } from './checkpointed-stream.js';
import { idOf, isPastGates, type Ticket } from './run-progress.js';

type LedgerEvent =
  | { type: 'balance_set'; balance: number | null }
  | { type: 'credits_added'; credits: number }
  | ({ type: 'credits_reserved'; credits: number } & Ticket)
  /** `by` is the run itself or a child of it. The allowance is a level, so drawing twice draws once. */
  | { type: 'credits_drawn'; run: string; by: string; allowance: number }
  | ({ type: 'credits_settled'; credits: number } & Ticket)
  | Forgotten;

/** What is set aside for one run with its children: the more of what it reserved and what they have drawn. */
interface Hold {
  reserved: number;
  drawn: number;
  allowances: Map<string, number>;
}

interface LedgerState {
  balance: number | null;
  reserved: number;
  spent: number;
  holds: [run: string, reserved: number, drawn: number][];
  allowances: [run: string, by: string, allowance: number][];
  settled: string[];
}

/** An organisation's credits. */
export class Ledger extends CheckpointedStream<LedgerEvent, LedgerState> {
  /** A null balance is no limit. The balance falls only when a run settles. */
  balance: number | null = null;
  /** This much is set aside for unfinished runs. */
  reserved = 0;
  spent = 0;
  #holds = new Map<string, Hold>();
  /** The runs that have settled, so that a late append by an ousted owner cannot reserve for one again. */
  #settled = new Set<string>();

  constructor(store: Streams) {
    super(store, 'ledger');
  }

  get available(): number {
    return this.balance === null ? Infinity : roundCredits(this.balance - this.reserved);
  }

  /** Says whether the credits were there. Reserving again changes nothing. */
  async reserve({ run, seed }: Ticket, credits: number): Promise<boolean> {
    await this.sync();
    const event = { type: 'credits_reserved', run, seed, credits } as const;
    if (!this.#holds.has(run)) await this.appendOnce(event, () => isPastGates(this.store, event));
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
      case 'finished_forgotten':
        return this.#settled.clear();
    }
  }

  protected override async forgetFinished(): Promise<void> {
    if (this.#settled.size > 0) await this.write([{ type: 'finished_forgotten' }]);
  }

  protected save(): LedgerState {
    const { balance, reserved, spent } = this;
    const state: LedgerState = { balance, reserved, spent, holds: [], allowances: [], settled: [...this.#settled] };
    for (const [run, hold] of this.#holds) {
      state.holds.push([run, hold.reserved, hold.drawn]);
      for (const [by, allowance] of hold.allowances) state.allowances.push([run, by, allowance]);
    }
    return state;
  }

  protected restore({ balance, reserved, spent, holds, allowances, settled }: LedgerState): void {
    [this.balance, this.reserved, this.spent, this.#settled] = [balance, reserved, spent, new Set(settled)];
    this.#holds = new Map(holds.map(([run, reserved, drawn]) => [run, { reserved, drawn, allowances: new Map() }]));
    for (const [run, by, allowance] of allowances) this.#holds.get(run)!.allowances.set(by, allowance);
  }

  #reserve(ticket: Ticket, credits: number): void {
    if (this.#holds.has(ticket.run) || this.#settled.has(idOf(ticket)) || credits > this.available) return;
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
    this.#settled.add(idOf(ticket));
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
