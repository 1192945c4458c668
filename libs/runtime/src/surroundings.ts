import type { ChildEffect, News, RunState } from '#libs/engine';
import type { Presence } from '#libs/event-store';
import type { StartAttempt } from '#libs/handlers';
import type { Admission } from './admission.js';
import type { Alarms } from './alarms.js';
import type { Clock } from './clock.js';
import type { HostedRun } from './hosted-run.js';
import type { Mailboxes } from './mailboxes.js';
import type { RunReader } from './run-reader.js';
import type { Streams } from './organisation-store.js';

export interface Handlers {
  has(name: string): boolean;
  start: StartAttempt;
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
  readonly mailboxes: Mailboxes;
  readonly admission: Admission;
  /** Whether this process may take a run whose stream names this owner. */
  mayClaim(id: string, owner: string | null): boolean;
  /** Starts the child that a subflow asks for, or carries it on. */
  child(parent: RunState, effect: ChildEffect, passive: boolean): Promise<HostedRun>;
  /** Takes a run out of memory, and leaves it for any owner. */
  release(run: HostedRun): void;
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
  poke?(): void;
  stop(): void;
}
