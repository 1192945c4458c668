import { getHeapStatistics } from 'node:v8';
import { CallPacer } from '../effects/call-pacer.js';
import { ceilingsFrom, type Ceilings } from '../limits/ceilings.js';

const MIB = 1024 * 1024;
/** Runs get this share of the heap. The rest is for results on their way, requests and garbage. */
const HEAP_SHARE = 1 / 4;
/** What a run's actors, loop and effects take, whatever the run holds. */
const RUN_BYTES = 20 * 1024;
/** As objects, records take about this many times their size as JSON. */
const HEAP_BYTES_PER_JSON_BYTE = 4;
/** A run's size is unknown until it is loaded, so each load sets this much aside. */
const LOAD_BYTES = 16 * MIB;
/** So many loads may always be under way, so that one long load holds up no other. */
const LOADS_MIN = 2;
/** No run counts for more than this share of the budget, so that one vast run keeps no other from waking. */
const RUN_SHARE_MAX = 1 / 4;
/** A result takes several turns to be stored and leave, so the calls of one turn get this share of the budget. */
const TURN_SHARE = 1 / 8;
const IDLE_MS = 30_000;
/** A large heap would have room for far more idle runs than are worth keeping. */
const IDLE_RUNS_MAX = 1000;
const IDLE_TICKS = 6;

export interface RunMemoryOptions {
  /** How much of the heap the runs may take. */
  bytes?: number;
  /** How long a run may be idle before it leaves memory. */
  idleMs?: number;
  /** How many idle runs may stay. */
  idleRuns?: number;
  /** Its variables set the ceilings on calls in flight. */
  environment?: Parameters<typeof ceilingsFrom>[0];
}

/** One run's part of the memory. */
export interface Share {
  /** What the run counts for now. */
  bytes: number;
  isBusy: boolean;
  /** Takes the run out of memory if it is still idle, and says whether it did. */
  evict(): boolean;
}

/**
 * Keeps the runs of a process within a budget of bytes. Idle runs leave after a while, or sooner once half of the budget is
 * taken, and stored runs are loaded only as there is room. All the runtimes of a process should share one.
 */
export class RunMemory {
  readonly pacer: CallPacer;
  readonly ceilings: Ceilings;
  readonly #budget: number;
  readonly #idleMs: number;
  readonly #idleRunsMax: number;
  #held = 0;
  /** The part of that which is held by runs at work, and so will be freed without any other run's help. */
  #heldByBusy = 0;
  #loads = 0;
  /** Holds the tick at which each run became idle, oldest first. */
  readonly #idle = new Map<Share, number>();
  /** The evicted runs, which are counted until they have gone. */
  readonly #leaving = new Set<Share>();
  /** The loads that wait for room, in order. Those that only read are not held up by those that stay. */
  readonly #waiting = { toRead: new Set<() => void>(), toStay: new Set<() => void>() };
  #lastStayed = false;
  #tick = 0;
  #timer: NodeJS.Timeout | undefined;
  #isEvictionDue = false;

  constructor({ bytes, idleMs = IDLE_MS, idleRuns = IDLE_RUNS_MAX, environment = {} }: RunMemoryOptions = {}) {
    this.#budget = bytes ?? getHeapStatistics().heap_size_limit * HEAP_SHARE;
    this.ceilings = ceilingsFrom(environment);
    this.#idleMs = idleMs;
    this.#idleRunsMax = idleRuns;
    this.pacer = new CallPacer((this.#budget * TURN_SHARE) / HEAP_BYTES_PER_JSON_BYTE);
  }

  /** An estimate of the heap that the runs take. */
  get bytesHeld(): number {
    return this.#held;
  }

  /** `jsonBytes` is the size of all that the run holds. A run that is `kept` only waits, but may not be evicted. */
  update(share: Share, jsonBytes: number, standing: 'busy' | 'idle' | 'kept'): void {
    const bytes = Math.min(RUN_BYTES + jsonBytes * HEAP_BYTES_PER_JSON_BYTE, Math.floor(this.#budget * RUN_SHARE_MAX));
    this.#count(share, bytes, standing === 'busy');
    if (this.#idle.size > 0) this.#idle.delete(share);
    if (standing === 'idle') {
      this.#idle.set(share, this.#tick);
      this.#keepTicking();
    }
    this.#admit();
    if (this.#idle.size > 0 && (this.#held > this.#budget / 2 || this.#hasTooManyIdle)) this.#evictSoon();
  }

  remove(share: Share): void {
    this.#count(share, 0, false);
    if (this.#idle.size > 0) this.#idle.delete(share);
    if (this.#leaving.size > 0) this.#leaving.delete(share);
    this.#admit();
  }

  /** Loads a run once there is room. A run that `stays` in memory also waits while the budget is used up. */
  async whenRoom<Result>(load: () => Promise<Result>, stays = false): Promise<Result> {
    if (this.#hasRoom(stays)) this.#loads += 1;
    else await new Promise<void>((begin) => this.#waiting[stays ? 'toStay' : 'toRead'].add(begin));
    try {
      return await load();
    } finally {
      this.#loads -= 1;
      this.#admit();
    }
  }

  #count(share: Share, bytes: number, isBusy: boolean): void {
    this.#held += bytes - share.bytes;
    this.#heldByBusy += (isBusy ? bytes : 0) - (share.isBusy ? share.bytes : 0);
    share.bytes = bytes;
    share.isBusy = isBusy;
  }

  get #hasTooManyIdle(): boolean {
    return this.#idle.size > this.#idleRunsMax;
  }

  #hasRoom(stays: boolean): boolean {
    // Waiting runs must not keep a run out, since they may be waiting for that very run.
    if (stays && this.#held >= this.#budget && this.#heldByBusy >= this.#budget / 2) return false;
    return this.#loads < LOADS_MIN || this.#held + (this.#loads + 1) * LOAD_BYTES <= this.#budget;
  }

  /** Begins waiting loads for as long as there is room, taking from the two lines by turns. */
  #admit(): void {
    const { toRead, toStay } = this.#waiting;
    while (toRead.size + toStay.size > 0) {
      const stays = toStay.size > 0 && this.#hasRoom(true) && (toRead.size === 0 || !this.#lastStayed);
      const line = stays ? toStay : toRead;
      const [begin] = line;
      if (!begin || !this.#hasRoom(stays)) return;
      line.delete(begin);
      this.#lastStayed = stays;
      this.#loads += 1;
      begin();
    }
  }

  /** Evicting waits for a turn, so that whoever has just opened a run gets to use it first. */
  #evictSoon(): void {
    if (this.#isEvictionDue) return;
    this.#isEvictionDue = true;
    setImmediate(() => {
      this.#isEvictionDue = false;
      this.#evict();
    });
  }

  #keepTicking(): void {
    if (this.#timer || this.#idleMs === Infinity) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#tick += 1;
      this.#evict();
      if (this.#idle.size > 0) this.#keepTicking();
    }, this.#idleMs / IDLE_TICKS).unref();
  }

  #evict(): void {
    let excess = this.#held - this.#budget / 2;
    for (const { bytes } of this.#leaving) excess -= bytes;
    for (const [share, since] of this.#idle) {
      if (excess <= 0 && !this.#hasTooManyIdle && this.#tick - since < IDLE_TICKS) break;
      const { bytes } = share;
      this.#idle.delete(share);
      if (!share.evict()) continue;
      excess -= bytes;
      if (share.bytes > 0) this.#leaving.add(share);
    }
  }
}
