import type { ChildEffect, News, RunState } from '#libs/engine';
import type { Presence, StoreError } from '#libs/event-store';
import type { HandlerCall, StartAttempt } from '#libs/handlers';
import type { Admission } from '../effects/admission.js';
import type { Alarms } from './alarms.js';
import type { Clock } from '../clock.js';
import type { HostedRun } from './hosted-run.js';
import type { Mailboxes } from '../coordination/mailboxes.js';
import type { RunReader } from '../reading/run-reader.js';
import type { Streams } from '../streams/organisation-store.js';
import type { Turns } from './turns.js';
import type { Notify } from '../coordination/waiting-room.js';

export interface Handlers {
  has(name: string): boolean;
  /** Gives nothing if it did not call the handler, as when stopping. The attempt is then left to the next owner. */
  start(...attempt: Parameters<StartAttempt>): (() => void) | undefined;
}

/** What the runs of one runtime share. */
export interface Surroundings {
  readonly store: Streams;
  readonly presence: Presence;
  readonly clock: Clock;
  readonly random: () => number;
  readonly handlers: Handlers;
  readonly reader: RunReader;
  readonly alarms: Alarms;
  readonly turns: Turns;
  readonly mailboxes: Mailboxes;
  readonly admission: Admission;
  readonly closed: boolean;
  readonly notify: Notify;
  /** Whether this process may take a run whose stream names this owner. */
  mayClaim(id: string, owner: string | null): boolean;
  /** Another process has written to a run that this one took for its own. */
  ousted(id: string): void;
  /** Starts the child that a subflow asks for, or carries it on. */
  child(parent: RunState, effect: ChildEffect, passive: boolean): Promise<HostedRun>;
  secretsRead(state: RunState): HandlerCall['secretsRead'];
  /** Takes a run out of memory, and leaves it for any owner. Says whether it is stored as asleep. */
  release(run: HostedRun): Promise<boolean>;
  /** A run is stored as asleep until `due`. */
  slept(id: string, due: number): void;
  /** A run has stored events, come to rest, or gone. */
  changed(run: HostedRun): void;
}

/** What an effect needs of the run that it works for. */
export interface Client {
  readonly state: RunState;
  /** Whether the run is only being cancelled, with its compensations left for an owner that has the handlers. */
  readonly passive: boolean;
  submit(news: News): void;
  /** An effect has become quiet without anything to tell. */
  nudge(): void;
  /** An effect is held up by the store. Tells whoever waits on the run, and says whether to go on trying. */
  readonly keepTrying: (error: StoreError) => boolean;
  fail(error: unknown): void;
}

/** One execution's work outside the engine. */
export interface Link<Wanted> {
  /** Whether it has nothing in hand that could change the run by itself. */
  readonly quiet: boolean;
  /** Whether it could be stopped now and made again later, with nothing lost. */
  readonly idle: boolean;
  update(effect: Wanted): void;
  /** What it waits for may have happened in another stream. */
  notify?(): void;
  /** If stopping takes time: whether all that it leaves behind can sleep. */
  stop(): Promise<boolean> | undefined;
}
