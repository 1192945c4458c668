import type { PlanLimit } from '#libs/flow';
import { CLOCK_SKEW_MS, type Clock } from '../clock.js';
import { FairQueue } from './fair-queue.js';
import type { LimitStream } from './limit-stream.js';
import { LEAD_MS, Pace, spacingOf, type Spacing } from './pace.js';
import type { Asked, Left, Shares, Standing } from './shares.js';
import { Slots } from './slots.js';

/** This often a line that is in use tells how it stands, looks for dead processes, and leaves if it has become idle. */
const UPKEEP_MS = 1000;
/** An attempt whose start is stored goes back to the queue if it has had no instant for this long. */
const READY_MS_MAX = 1000;
/** Offers that wait for a worker would all start together, so none follows one that has waited this long. */
const OFFER_MS = 50;
const HOLD_MS_MAX = 24 * 3600 * 1000;
const NO_CONCURRENCY = Number.MAX_SAFE_INTEGER;
export const RUNS_SHOWN = 10;

/** An attempt under a limit. */
export interface Waiter {
  readonly root: string;
  readonly limit: PlanLimit;
  /** Whether the process is to stay alive for the attempt. */
  readonly holds: boolean;
  /** The attempt has to wait in the queue. */
  wait(): void;
  /** It has a slot, and its instant is near. */
  pass(): void;
  /** It has lost that slot, and is in the queue again. */
  sendBack(): void;
  begin(): void;
}

export interface LineServices {
  stream: LimitStream;
  clock: Clock;
  owner: string;
  isGone(owner: string): boolean;
  /** A dead process's slots are kept for this long, since its attempts may go on at workers. */
  graceMs: number;
  onError(error: Error, key: string): void;
  onLeft(line: Line): void;
}

/** The attempts that wait under one key with the same numbers. */
interface Lane {
  limit: PlanLimit;
  concurrency: number;
  spacing: Spacing;
  queue: FairQueue<Waiter>;
}

/**
 * One process's attempts under one key. An attempt waits in its lane, passes once it has a slot and its instant is near,
 * is made ready once its start is stored, and begins at that instant.
 */
export class Line {
  /** The lane that was served last comes last. */
  readonly #lanes: Lane[] = [];
  readonly #slots = new Slots();
  readonly #pace = new Pace();
  /** Holds the time at which each became ready. */
  readonly #ready = new Map<Waiter, number>();
  /** These have not been told to wait yet, since the answer to a request may let them pass. */
  readonly #untold = new Set<Waiter>();
  readonly #holding = new Set<Waiter>();
  /** These have begun, but no worker has taken them yet. Each is held with the time at which it began. */
  readonly #offers = new Map<object, number>();
  /** Holds the time since which each other holder has been known to be gone. */
  readonly #gone = new Map<string, number>();
  #shares: Shares | undefined;
  #waiting = 0;
  #heldUntil = 0;
  #storing: Promise<void> | undefined;
  #hasFailed = false;
  #isUsed = false;
  #upkeepAt = Infinity;
  #wakeAt = Infinity;
  #alarm: { at: number; holds: boolean; cancel: () => void } | undefined;
  #isTurnDue = false;
  #isClosed = false;

  constructor(
    private readonly services: LineServices,
    readonly key: string,
  ) {
    this.#read();
  }

  get standing(): Standing {
    const runs: Standing['runs'] = [];
    for (const { queue } of this.#lanes)
      for (const [run_id, waiting] of queue.runs()) {
        if (runs.length === RUNS_SHOWN) break;
        runs.push({ run_id, waiting });
      }
    const { backlog } = this.#pace;
    return { running: this.#slots.taken - backlog, waiting: this.#waiting + backlog, runs };
  }

  join(waiter: Waiter): void {
    this.#enqueue(waiter, false);
    this.#untold.add(waiter);
    this.#turnSoon();
  }

  /** Lets an attempt begin with no more ado if nothing is in its way, as when the limit is far from being reached. */
  tryBegin(limit: PlanLimit): boolean {
    const { concurrency, spacing } = this.#laneOf(limit);
    const now = this.services.clock.now();
    if (this.#waiting + this.#pace.backlog > 0 || this.#isHeld(now) || this.#slots.free(concurrency) === 0)
      return false;
    const instant = this.#due(spacing, now, now);
    if (instant === undefined || instant > now) return false;
    this.#slots.take();
    this.#pace.plan(instant);
    this.#pace.start(instant);
    this.#noteUse(this.#isPaced(spacing, now) && this.#pace.isRunningOut(now));
    return true;
  }

  /** Counts an attempt that is at work already, as on a worker that an earlier owner of its run gave it to. */
  adopt(limit: PlanLimit): void {
    this.#laneOf(limit);
    this.#slots.take();
    this.#turnSoon();
  }

  noteOffered(offer: object, { rate }: PlanLimit): void {
    if (rate !== undefined) this.#offers.set(offer, this.services.clock.now());
  }

  /** A worker has taken the attempt, or it is no longer offered. A late start counts from now. */
  noteTaken(offer: object, limit: PlanLimit): void {
    const offeredAt = this.#offers.get(offer);
    if (offeredAt === undefined) return;
    this.#offers.delete(offer);
    const now = this.services.clock.now();
    if (now > offeredAt + OFFER_MS) this.#pace.startLate(this.#laneOf(limit).spacing, now);
    this.#turnSoon();
  }

  makeReady(waiter: Waiter): void {
    this.#ready.set(waiter, this.services.clock.now());
    this.#turnSoon();
  }

  leaveQueue(waiter: Waiter): void {
    this.#laneOf(waiter.limit).queue.remove(waiter);
    this.#holding.delete(waiter);
    this.#forget(waiter);
    this.#turnSoon();
  }

  /** An attempt that has passed will not begin after all. */
  withdraw(waiter: Waiter): void {
    this.#ready.delete(waiter);
    this.#holding.delete(waiter);
    this.#pace.backlog -= 1;
    this.release();
  }

  /** An attempt has ended, perhaps with the partner's word that nothing should be sent for a while. */
  release(holdSeconds?: number): void {
    this.#slots.taken -= 1;
    if (holdSeconds) {
      const until = this.services.clock.now() + Math.min(holdSeconds * 1000, HOLD_MS_MAX);
      this.#heldUntil = Math.max(this.#heldUntil, until);
    }
    this.#noteUse(holdSeconds !== undefined);
  }

  /** The key's shares have changed. */
  notify(): void {
    this.#read();
    this.#turnSoon();
  }

  /** Slots that are still taken stay with this process's name, since their attempts go on at workers. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#alarm?.cancel();
    await this.#storing;
    if (this.#hasUntoldHold) await this.#ask(undefined);
    if (this.#slots.taken === 0 && this.#slots.holder) await this.#leave();
  }

  #read(): void {
    this.#shares = this.services.stream.keys.get(this.key);
    this.#slots.update(this.#shares, this.services.owner);
  }

  #laneOf(limit: PlanLimit): Lane {
    const { concurrency, rate, per_seconds } = limit;
    for (const lane of this.#lanes)
      if (lane.limit.concurrency === concurrency && lane.limit.rate === rate && lane.limit.per_seconds === per_seconds)
        return lane;
    const queue = new FairQueue<Waiter>();
    this.#lanes.unshift({ limit, concurrency: concurrency ?? NO_CONCURRENCY, spacing: spacingOf(limit), queue });
    return this.#lanes[0]!;
  }

  #enqueue(waiter: Waiter, isUrgent: boolean): void {
    this.#laneOf(waiter.limit).queue.add(waiter, isUrgent);
    if (waiter.holds) this.#holding.add(waiter);
    this.#waiting += 1;
  }

  #forget(waiter: Waiter): void {
    this.#waiting -= 1;
    this.#untold.delete(waiter);
  }

  /** With nobody waiting here and no other process under the key, all but news can wait for the next upkeep. */
  #noteUse(isNews: boolean): void {
    const isQuiet = this.#waiting + this.#pace.backlog + this.#slots.others.length === 0;
    if (isNews || !isQuiet || !this.#alarm) this.#turnSoon();
    else this.#isUsed = true;
  }

  /** One turn serves all that happen together, and never runs inside a caller that is aborting attempts. */
  #turnSoon(): void {
    this.#isUsed = true;
    if (this.#isTurnDue) return;
    this.#isTurnDue = true;
    queueMicrotask(() => this.#turn());
  }

  #turn(): void {
    this.#isTurnDue = false;
    if (this.#isClosed) return;
    const { clock } = this.services;
    const now = clock.now();
    this.#wakeAt = Infinity;
    this.#pace.passTime(now);
    const isHeld = this.#isHeld(now);
    this.#beginReady(isHeld);
    if (!isHeld) while (this.#passOne(now));
    if (!this.#storing) this.#share(now, isHeld);
    if (!this.#storing || this.#hasFailed || this.#waiting > this.#untold.size) {
      for (const waiter of this.#untold) waiter.wait();
      this.#untold.clear();
    }
    this.#setAlarm(now);
  }

  #isHeld(now: number): boolean {
    for (const offeredAt of this.#offers.values()) {
      if (now > offeredAt + OFFER_MS) return true;
      break;
    }
    const until = Math.max(this.#heldUntil, this.#shares?.held_until ?? 0);
    if (until <= now || until > now + HOLD_MS_MAX + CLOCK_SKEW_MS) return false;
    if (this.#waiting + this.#pace.backlog > 0) this.#wake(until);
    return true;
  }

  get #hasUntoldHold(): boolean {
    return this.#heldUntil > Math.max(this.#shares?.held_until ?? 0, this.services.clock.now());
  }

  #isPaced({ interval }: Spacing, now: number): boolean {
    return interval > 0 || (this.#shares?.paced_until ?? 0) > now;
  }

  #due(spacing: Spacing, now: number, readyAt: number): number | undefined {
    // A span among other processes' has no room to spare, so its starts keep to their instants even if they are late.
    return this.#isPaced(spacing, now)
      ? this.#pace.due(spacing, now, this.#slots.others.length > 0 ? 0 : readyAt)
      : now;
  }

  #beginReady(isHeld: boolean): void {
    for (const [waiter, readyAt] of this.#ready) {
      // The handler before may have held the thread.
      const now = this.services.clock.now();
      const instant = isHeld ? undefined : this.#due(this.#laneOf(waiter.limit).spacing, now, readyAt);
      if (instant !== undefined && instant > now) return this.#wake(instant);
      if (instant === undefined && !isHeld && now < readyAt + READY_MS_MAX) return this.#wake(readyAt + READY_MS_MAX);
      if (instant === undefined) {
        this.withdraw(waiter);
        this.#enqueue(waiter, true);
        waiter.sendBack();
      } else {
        this.#ready.delete(waiter);
        this.#holding.delete(waiter);
        this.#pace.start(instant);
        waiter.begin();
      }
    }
  }

  #passOne(now: number): boolean {
    for (const [index, { concurrency, spacing, queue }] of this.#lanes.entries()) {
      if (queue.size === 0 || this.#slots.free(concurrency) === 0) continue;
      const earliest = this.#pace.earliest(spacing, now);
      const instant = this.#isPaced(spacing, now) ? this.#pace.instantFrom(earliest) : now;
      const passAt = (instant ?? earliest) - LEAD_MS;
      if (passAt > now) this.#wake(passAt);
      if (passAt > now || instant === undefined) continue;
      const waiter = queue.take()!;
      this.#forget(waiter);
      this.#slots.take();
      this.#pace.plan(instant);
      this.#lanes.push(...this.#lanes.splice(index, 1));
      waiter.pass();
      return true;
    }
    return false;
  }

  /** Stores at most one change to the key's shares. */
  #share(now: number, isHeld: boolean): void {
    const isUpkeep = now >= this.#upkeepAt || this.#upkeepAt > now + UPKEEP_MS;
    if (this.#hasFailed && !isUpkeep) return;
    const { holder, others, taken } = this.#slots;
    const isIdle = this.#waiting + taken === 0 && !this.#hasUntoldHold;
    const wasUsed = this.#isUsed;
    if (isUpkeep) {
      this.#isUsed = false;
      this.#upkeepAt = wasUsed || isIdle || this.#hasFailed || others.length > 0 ? now + UPKEEP_MS : Infinity;
    }
    if (isIdle && !holder && !this.#hasFailed) return this.#drop();
    if (isIdle && isUpkeep && !wasUsed) return void this.#leave();

    const dead = this.#findDead(now, isUpkeep);
    if (dead !== undefined && now >= this.#gone.get(dead)! + this.services.graceMs)
      return void this.#store({ type: 'limit_left', key: this.key, owner: dead });
    const time = isHeld ? undefined : this.#timeToAsk(now);
    const { running, waiting } = isUpkeep && holder ? this.standing : (holder ?? {});
    const isStale = running !== holder?.running || waiting !== holder?.waiting || this.#hasFailed;
    if (time || isStale || this.#hasUntoldHold || this.#slots.hasNews(this.#waiting, this.#widest.concurrency))
      void this.#ask(time);
  }

  /** Gives a holder that is gone. Asking is not free, so only one that is new here is asked after between upkeeps. */
  #findDead(now: number, isUpkeep: boolean): string | undefined {
    const { others } = this.#slots;
    if (this.#gone.size > others.length) this.#gone.clear();
    for (const { owner } of others) {
      const since = this.#gone.get(owner);
      if (since !== undefined && !isUpkeep) continue;
      this.#gone.set(owner, this.services.isGone(owner) ? Math.min(since ?? now, now) : Infinity);
    }
    return others.find(({ owner }) => this.#gone.get(owner)! < Infinity)?.owner;
  }

  /** Of the lanes with attempts waiting, this is the one that allows the most in flight. */
  get #widest(): Lane {
    let widest = this.#lanes.at(-1)!;
    for (const lane of this.#lanes)
      if (lane.queue.size > 0 && (widest.queue.size === 0 || lane.concurrency > widest.concurrency)) widest = lane;
    return widest;
  }

  #timeToAsk(now: number): Asked['time'] {
    const { others, taken } = this.#slots;
    const isAlone = others.length === 0;
    const [first] = this.#ready.keys();
    let spacing = first && this.#laneOf(first.limit).spacing;
    let count = this.#pace.backlog;
    for (const lane of this.#lanes) {
      // A process that is alone will be given the slots, and so asks for them and for the time together.
      const able = Math.min(lane.queue.size, isAlone ? lane.concurrency - taken : this.#slots.free(lane.concurrency));
      if (able <= 0) continue;
      count += able;
      if (!first && (!spacing || lane.spacing.interval < spacing.interval)) spacing = lane.spacing;
    }
    spacing ??= this.#lanes.at(-1)!.spacing;
    if (!this.#isPaced(spacing, now)) return undefined;
    const request = this.#pace.request(spacing, count, now, this.#shares, this.services.owner, isAlone);
    if (typeof request !== 'number') return request;
    this.#wake(request);
    return undefined;
  }

  #ask(time: Asked['time']): Promise<void> {
    const { owner, clock } = this.services;
    const { limit, concurrency } = this.#widest;
    const offer = this.#slots.offer(this.#waiting, concurrency);
    const held_until = this.#hasUntoldHold ? this.#heldUntil : undefined;
    const at = clock.now();
    return this.#store({ type: 'limit_asked', limit, owner, at, ...offer, ...this.standing, time, held_until });
  }

  #leave(): Promise<void> {
    this.#slots.keepOnly(0);
    this.#pace.giveUpSpans();
    return this.#store({ type: 'limit_left', key: this.key, owner: this.services.owner, last: this.#pace.last });
  }

  #store(event: Asked | Left): Promise<void> {
    const stored = (): void => {
      this.#hasFailed = false;
      if (event.owner === this.services.owner) this.#slots.confirm();
      this.#read();
      const span = event.type === 'limit_asked' && this.#slots.holder?.span;
      if (span) this.#pace.add(span, this.#shares!.turns);
    };
    const failed = (error: Error): void => {
      if (!this.#hasFailed && !this.#isClosed) this.services.onError(error, this.key);
      this.#hasFailed = true;
      this.#upkeepAt = this.services.clock.now() + UPKEEP_MS;
    };
    const appended = this.services.stream.append(event).then(stored, failed);
    return (this.#storing = appended.then(() => {
      this.#storing = undefined;
      this.#turn();
    }));
  }

  #drop(): void {
    this.#isClosed = true;
    this.#alarm?.cancel();
    this.services.onLeft(this);
  }

  #wake(at: number): void {
    this.#wakeAt = Math.min(this.#wakeAt, Math.ceil(at));
  }

  #setAlarm(now: number): void {
    const at = Math.max(Math.min(this.#wakeAt, this.#storing ? Infinity : this.#upkeepAt), now + 1);
    const holds = this.#holding.size > 0;
    const alarm = this.#alarm;
    if (this.#isClosed || (alarm && alarm.at <= at && alarm.holds === holds)) return;
    alarm?.cancel();
    const ring = (): void => {
      this.#alarm = undefined;
      this.#turn();
    };
    this.#alarm = at < Infinity ? { at, holds, cancel: this.services.clock.setAlarm(at, holds, ring) } : undefined;
  }
}
