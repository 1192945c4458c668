import type { PlanLimit } from '#libs/flow';
import { CLOCK_SKEW_MS } from '../clock.js';

/** No time is given out that begins further ahead than this, so a process that dies takes little with it. */
export const HORIZON_MS_MAX = 600;
/** A key keeps its last start for this long after the interval has passed. */
const PACED_MS = 2000;

/** A stretch of time in which only one process may start attempts under a key. Both ends count. */
export interface Span {
  from: number;
  until: number;
}

/** What a process has under a key, for operators to read. */
export interface Standing {
  running: number;
  waiting: number;
  /** These are some of the runs that wait. */
  runs: { run_id: string; waiting: number }[];
}

/** One process's part of a key. */
export interface Holder extends Standing {
  owner: string;
  at: number;
  /** The process may have this many attempts in flight. */
  slots: number;
  /** It has work for `need` slots, and may take one while all the holders together have fewer than `cap`. */
  need: number;
  cap: number;
  /** Its latest request was given this time. */
  span?: Span;
}

/** How the processes have shared out one key. It is never changed, only replaced. */
export interface Shares {
  /** These are the numbers of the attempts that asked last. */
  limit: PlanLimit;
  /** The holder that was last given a slot comes last. */
  holders: readonly Holder[];
  /** No start is later than `last`. The latest span is that of `last_owner`, and the others' ended by `before`. */
  last: number;
  last_owner?: string;
  before: number;
  /** Counts the spans that have been given. */
  turns: number;
  /** Until this time, every start under the key needs a span, even that of an attempt with no rate. */
  paced_until: number;
  held_until: number;
}

export interface Asked extends Omit<Holder, 'span'> {
  type: 'limit_asked';
  limit: PlanLimit;
  /** The process keeps `slots` whatever happens, and would take up to `want` if nobody needs them. */
  want: number;
  /** It asks for `ms` of time, from `earliest` or later, and at least `interval` after the others' starts. */
  time?: { earliest: number; interval: number; ms: number };
  held_until?: number;
}

/** A process that leaves by itself gives the time of its last start, and so returns the rest of its span. */
export interface Left {
  type: 'limit_left';
  key: string;
  owner: string;
  last?: number;
}

export function slotsOfOthers({ holders }: Pick<Shares, 'holders'>, owner: string): number {
  return holders.reduce((sum, holder) => sum + (holder.owner === owner ? 0 : holder.slots), 0);
}

export function lacksSlots(shares: Shares, { owner, need, slots, cap }: Holder): boolean {
  return need > Math.max(0, Math.min(slots, cap - slotsOfOthers(shares, owner)));
}

/** A time far ahead was stored before the clock went back. */
export function believed(time: number, now: number): number {
  return time > now + CLOCK_SKEW_MS ? now : time;
}

export function afterAsking(shares: Shares | undefined, asked: Asked): Shares {
  const { limit, owner, at, need, cap, running, waiting, runs, want, time, held_until = 0 } = asked;
  const next: Shares = { holders: [], last: 0, before: 0, turns: 0, paced_until: 0, held_until: 0, ...shares, limit };
  const holder: Holder = { owner, at, slots: asked.slots, need, cap, running, waiting, runs };
  const holders = next.holders.map((other) => (other.owner === owner ? holder : { ...other }));
  if (!holders.includes(holder)) holders.unshift(holder);
  next.holders = holders;
  next.held_until = Math.max(next.held_until, held_until);

  giveSlots(holders);
  if (!holders.some((other) => lacksSlots(next, other)))
    holder.slots = Math.max(holder.slots, Math.min(want, cap - slotsOfOthers(next, owner)));
  if (time) giveSpan(next, holder, time);
  return next;
}

export function afterLeaving(shares: Shares, { owner, last }: Left): Shares {
  const holders = shares.holders.filter((holder) => holder.owner !== owner).map((holder) => ({ ...holder }));
  giveSlots(holders);
  if (shares.last_owner !== owner) return { ...shares, holders };
  return { ...shares, holders, last_owner: undefined, last: Math.max(shares.before, last ?? shares.last) };
}

/** Free slots go to whoever has the fewest, and among equals to whoever has gone longest without. */
function giveSlots(holders: Holder[]): void {
  for (let total = holders.reduce((sum, { slots }) => sum + slots, 0); ;) {
    const takers = holders.filter(({ need, slots, cap }) => need > slots && cap > total);
    if (takers.length === 0) return;
    const taker = takers.reduce((a, b) => (b.slots < a.slots ? b : a));
    const given = takers.length > 1 ? 1 : Math.min(taker.need - taker.slots, taker.cap - total);
    taker.slots += given;
    total += given;
    holders.push(...holders.splice(holders.indexOf(taker), 1));
  }
}

/** A process keeps the interval between its own starts by itself. */
function giveSpan(shares: Shares, holder: Holder, { earliest, interval, ms }: NonNullable<Asked['time']>): void {
  const { owner, at } = holder;
  const last = believed(shares.last, at);
  const isOwnTail = shares.last_owner === owner;
  const from = isOwnTail ? earliest : Math.max(earliest, last + interval);
  if (from > at + HORIZON_MS_MAX) return;
  holder.span = { from, until: from + ms };
  shares.before = isOwnTail ? believed(shares.before, at) : last;
  shares.last = Math.max(last, from + ms);
  shares.last_owner = owner;
  shares.turns += 1;
  if (interval > 0) shares.paced_until = Math.max(shares.paced_until, shares.last + interval + PACED_MS);
}
