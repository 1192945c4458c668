/** All that the checkers are shown. `tick` orders the entries of the three lists among each other. */
export interface Journal {
  appends: Stored[];
  calls: Called[];
  answers: Answered[];
  /** The processes that could not hand over their runs: they crashed, ran out of grace, or were taken for dead. */
  abrupt: Set<string>;
}

export interface Stored {
  tick: number;
  id: string;
  by: string;
  stream: string;
  after: number;
  version: number;
  events: any[];
  /** The other processes that were alive. */
  living: string[];
  isTrimmed?: true;
}

export interface Called {
  tick: number;
  by: string;
  run: string;
  key: string;
  attempt: number;
  idempotencyKey: string;
  /** When its result was handed to the runtime. */
  returned?: number;
}

/** A command that was acknowledged. `subject` is the approval's key or the event's id. */
export interface Answered {
  tick: number;
  command: 'start' | 'approve' | 'cancel' | 'pause' | 'emit' | 'wait';
  run?: string;
  subject?: string;
}
