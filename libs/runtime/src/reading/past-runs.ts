import type { JsonObject } from '#libs/json';

/** The runs that share a `run.previous`: those of a flow with one concurrency key, or without `key` all of the flow's. */
export interface Series {
  flow: string;
  key?: string;
}

/** What only the read models can tell about an organisation's runs. Each answer is no older than its question. */
export interface PastRuns {
  /**
   * The last completed run in the series' order, in which a retry has its original's place.
   * With `before`, the last of those that had completed when that run began.
   */
  latest(series: Series, before?: string): Promise<{ id: string; outputs: JsonObject } | undefined>;
  /** A run that has completed the series' work since this one began, unless a retry of this one has completed. */
  coverOf(series: Series, id: string): Promise<string | undefined>;
  /** The runs that were let in as retries of this one. */
  retriesOf(id: string): Promise<{ id: string; ended: boolean }[]>;
}

/** For a runtime without read models. */
export const NO_PAST_RUNS: PastRuns = {
  latest: () => Promise.resolve(undefined),
  coverOf: () => Promise.resolve(undefined),
  retriesOf: () => Promise.resolve([]),
};
