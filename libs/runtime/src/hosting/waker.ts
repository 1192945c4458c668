import type { Clock } from '../clock.js';
import { leaveCommand } from '../coordination/inbox.js';
import type { Notify } from '../coordination/waiting-room.js';
import { rootOf } from '../run-id.js';
import type { Streams } from '../streams/organisation-store.js';
import { firstEventOf, retryTransient, RUN_PREFIX } from '../streams/streams.js';
import type { Claims } from './claims.js';
import type { HostedRun } from './hosted-run.js';

/** How long an append that was given up may take to land after all. */
const LANDING_MS = 10_000;

export interface WakerOptions {
  store: Streams;
  clock: Clock;
  claims: Claims;
  /** A server wakes any run that is sent a command. Another process wakes only the runs that it put to sleep. */
  serves: boolean;
  hosted: (id: string) => HostedRun | undefined;
  open: (id: string) => Promise<HostedRun>;
  onError: (error: Error, id: string) => void;
}

/** Brings commands, notices and the time to a run, and wakes the run for them if it is not in memory. */
export class Waker {
  /** The roots that this process has put to sleep, unless it serves. */
  readonly #asleep = new Set<string>();

  constructor(private readonly options: WakerOptions) {}

  noteAsleep(id: string): void {
    if (!this.options.serves) this.#asleep.add(rootOf(id));
  }

  noteAwake(id: string): void {
    if (this.#asleep.size > 0) this.#asleep.delete(id);
  }

  readonly notify: Notify = async (id, effect) => {
    const { store, claims, hosted } = this.options;
    const run = hosted(id);
    if (run?.isOwned && !claims.isClustered) return run.notify(effect);
    await leaveCommand(store, id, { type: 'run_poked', effect });
    this.onCommand(id);
  };

  /** To be called when a command has been left in a run's inbox. */
  onCommand(id: string): void {
    const run = this.options.hosted(id);
    if (run) run.readInbox();
    else if (this.options.serves || this.#asleep.has(rootOf(id))) this.wake(id);
  }

  /** To be called when a run's next timer is due. */
  onAlarm(id: string): void {
    const run = this.options.hosted(id);
    if (run) run.tellTime();
    else this.wake(id);
  }

  /** Carries on the run's root in the background. */
  wake(id: string): void {
    const { claims, open, onError } = this.options;
    if (!claims.isStopping && claims.isAssigned(id)) open(rootOf(id)).catch((error: Error) => onError(error, id));
  }

  /** A first append that was given up may be stored all the same, and no other process may take a run that names this one. */
  wakeIfStored(id: string): void {
    const { store, clock, claims, onError } = this.options;
    const isStored = async (): Promise<unknown> => !claims.isStopping && firstEventOf(store, RUN_PREFIX + id);
    clock.setAlarm(clock.now() + LANDING_MS, false, () => {
      retryTransient(isStored, () => true).then(
        (start) => start && this.wake(id),
        (error: Error) => onError(error, id),
      );
    });
  }
}
