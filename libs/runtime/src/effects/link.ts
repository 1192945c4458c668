import type { News, RunState } from '#libs/engine';
import type { StoreError } from '#libs/event-store';

/** The run that an effect works for. */
export interface OwnedRun {
  readonly state: RunState;
  /** A passive run is only being cancelled, and its compensations are left for an owner that has the handlers. */
  readonly passive: boolean;
  submit(news: News): void;
  /** Says that an effect has become quiet with no news to submit. */
  refresh(): void;
  /** Reports that the store is holding up an effect, and says whether the effect should go on trying. */
  readonly keepTrying: (error: StoreError) => boolean;
  fail(error: unknown): void;
}

/** Connects one execution to its work outside the engine. */
export interface Link<Wanted> {
  /** Whether the link has no work in hand that could change the run by itself. */
  readonly isQuiet: boolean;
  /** Whether the link could be stopped now and made again later, with nothing lost. */
  readonly isIdle: boolean;
  /** Whether stopping the link now would abort a step. */
  readonly hasStepsInFlight?: boolean;
  update(effect: Wanted): void;
  /** Says that what the execution waits for may have happened in another stream. */
  notify?(): void;
  /** If stopping takes time, the promise says whether all that the link leaves behind is asleep. */
  stop(): Promise<boolean> | undefined;
}
