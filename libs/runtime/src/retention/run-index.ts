/** What pruning needs to know of one organisation's runs, as the read models stand. */
export interface RunIndex {
  readonly organisation: string;
  /** Gives the runs that have no parent and ended before a time. */
  endedRoots(before: number, flow?: string): Promise<{ id: string; status: string; flow: string; ended_at: number }[]>;
  unfinished(): Promise<string[]>;
  /** Gives each flow that has a completed run. */
  completedFlows(): AsyncIterable<CompletedFlow>;
  /** Gives the retries that have no parent. */
  retries(): Promise<{ id: string; retry_of: string }[]>;
  /** Gives those of the ids that it has a run for. */
  existing(ids: string[]): Promise<string[]>;
  childrenOf(ids: string[]): Promise<string[]>;
  /** Takes the runs out of every list, awaits the deletion of their streams, and only then forgets them. */
  remove(ids: string[], deleteStreams: () => Promise<void>): Promise<void>;
}

export interface CompletedFlow {
  /** The run that `run.previous` would read. */
  latest: string;
  /** The run that started last, whatever became of it. */
  newest: string;
  /** Gives the run that `run.previous` would read under each concurrency key. */
  latestByKey(): AsyncIterable<string>;
}
