import type { Presence } from '#libs/event-store';
import type { Clock } from '../clock.js';
import type { Assignment } from '../hosting/claims.js';
import type { Streams } from '../streams/organisation-store.js';
import { retryTransient } from '../streams/streams.js';
import { Seats, type CeilingName, type Ceilings } from './ceilings.js';
import { LIMIT_STREAM, LimitStream } from './limit-stream.js';
import { Line, RUNS_SHOWN, type LineServices } from './line.js';
import type { Standing } from './shares.js';

/** A dead server's steps may still be running on workers, and its runs are taken over within this time. */
const SERVER_GRACE_MS = 5000;

export interface LimiterOptions {
  store: Streams;
  clock: Clock;
  presence: Presence;
  assignment: Assignment | undefined;
  ceilings: Ceilings;
  serves: boolean;
  onError(error: Error, subject: string): void;
}

/** A key that is in use, as an operator sees it. The numbers are those of the attempts that asked last. */
export interface LimitView extends Standing {
  key: string;
  concurrency: number | null;
  rate: number | null;
  per_seconds: number;
  /** A `Retry-After` holds the key back until this time. */
  held_until: string | null;
}

/** One organisation's limits in this process, and its part of the process's ceilings. */
export class Limiter {
  readonly seats: Record<CeilingName, Seats>;
  readonly #lines = new Map<string, Line>();
  readonly #stream: LimitStream;
  #services: LineServices | undefined;
  #unwatch: (() => void) | undefined;

  constructor(private readonly options: LimiterOptions) {
    const { store, clock, ceilings } = options;
    this.seats = { handlers: new Seats(ceilings.handlers), http: new Seats(ceilings.http) };
    this.#stream = new LimitStream(store, {
      now: () => clock.now(),
      isGone: this.#isGone,
      onChange: (key) => this.#lines.get(key)?.notify(),
    });
  }

  /** So many attempts wait for a limit in this process. */
  get waiting(): number {
    return [...this.#lines.values()].reduce((sum, line) => sum + line.standing.waiting, 0);
  }

  now(): number {
    return this.options.clock.now();
  }

  lineOf(key: string): Line {
    let line = this.#lines.get(key);
    if (line) return line;
    this.#unwatch ??= this.options.store.watch((name) => name === LIMIT_STREAM && this.#catchUp());
    this.#lines.set(key, (line = new Line((this.#services ??= this.#lineServices()), key)));
    return line;
  }

  /** Frees the slot of an attempt that goes on at a worker, once the run's next owner has had time to count it. */
  releaseLater(line: Line): void {
    const { clock } = this.options;
    clock.setAlarm(clock.now() + SERVER_GRACE_MS, false, () => line.release());
  }

  /** Lists the keys with attempts or a hold, in all processes, the longest queue first. */
  async list(): Promise<LimitView[]> {
    await this.#stream.sync();
    const gone = this.#stream.goneOwners();
    const now = this.options.clock.now();
    const views = [...this.#stream.keys].map(([key, { limit, holders, held_until }]): LimitView => {
      const here = this.#lines.get(key)?.standing;
      const others = holders.filter(({ owner }) => owner !== this.#services?.owner && !gone.has(owner));
      const all = here ? [here, ...others] : others;
      return {
        key,
        concurrency: limit.concurrency ?? null,
        rate: limit.rate ?? null,
        per_seconds: limit.per_seconds,
        running: all.reduce((sum, { running }) => sum + running, 0),
        waiting: all.reduce((sum, { waiting }) => sum + waiting, 0),
        runs: all.flatMap(({ runs }) => runs).slice(0, RUNS_SHOWN),
        held_until: held_until > now ? new Date(held_until).toISOString() : null,
      };
    });
    return views
      .filter(({ running, waiting, held_until }) => running + waiting > 0 || held_until)
      .sort((a, b) => b.waiting - a.waiting || (a.key < b.key ? -1 : 1));
  }

  /** Gives back this process's shares. Release the runs first. */
  async close(): Promise<void> {
    this.#unwatch?.();
    const lines = [...this.#lines.values()];
    this.#lines.clear();
    for (const seats of Object.values(this.seats)) seats.close();
    await Promise.all(lines.map((line) => line.close()));
  }

  #catchUp(): void {
    const isInUse = (): boolean => this.#lines.size > 0;
    if (!isInUse()) return;
    retryTransient(() => this.#stream.sync(), isInUse).catch((error: Error) => {
      if (isInUse()) this.options.onError(error, 'the shared limits');
    });
  }

  readonly #isGone = (owner: string): boolean => {
    const { assignment, presence } = this.options;
    if (owner === this.#services?.owner) return false;
    try {
      return !(assignment ? assignment.isMember(owner) : presence.isAlive(owner));
    } catch (error) {
      this.options.onError(error as Error, 'the shared limits');
      return false;
    }
  };

  #lineServices(): LineServices {
    const { clock, presence, serves } = this.options;
    return {
      stream: this.#stream,
      clock,
      owner: presence.enter(),
      isGone: this.#isGone,
      graceMs: serves ? SERVER_GRACE_MS : 0,
      onError: (error, key) => this.options.onError(error, `the limit ${key}`),
      onLeft: (line) => this.#lines.delete(line.key),
    };
  }
}
