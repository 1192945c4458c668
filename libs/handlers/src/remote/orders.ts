// What the owner of a run and the broker say to each other about a step. All of it is JSON, since in a cluster they may be
// on different servers.
import type { Cancel, Saved, Start, StepReport } from './protocol.js';

export interface Offer {
  type: 'offer';
  id: string;
  start: Start;
  /** Of two owners that offer a step, the one whose run has more events keeps it. */
  revision: number;
  /** A step that is sought may be on a worker since `since`. It is taken over if so, and is never started. */
  sought: boolean;
  since: number;
  timeoutSeconds: number;
  /** So many workers were lost while they had the step, and so many of them had no other suspect. */
  losses: number;
  lossesAlone: number;
}

export type Order =
  | Offer
  | Saved
  /** The step is over. Its worker is sent this, or `ack` if the worker has given a result. */
  | Cancel
  /** `withdraw` returns a step that no worker has. `leave` lets a step go on for the run's next owner. */
  | { type: 'interrupt' | 'withdraw' | 'leave'; id: string };

export type StepNews =
  | StepReport
  /** A worker has had the step for so long. */
  | { type: 'taken'; id: string; ms: number }
  /** The step's worker has no connection. */
  | { type: 'away'; id: string }
  | { type: 'lost'; id: string; alone: boolean }
  /** No worker has had the step. `isServed` says whether there is a worker for its handler. */
  | { type: 'returned'; id: string; isServed: boolean };
