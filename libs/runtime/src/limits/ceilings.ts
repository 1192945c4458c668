import { HTTP_CONNECTIONS_MAX } from '#libs/handlers';
import { Refusal } from '../refusal.js';
import { FairQueue } from './fair-queue.js';

const HANDLERS_MAX = 10_000;
/** Among several organisations, this share of a ceiling is kept for those that hold less than that. */
const RESERVED_SHARE = 0.1;

export type CeilingName = 'handlers' | 'http';

/** An attempt that waits for room under a ceiling. */
export interface Guest {
  readonly root: string;
  seat(): void;
}

/** Bounds the calls in flight in a process. Room that comes free goes to the waiting organisation that holds the least. */
export class Ceiling {
  readonly organisations = new Set<Seats>();
  taken = 0;
  waiting = 0;
  #turns = 0;
  #isFillDue = false;

  constructor(
    readonly name: CeilingName,
    readonly size: number,
  ) {}

  hasRoomFor({ taken }: Seats): boolean {
    const reserved = this.organisations.size > 1 ? Math.floor(this.size * RESERVED_SHARE) : 0;
    return this.taken < this.size - (taken < reserved ? 0 : reserved);
  }

  /** Waits for the caller to finish, since the caller may be aborting the very attempts that would be seated. */
  fillSoon(): void {
    if (this.#isFillDue || this.waiting === 0) return;
    this.#isFillDue = true;
    queueMicrotask(() => {
      this.#isFillDue = false;
      this.#fill();
    });
  }

  #fill(): void {
    while (this.waiting > 0) {
      const next = [...this.organisations].filter(({ waiting }) => waiting > 0).reduce(needier);
      if (!this.hasRoomFor(next)) return;
      next.seatNext(++this.#turns);
    }
  }
}

function needier(a: Seats, b: Seats): Seats {
  return (a.taken - b.taken || a.lastTurn - b.lastTurn) <= 0 ? a : b;
}

/** One organisation's part of a ceiling. */
export class Seats {
  taken = 0;
  lastTurn = 0;
  readonly #queue = new FairQueue<Guest>();

  constructor(readonly ceiling: Ceiling) {
    ceiling.organisations.add(this);
  }

  get waiting(): number {
    return this.#queue.size;
  }

  /** Takes a seat if one is free and nobody is ahead. */
  tryTake(): boolean {
    if (this.ceiling.waiting > 0 || !this.ceiling.hasRoomFor(this)) return false;
    this.#count(1);
    return true;
  }

  release(): void {
    this.#count(-1);
    this.ceiling.fillSoon();
  }

  join(guest: Guest): void {
    this.#queue.add(guest);
    this.ceiling.waiting += 1;
    this.ceiling.fillSoon();
  }

  leave(guest: Guest): void {
    this.#queue.remove(guest);
    this.ceiling.waiting -= 1;
  }

  seatNext(turn: number): void {
    this.lastTurn = turn;
    this.ceiling.waiting -= 1;
    this.#count(1);
    this.#queue.take()!.seat();
  }

  close(): void {
    this.ceiling.organisations.delete(this);
  }

  #count(change: number): void {
    this.taken += change;
    this.ceiling.taken += change;
  }
}

/** The runtimes of one process share these. The `http` handler counts only under its own. */
export type Ceilings = Record<CeilingName, Ceiling>;

/** @throws Refusal `usage` when a variable is not a whole number. */
export function ceilingsFrom(environment: Readonly<Record<string, string | undefined>>): Ceilings {
  const read = (name: string, usual: number): number => {
    const text = environment[name]?.trim() || String(usual);
    if (/^\d+$/.test(text) && Number(text) > 0) return Number(text);
    throw Refusal.of('usage', `${name} is a whole number from 1 up, not ${JSON.stringify(text)}.`);
  };
  return {
    handlers: new Ceiling('handlers', read('EDDY_MAX_HANDLERS', HANDLERS_MAX)),
    http: new Ceiling('http', read('EDDY_MAX_HTTP_CONNECTIONS', HTTP_CONNECTIONS_MAX)),
  };
}
