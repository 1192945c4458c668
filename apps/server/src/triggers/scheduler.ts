import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { timeOf } from '#libs/engine';
import { Refusal, type Clock } from '#libs/runtime';
import { Bus } from '../bus/bus.js';
import { problemOf } from '../bus/problem.js';
import { Directory } from '../core/directory.js';
import { CLOCK, Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { Tenants } from '../core/tenants.js';
import { StartRun } from '../runs/start.commands.js';
import { Settings } from '../settings.js';
import { Ticks, type Tick } from './ticks.js';

/** How soon a new schedule is noticed, and a failure tried again. */
const LOOK_MS = 1000;
/** Schedules that fall due together share their commits, and take up to this much of the calls that may be in flight. */
const CALLS_SHARE = 0.05;

/** Starts the runs of scheduled flows. Every server does so, and a tick's key makes them all one run. */
@Injectable()
export class Scheduler implements OnModuleDestroy {
  #schedules = new Map<string, Ticks>();
  #upSince = 0;
  #looking: Promise<void> | undefined;
  #cancelAlarm: (() => void) | undefined;

  constructor(
    @Inject(CLOCK) private readonly clock: Clock,
    private readonly settings: Settings,
    private readonly directory: Directory,
    private readonly tenants: Tenants,
    private readonly bus: Bus,
    private readonly lifecycle: Lifecycle,
    private readonly log: Log,
  ) {}

  start(): void {
    this.#upSince = this.clock.now();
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
    let next = this.clock.now() + LOOK_MS;
    const work = [...this.directory.organisations].map(async (organisation) => {
      try {
        const due = await this.#lookAt(organisation, known);
        next = Math.min(next, due);
      } catch (err) {
        if (!stopping.aborted) this.log.error({ err, organisation }, 'Schedules cannot go on for now.');
      }
    });
    await Promise.all(work);
    if (!stopping.aborted)
      this.#cancelAlarm = this.clock.setAlarm(next, false, () => {
        this.#looking = this.#look();
      });
  }

  /** Gives the time of the organisation's next tick. */
  async #lookAt(organisation: string, known: ReadonlyMap<string, Ticks>): Promise<number> {
    const { flows, runtime } = this.tenants.of(organisation);
    const takes: (() => Promise<number>)[] = [];
    for (const { latest, archived, scheduledAt } of await flows.all()) {
      const { name, start } = latest;
      if (archived || start?.trigger !== 'schedule') continue;
      const key = `${organisation}/${scheduledAt}`;
      const ticks = known.get(key) ?? new Ticks(runtime.host.store, String(scheduledAt), start);
      this.#schedules.set(key, ticks);
      const fire = (tick: Tick): Promise<void> => this.#fire(organisation, name, tick);
      takes.push(() => ticks.take(this.clock.now(), this.#upSince, start.catch_up, fire).then(() => ticks.next));
    }

    let next = Infinity;
    const atOnce = Math.ceil(this.settings.callsMax * CALLS_SHARE);
    for (let from = 0; from < takes.length; from += atOnce) {
      // All are waited for, so that the next look finds none still at work.
      for (const taken of await Promise.allSettled(takes.slice(from, from + atOnce).map((take) => take()))) {
        if (taken.status === 'rejected') throw taken.reason;
        next = Math.min(next, taken.value);
      }
    }
    return next;
  }

  async #fire(organisation: string, name: string, { at, missed }: Tick): Promise<void> {
    const context = { once: `tick ${at}`, scheduled_at: at, alwaysQueue: missed };
    try {
      await this.bus.send(new StartRun({ organisation, name: 'schedule', role: 'run' }, { name }, context));
    } catch (error) {
      // Only a refusal of this very run uses the tick up.
      if (!(error instanceof Refusal) || [429, 503].includes(problemOf(error).status)) throw error;
      const about = { organisation, flow: name, tick: timeOf(at), code: error.code };
      this.log[error.code === 'skipped' ? 'info' : 'warn'](about, `A tick started no run. ${error.message}`);
    }
  }
}
