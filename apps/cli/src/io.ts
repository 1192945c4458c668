export interface Stream {
  write(text: string, done?: (error?: Error | null) => void): unknown;
  isTTY?: boolean;
  columns?: number;
}

export type StopSignal = 'SIGINT' | 'SIGTERM';

/** A command sees its process only through this. The hooks are for a process that the command has to itself. */
export interface Io {
  env: Record<string, string | undefined>;
  /** Standard input is a file descriptor or a path. */
  stdin: number | string;
  stdout: Stream;
  stderr: Stream;
  /** Calls `before` ahead of whatever handlers print. With `divert`, all of that goes to standard error. */
  watchWrites?(before: () => void, divert: boolean): void;
  /** Hands over the first signal, until the function returned is called. */
  trapSignals?(stop: (signal: StopSignal) => void): () => void;
  /** Hands over what is thrown or rejected with nothing to catch it. */
  trapStrays?(stop: (thrown: unknown) => void): void;
  /** Asks a question of yes or no. Without a terminal, the answer is no. */
  confirm?(question: string): Promise<boolean>;
  /** Sets the process up for a long life among short-lived objects. */
  tuneHeap?(): void;
}
