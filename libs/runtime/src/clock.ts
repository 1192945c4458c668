import { uptime } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Clock {
  /** In milliseconds since 1970. */
  now(): number;
  /** Rings at a time, or earlier if that is far off. With `holds` it keeps the process alive. Gives its cancel. */
  setAlarm(at: number, holds: boolean, ring: () => void): () => void;
  /** Given while the clock has just jumped ahead. It resolves once the clock is back, or is to be believed. */
  doubt?(): Promise<void> | undefined;
  /** Told that something was stored at a time this far ahead of now. */
  wasAhead?(ms: number): void;
}

/** A smaller step is taken for the difference between two machines' clocks, or for an ordinary correction. */
export const CLOCK_SKEW_MS = 60_000;
/** A timer does not count time spent suspended or follow the wall clock, so none is trusted for longer than this. */
const SLEEP_MS_MAX = 30_000;
const DOUBT_MS = 10_000;
const DOUBT_POLL_MS = 50;
const REPORT_EVERY_MS = 60_000;

/** All in milliseconds. */
interface Readings {
  wall: () => number;
  /** Never set, and it stands still while the machine is suspended. */
  steady: () => number;
  /** Never set, and it goes on while the machine is suspended. */
  uptime: () => number;
}

/**
 * The machine's clock. Only waiting tells a wrong jump ahead from a correction or a paused virtual machine, and a deadline
 * that has fired cannot be taken back. So the time is always given as it is read, but a jump is doubted for a while.
 */
export class SystemClock implements Clock {
  readonly #listeners = new Set<(message: string) => void>();
  /** How far the wall clock is ahead of the steady one. */
  #offset: number;
  /** The offset from which it last went back, which it may return to without being doubted. */
  #left = -Infinity;
  #bootedAt: number;
  #doubt: Promise<void> | undefined;
  #reportedAt = -Infinity;

  constructor(
    private readonly read: Readings,
    private readonly doubtMs = DOUBT_MS,
  ) {
    this.#offset = read.wall() - read.steady();
    this.#bootedAt = read.wall() - read.uptime();
  }

  readonly now = (): number => this.read.wall();

  readonly setAlarm = (at: number, holds: boolean, ring: () => void): (() => void) => {
    const timer = setTimeout(ring, Math.min(Math.max(at - this.now(), 0), SLEEP_MS_MAX));
    if (!holds) timer.unref();
    return () => clearTimeout(timer);
  };

  doubt(): Promise<void> | undefined {
    if (this.#doubt) return this.#doubt;
    const step = this.#step;
    if (Math.abs(step) <= CLOCK_SKEW_MS) this.#offset += step;
    else if (step < 0) {
      this.#left = this.#offset;
      this.#believe(`The clock went back by ${seconds(-step)}. Timers go on from the new time.`);
    } else if (Math.abs(this.#offset + step - this.#left) <= CLOCK_SKEW_MS) {
      this.#left = -Infinity;
      this.#believe(`The clock went ahead again by ${seconds(step)}.`);
    } else if (this.#wasSuspended) this.#offset += step;
    else this.#doubt = this.#sitOut(step);
    return this.#doubt;
  }

  wasAhead(ms: number): void {
    if (this.read.steady() - this.#reportedAt < REPORT_EVERY_MS) return;
    this.#report(`A run was stored while the clock was ${seconds(ms)} ahead of now. Its timers go on from now.`);
  }

  /** The listener is told of each jump. Gives the way to stop that. */
  watch(listener: (message: string) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  get #step(): number {
    return this.read.wall() - this.read.steady() - this.#offset;
  }

  get #wasSuspended(): boolean {
    return Math.abs(this.now() - this.read.uptime() - this.#bootedAt) <= CLOCK_SKEW_MS;
  }

  async #sitOut(step: number): Promise<void> {
    const until = this.read.steady() + this.doubtMs;
    this.#report(
      `The clock jumped ahead by ${seconds(step)}. Runs wait up to ${seconds(this.doubtMs)} for it to return.`,
    );
    do await sleep(DOUBT_POLL_MS);
    while (this.#step > CLOCK_SKEW_MS && this.read.steady() < until);
    this.#doubt = undefined;
    if (this.#step > CLOCK_SKEW_MS)
      this.#believe('The clock has stayed ahead. Runs go on, and timers that are due by it fire.');
    else this.#report('The clock has returned. Runs go on.');
  }

  #believe(message: string): void {
    this.#offset += this.#step;
    this.#bootedAt = this.now() - this.read.uptime();
    this.#report(message);
  }

  #report(message: string): void {
    this.#reportedAt = this.read.steady();
    for (const listener of this.#listeners) listener(message);
  }
}

function seconds(ms: number): string {
  return `${Math.round(ms / 1000)} s`;
}

export const systemClock = new SystemClock({
  wall: Date.now,
  steady: performance.now.bind(performance),
  uptime: () => uptime() * 1000,
});
