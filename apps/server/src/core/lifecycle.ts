import { setMaxListeners } from 'node:events';
import { Injectable } from '@nestjs/common';
import { Refusal } from '#libs/runtime';

export const CLOCK = Symbol('clock');

/** Whether the server is still taking work. */
@Injectable()
export class Lifecycle {
  readonly #stop = new AbortController();
  readonly stopping: AbortSignal = this.#stop.signal;

  /** Receives the reason why the server must not run another step. */
  onFatal: (reason: Refusal) => void = () => {};

  constructor() {
    setMaxListeners(0, this.stopping);
  }

  stop(): void {
    this.#stop.abort();
  }

  demandRunning(): void {
    if (this.stopping.aborted) throw Refusal.of('stopping', 'The server is stopping. Send the call again shortly.');
  }
}
