import { canonical } from '#libs/expression';
import { Schedule, type StartNode } from '#libs/flow';
import type { JsonObject } from '#libs/json';
import { CLOCK_SKEW_MS, digest, type Streams } from '#libs/runtime';
import type { StandingSchedule } from '../flows/standing-schedules.js';
import { Cursor } from './cursor.js';

export interface Tick {
  at: number;
  missed: boolean;
  /** Starts one run. A tick that a wrong clock fired early has a new key when its time comes. */
  key: string;
  /** The tick may have fired early under these keys. */
  repeats: string[];
  inputs: JsonObject;
  /** The schedule's latest run before this tick. */
  lastRun: string | undefined;
}

/** Starts a tick's run, and gives its id unless the tick was refused. */
type Fire = (tick: Tick) => Promise<string | undefined>;

/** A flow has one run for a time and its inputs, whichever of its schedules names them. */
export function tickKey(at: number, inputs: JsonObject): string {
  return Object.keys(inputs).length === 0 ? `tick ${at}` : `tick ${at} with ${digest(canonical(inputs))}`;
}

export type CatchUp = NonNullable<StartNode['catch_up']>;

/** A tick that no server has taken up after this long counts as missed. */
const LATE_MS = 60_000;
/** A look fires at most this many ticks of a flow, so that its backlog does not hold up the others. */
const TICKS_AT_ONCE = 100;

/** The ticks of one schedule, as one server takes them. */
export class Ticks {
  readonly #schedule: Schedule;
  readonly #cursor: Cursor;
  readonly #inputs: JsonObject;
  /** The time that `next` was worked out from. */
  #reached = Infinity;
  /** A server tries every tick that is on time, whatever the others have done. */
  next = -Infinity;

  constructor(store: Streams, { name, cron, timezone, inputs }: StandingSchedule) {
    this.#inputs = inputs;
    this.#cursor = new Cursor(store, `schedule-${name}`);
    this.#schedule = new Schedule(cron, timezone);
  }

  /** Makes a new schedule count from now, even though its ticks are not being taken yet. */
  async begin(now: number): Promise<void> {
    const cursor = this.#cursor;
    if (cursor.at === undefined) await cursor.sync();
    if (cursor.at === undefined) await cursor.append({ type: 'schedule_reached', at: now });
  }

  /** Goes back if a clock has taken the schedule into the future, and then gives the time that it had reached. */
  async rewind(now: number): Promise<number | undefined> {
    if (this.#reached <= now + CLOCK_SKEW_MS) return undefined;
    await this.#cursor.sync();
    const ahead = this.#cursor.isAheadOf(now) ? this.#cursor.at : undefined;
    if (ahead !== undefined) await this.#cursor.append({ type: 'schedule_rewound', at: now });
    this.next = this.#reached = -Infinity;
    return ahead;
  }

  /** Hands over the ticks that are due, in order. One is handed over again if `fire` throws or the process dies. Call `begin` first. */
  async take(now: number, upSince: number, catchUp: CatchUp, fire: Fire): Promise<void> {
    const missedUntil = Math.max(upSince, now - LATE_MS);
    if (this.next <= missedUntil) await this.#skipAhead(now, missedUntil, catchUp);
    // Another server may have rewound the schedule, which changes the keys.
    else if (this.next <= now) await this.#cursor.sync();
    const inputs = this.#inputs;
    for (let count = 0; this.next <= now && count < TICKS_AT_ONCE; count++) {
      const at = this.next;
      const early = this.#cursor.timesEarly(at);
      const first = tickKey(at, inputs);
      const keys = Array.from({ length: early + 1 }, (_, times) => (times === 0 ? first : `${first} ${times}`));
      const lastRun = this.#cursor.run;
      const run = await fire({ at, missed: at <= missedUntil, key: keys.pop()!, repeats: keys, inputs, lastRun });
      await this.#reach(at, run);
    }
  }

  /** Moves past what other servers have dealt with, and past the missed ticks that `catch_up` drops. */
  async #skipAhead(now: number, missedUntil: number, catchUp: CatchUp): Promise<void> {
    const cursor = this.#cursor;
    await cursor.sync();
    await this.#reach(cursor.at!);
    // A clock that was behind is right again, and what lies between has been dealt with.
    if (this.next <= missedUntil && this.next <= cursor.doubted && cursor.doubted <= now)
      await this.#reach(cursor.doubted);
    if (this.next > missedUntil) return;
    await cursor.append({ type: 'schedule_leapt', from: this.#reached, to: missedUntil });
    if (catchUp === 'all') return;
    await this.#reach(catchUp === 'none' ? missedUntil : this.#lastUntil(missedUntil) - 1);
  }

  /** Finds the last tick up to a time by halving, since a long stop may have missed millions. */
  #lastUntil(until: number): number {
    let [low, high] = [this.next - 1, until];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (this.#after(middle) <= until) low = middle;
      else high = middle;
    }
    return this.#after(low);
  }

  async #reach(at: number, run?: string): Promise<void> {
    if (at > (this.#cursor.at ?? -Infinity)) await this.#cursor.append({ type: 'schedule_reached', at, run });
    this.#reached = at;
    this.next = this.#after(at);
  }

  #after(instant: number): number {
    return this.#schedule.after(instant) ?? Infinity;
  }
}
