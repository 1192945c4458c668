import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { timeOf } from '#libs/engine';
import { digest, Refusal } from '#libs/runtime';
import { Bus } from '../bus/bus.js';
import { problemOf } from '../bus/problem.js';
import { Directory } from '../core/directory.js';
import { CLOCK, Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { Tenants } from '../core/tenants.js';
import type { Committed } from '../flows/catalogue.js';
import { LimitChanges } from '../flows/limit-changes.js';
import { StartRun } from '../runs/start.commands.js';
import { Settings } from '../settings.js';
import { ClockWatch, type Reading, type ScheduleClock } from './clock-watch.js';
import { Ticks, type CatchUp, type Tick } from './ticks.js';

/** How soon a new schedule is noticed, and a failure tried again. */
const LOOK_MS = 1000;
/** Schedules that fall due together share their commits, and take up to this much of the calls that may be in flight. */
const CALLS_SHARE = 0.05;
/**
 * How long a clock that has jumped forward must stay there before schedules follow it. `all` loses nothing by waiting,
 * and a wrong clock would flood it. The others go on before a tick that they have held counts as missed.
 */
const DOUBT_MS: Record<CatchUp, number> = { all: 15 * 60_000, last: 45_000, none: 45_000 };

/** Starts the runs of scheduled flows. Every server does so, and a tick's key makes them all one run. */
@Injectable()
export class Scheduler implements OnModuleDestroy {
  #schedules = new Map<string, Ticks>();
  readonly #watch: ClockWatch;
  #upSince = Infinity;
  /** The organisations whose mailboxes have yet to hear that the clock went back. */
  readonly #uncorrected = new Set<string>();
  #looking: Promise<void> | undefined;
  #cancelAlarm: (() => void) | undefined;

  constructor(
    @Inject(CLOCK) private readonly clock: ScheduleClock,
    private readonly settings: Settings,
    private readonly directory: Directory,
    private readonly tenants: Tenants,
    private readonly limitChanges: LimitChanges,
    private readonly bus: Bus,
    private readonly lifecycle: Lifecycle,
    private readonly log: Log,
  ) {
    this.#watch = new ClockWatch(clock);
  }

  start(): void {
    this.#looking = this.#look();
  }

  async onModuleDestroy(): Promise<void> {
    this.#cancelAlarm?.();
    await this.#looking;
  }

  async #look(): Promise<void> {
    const { stopping } = this.lifecycle;
    const known = this.#schedules;
    this.#schedules = new Map();
    let next = this.#readClock().now + LOOK_MS;
    const work = [...this.directory.organisations].map(async (organisation) => {
      this.limitChanges.apply(organisation);
      try {
        const due = await this.#lookAt(organisation, known);
        next = Math.min(next, due);
      } catch (err) {
        if (!stopping.aborted) this.log.error({ err, organisation }, 'Schedules cannot go on for now.');
      }
    });
    await Promise.all(work);
    // The clock may have gone back during the look.
    next = Math.min(next, this.clock.now() + LOOK_MS);
    if (!stopping.aborted)
      this.#cancelAlarm = this.clock.setAlarm(next, false, () => {
        this.#looking = this.#look();
      });
  }

  #readClock(): Reading {
    const reading = this.#watch.read();
    const { now, jump } = reading;
    this.#upSince = Math.min(this.#upSince, now);
    if (jump === 0) return reading;
    const about = { now: timeOf(now), seconds: Math.round(Math.abs(jump) / 1000) };
    if (jump > 0) this.log.warn(about, 'The clock has jumped forward. Schedules wait to see whether it stays there.');
    else this.log.warn(about, 'The clock has gone back. Schedules go on from the time that it shows now.');
    if (jump < 0) for (const organisation of this.directory.organisations) this.#uncorrected.add(organisation);
    return reading;
  }

  /** Gives the time of the organisation's next tick. */
  async #lookAt(organisation: string, known: ReadonlyMap<string, Ticks>): Promise<number> {
    const { flows, runtime } = this.tenants.of(organisation);
    const takes: (() => Promise<number>)[] = [];
    for (const { latest, archived, schedules } of await flows.all()) {
      if (archived) continue;
      for (const schedule of schedules.values()) {
        const key = `${organisation}/${schedule.name}`;
        const ticks = known.get(key) ?? new Ticks(runtime.store, schedule);
        this.#schedules.set(key, ticks);
        takes.push(() => this.#take(organisation, latest, ticks));
      }
    }

    let next = Infinity;
    const failures: unknown[] = [];
    const atOnce = Math.ceil(this.settings.callsMax * CALLS_SHARE);
    for (let from = 0; from < takes.length; from += atOnce) {
      // All are waited for, so that the next look finds none still at work.
      for (const taken of await Promise.allSettled(takes.slice(from, from + atOnce).map((take) => take()))) {
        if (taken.status === 'rejected') failures.push(taken.reason);
        else next = Math.min(next, taken.value);
      }
    }
    // The failure is thrown only now, so that one schedule's trouble does not hold up those after it.
    if (failures.length > 0) throw failures[0];
    if (this.#uncorrected.has(organisation)) await runtime.mailboxes.correctTime();
    this.#uncorrected.delete(organisation);
    return next;
  }

  /** Fires what is due of one schedule, and gives the time of its next tick. */
  async #take(organisation: string, flow: Committed, ticks: Ticks): Promise<number> {
    const catchUp = flow.start!.catch_up ?? 'last';
    const { now, aheadFor } = this.#readClock();
    await ticks.begin(now);
    if (aheadFor < DOUBT_MS[catchUp]) return Infinity;
    const ahead = await ticks.rewind(now);
    if (ahead !== undefined) {
      const about = { organisation, flow: flow.name, reached: timeOf(ahead) };
      this.log.warn(about, 'A schedule was ahead of the clock, and goes on from now.');
    }
    const fire = async (tick: Tick): Promise<string | undefined> => {
      const queues = tick.missed || catchUp === 'all' || (await this.#waitsItsTurn(organisation, flow, tick));
      return this.#fire(organisation, flow.name, tick, queues);
    };
    await ticks.take(now, this.#upSince, catchUp, fire);
    return ticks.next;
  }

  /** Schedules that fall due together must not skip each other, so only a schedule's own run makes it skip a tick. */
  async #waitsItsTurn(organisation: string, flow: Committed, { lastRun }: Tick): Promise<boolean> {
    if (!flow.start!.schedules) return false;
    const { flows, runtime } = this.tenants.of(organisation);
    const { bundle } = flows.compiled(flow);
    if (!bundle?.plans[bundle.entry]!.concurrency?.queues_ticks) return false;
    if (lastRun === undefined || !(await runtime.reader.startOf(lastRun))) return true;
    return runtime.watchRun(lastRun, { read: ({ ending }) => ending !== undefined });
  }

  async #fire(organisation: string, name: string, tick: Tick, alwaysQueue: boolean): Promise<string | undefined> {
    const caller = { organisation, name: 'schedule', role: 'run' } as const;
    const context = { once: tick.key, repeats: tick.repeats, scheduled_at: tick.at, alwaysQueue };
    try {
      return (await this.bus.send(new StartRun(caller, { name, inputs: tick.inputs }, context))).id;
    } catch (error) {
      // Only a refusal of this very run uses the tick up.
      if (!(error instanceof Refusal) || [429, 503].includes(problemOf(error).status)) throw error;
      // A gate lists its own skips, and a tick whose run was pruned did run.
      if (error.code !== 'skipped' && error.code !== 'pruned') await this.#listSkip(organisation, name, tick, error);
      const about = { organisation, flow: name, tick: timeOf(tick.at), code: error.code };
      this.log[error.code === 'skipped' ? 'info' : 'warn'](about, `A tick started no run. ${error.message}`);
      return undefined;
    }
  }

  /** Every server gives a tick the same id, so it is listed once. */
  async #listSkip(organisation: string, flow: string, tick: Tick, { code, message }: Refusal): Promise<void> {
    const { admission } = this.tenants.of(organisation).runtime;
    const skip = { run: `tick-${digest(`${flow}/${tick.key}`)}`, flow, key: '', scheduled_at: tick.at };
    await admission.listSkip({ ...skip, reason: code, message });
  }
}
