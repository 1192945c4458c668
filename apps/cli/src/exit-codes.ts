import type { RunStatus } from '#libs/sdk';
import type { StopSignal } from './io.js';

export const EXIT_FAILED = 1;
export const EXIT_REFUSED = 2;

export const EXIT_BY_STATUS: Record<RunStatus, number> = {
  completed: 0,
  failed: EXIT_FAILED,
  cancelled: EXIT_FAILED,
  halted: 3,
  waiting: 4,
  queued: 4,
  paused: 4,
  // A run that comes to rest in this state is waiting for a process that has its handlers.
  running: 4,
};

export const EXIT_BY_SIGNAL: Record<StopSignal, number> = { SIGINT: 130, SIGTERM: 143 };
