import type { CallEffect, QueueEffect, QueueReason } from '#libs/engine';
import type { PlanLimit } from '#libs/flow';
import type { Guest, Seats } from '../limits/ceilings.js';
import type { Limiter } from '../limits/limiter.js';
import type { Line, Waiter } from '../limits/line.js';
import { FullPermit, type Permit } from '../limits/permit.js';
import { rootOf } from '../run-id.js';
import type { OwnedRun } from './link.js';

export interface TicketServices {
  limiter: Limiter;
  /** A run that was recovered unasked does not keep the process alive. */
  isInBackground(id: string): boolean;
  handlers: { workersOf?(name: string): unknown };
}

type Begin = (effect: CallEffect, permit: Permit) => void;

/**
 * Takes one run's attempts through their limits and the process's ceilings. An attempt is stored as started before anyone
 * knows that it must wait, so a limit that is not reached costs no append. One that must wait is then stored as queued, so
 * that a crash, a pause or a cancel finds it uncalled.
 */
export class Tickets {
  #tickets: Map<string, Ticket> | undefined;

  constructor(
    readonly services: TicketServices,
    readonly run: OwnedRun,
    private readonly onBegin: Begin,
  ) {}

  get isEmpty(): boolean {
    return !this.#tickets?.size;
  }

  /** Begins an attempt that is stored as started, and says whether it did so at once. */
  call(effect: CallEffect): boolean {
    const known = this.#tickets?.get(effect.key);
    if (known?.stored === 'queuing') return false;
    if (known?.stored === 'granted' && known.place === 'seated') return known.start(effect);
    if (known) this.remove(effect.key);
    const permit = this.#permitNow(effect);
    if (permit) this.onBegin(effect, permit);
    else this.#add(effect).enter();
    return permit !== undefined;
  }

  #permitNow(effect: CallEffect): Permit | undefined {
    const { limiter } = this.services;
    const { limit } = effect;
    const seats = seatsFor(this.services, effect);
    if (seats && !seats.tryTake()) return undefined;
    if (seats && !limit) return seats;
    const line = limit && limiter.lineOf(limit.key);
    if (!line || line.tryBegin(limit)) return new FullPermit(limiter, seats, line, limit).begin(0);
    seats?.release();
    return undefined;
  }

  /** Counts an attempt that may be on a worker already, and so cannot be held back. */
  adopt({ limit }: CallEffect): Permit {
    const { limiter } = this.services;
    const line = limit && limiter.lineOf(limit.key);
    line?.adopt(limit!);
    return new FullPermit(limiter, undefined, line, limit);
  }

  /** Finds a turn for an attempt that is stored as queued. */
  queue(effect: QueueEffect, mayEnter: boolean): void {
    const ticket = this.#tickets?.get(effect.key) ?? this.#add(effect);
    ticket.noteQueued();
    if (mayEnter) ticket.enterIfQueued();
  }

  remove(key: string): void {
    this.#tickets?.get(key)?.leave();
    this.#tickets?.delete(key);
  }

  /** Gives up every place, as when the run is to be handed over. */
  leaveAll(): void {
    for (const ticket of this.#tickets?.values() ?? []) ticket.leave();
  }

  resume(): void {
    for (const ticket of this.#tickets?.values() ?? []) ticket.enterIfQueued();
  }

  begin(effect: CallEffect, permit: Permit): void {
    this.#tickets!.delete(effect.key);
    this.onBegin(effect, permit);
  }

  #add(effect: CallEffect | QueueEffect): Ticket {
    const ticket = new Ticket(this, effect);
    (this.#tickets ??= new Map()).set(effect.key, ticket);
    return ticket;
  }
}

/** A worker has a ceiling of its own. */
function seatsFor({ limiter, handlers }: TicketServices, { handler }: CallEffect | QueueEffect): Seats | undefined {
  return handlers.workersOf?.(handler) ? undefined : limiter.seats[handler === 'http' ? 'http' : 'handlers'];
}

/** One attempt's way through its limit's line, and then under the ceiling. */
class Ticket implements Waiter, Guest {
  readonly root: string;
  readonly limit: PlanLimit;
  readonly holds: boolean;
  place: 'line' | 'ceiling' | 'seated' | 'nowhere' = 'nowhere';
  /** What the run's stream says of the attempt. `queuing` and `granted` are still on their way there. */
  stored: 'started' | 'queuing' | 'queued' | 'granted';
  #line: Line | undefined;
  readonly #seats: Seats | undefined;
  #startedAt: number;

  constructor(
    private readonly tickets: Tickets,
    private effect: CallEffect | QueueEffect,
  ) {
    const { limiter } = tickets.services;
    this.root = rootOf(tickets.run.state.start.id);
    this.limit = effect.limit!;
    this.holds = !tickets.services.isInBackground(this.root);
    this.stored = effect.type === 'call' ? 'started' : 'queued';
    this.#seats = seatsFor(tickets.services, effect);
    this.#startedAt = limiter.now();
  }

  enterIfQueued(): void {
    if (this.stored === 'queued' && this.place === 'nowhere') this.enter();
  }

  enter(): void {
    this.#line = this.effect.limit && this.tickets.services.limiter.lineOf(this.limit.key);
    if (!this.#line) return this.pass();
    this.place = 'line';
    this.#line.join(this);
  }

  wait(reason: QueueReason = 'limit'): void {
    if (this.stored !== 'started') return;
    const { key, attempt } = this.effect as CallEffect;
    this.stored = 'queuing';
    this.tickets.run.submit({ type: 'attempt_queued', key, attempt, reason });
  }

  pass(): void {
    if (!this.#seats || this.#seats.tryTake()) return this.seat();
    this.place = 'ceiling';
    this.#seats.join(this);
    this.wait(this.#seats.ceiling.name);
  }

  seat(): void {
    this.place = 'seated';
    this.#goOn();
  }

  noteQueued(): void {
    if (this.stored !== 'queuing') return;
    this.stored = 'queued';
    this.#goOn();
  }

  /** Says whether the attempt has begun. */
  start(effect: CallEffect): boolean {
    this.effect = effect;
    this.stored = 'started';
    this.#startedAt = this.tickets.services.limiter.now();
    this.#goOn();
    return this.place === 'nowhere';
  }

  sendBack(): void {
    this.#seats?.release();
    this.place = 'line';
    this.wait();
  }

  begin(): void {
    const { limiter } = this.tickets.services;
    const permit = new FullPermit(limiter, this.#seats, this.#line, this.limit);
    this.place = 'nowhere';
    this.tickets.begin(this.effect as CallEffect, permit.begin(Math.max(0, limiter.now() - this.#startedAt)));
  }

  leave(): void {
    const { place } = this;
    this.place = 'nowhere';
    if (place === 'line') this.#line!.leaveQueue(this);
    if (place === 'ceiling') this.#seats!.leave(this);
    if (place === 'seated') this.#seats?.release();
    if (place === 'ceiling' || place === 'seated') this.#line?.withdraw(this);
  }

  #goOn(): void {
    if (this.place !== 'seated') return;
    if (this.stored === 'started') return this.#line ? this.#line.makeReady(this) : this.begin();
    if (this.stored !== 'queued') return;
    this.stored = 'granted';
    this.tickets.run.submit({ type: 'turn_granted', key: this.effect.key });
  }
}
