import { setTimeout as sleep } from 'node:timers/promises';

/** The watches of a store on a server. One feed serves them all, and runs only while there are any. */
export class Watches {
  private readonly listeners = new Set<{ listener: (stream: string) => void }>();
  private feed: AbortController | undefined;

  constructor(
    /** Tells of what is new, for as long as it can. It is called again after it ends or fails. */
    private readonly follow: (tell: (stream: string) => void, signal: AbortSignal) => Promise<void>,
    private readonly pauseMs: number,
  ) {}

  get active(): boolean {
    return this.feed !== undefined;
  }

  add(listener: (stream: string) => void): () => void {
    const entry = { listener };
    this.listeners.add(entry);
    if (!this.feed) void this.run((this.feed = new AbortController()).signal);
    return () => {
      this.listeners.delete(entry);
      if (this.listeners.size === 0) this.close();
    };
  }

  close(): void {
    this.feed?.abort();
    this.feed = undefined;
  }

  private async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      // A feed has no caller to tell. It goes on from where it was, and reads and appends report a lasting fault.
      await this.follow(this.tell, signal).catch(() => {});
      await sleep(this.pauseMs, undefined, { ref: false });
    }
  }

  /** Listeners are called outside the feed, so that a listener's error is not taken for a lost connection. */
  private readonly tell = (stream: string): void => {
    for (const entry of this.listeners) queueMicrotask(() => this.listeners.has(entry) && entry.listener(stream));
  };
}
