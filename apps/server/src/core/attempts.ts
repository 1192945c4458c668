import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import type { HandlerRegistry } from '#libs/handlers';
import type { HandlerSource } from '#libs/runtime';
import { Lifecycle } from './lifecycle.js';
import { Metrics } from './metrics.js';

const DRAIN_POLL_MS = 20;

/** Counts the calls to handlers, and begins none once the server is stopping. */
@Injectable()
export class Attempts {
  #begun = 0;
  #inFlight = 0;

  constructor(
    private readonly lifecycle: Lifecycle,
    metrics: Metrics,
  ) {
    metrics.report('eddy_attempts_total', 'Calls to handlers.', () => this.#begun);
    metrics.report('eddy_attempts_in_flight', 'Calls to handlers that have not ended.', () => this.#inFlight);
  }

  through(registry: HandlerRegistry): HandlerSource {
    return {
      has: (name) => registry.has(name),
      start: (call, done) => {
        if (this.lifecycle.stopping.aborted) return undefined;
        let ended = false;
        const end = (): void => {
          if (!ended) this.#inFlight -= 1;
          ended = true;
        };
        this.#begun += 1;
        this.#inFlight += 1;
        const abort = registry.start(call, (result) => {
          end();
          done(result);
        });
        return () => {
          end();
          abort();
        };
      },
    };
  }

  /** Waits for those in flight, and gives how many still are. */
  async drain(seconds: number): Promise<number> {
    const deadline = performance.now() + seconds * 1000;
    while (this.#inFlight > 0 && performance.now() < deadline) await sleep(DRAIN_POLL_MS);
    return this.#inFlight;
  }
}
