import { Injectable } from '@nestjs/common';
import { Infrastructure } from './infrastructure.js';
import { Lifecycle } from './lifecycle.js';
import { Log } from './log.js';

/** A bound on how stale a fold can be, should the store's watch drop. */
const POLL_MS = 2000;

/** Keeps folds that are read without waiting in step with what other servers append. */
@Injectable()
export class Follower {
  constructor(
    private readonly infrastructure: Infrastructure,
    private readonly lifecycle: Lifecycle,
    private readonly log: Log,
  ) {}

  async follow(stream: { name: string; sync(): Promise<void> }): Promise<void> {
    const sync = (): void =>
      void stream.sync().catch((err: unknown) => this.log.warn({ err }, `Cannot read the stream ${stream.name}.`));
    const unwatch = this.infrastructure.store.watch((name) => name === stream.name && sync());
    const timer = setInterval(sync, POLL_MS).unref();
    this.lifecycle.stopping.addEventListener('abort', () => {
      unwatch();
      clearInterval(timer);
    });
    await stream.sync();
  }
}
