import { Injectable } from '@nestjs/common';
import type { HandlerRegistry } from '#libs/handlers';
import type { HandlerSource } from '#libs/runtime';
import { Metrics } from './metrics.js';

/** Counts the calls to handlers. */
@Injectable()
export class Attempts {
  #begun = 0;
  #inFlight = 0;

  constructor(metrics: Metrics) {
    metrics.report('eddy_attempts_total', 'Calls to handlers.', () => this.#begun);
    metrics.report('eddy_attempts_in_flight', 'Calls to handlers that have not ended.', () => this.#inFlight);
  }

  through(registry: HandlerRegistry): HandlerSource {
    return {
      has: (name) => registry.has(name),
      workersOf: (name) => registry.workersOf(name),
      start: (call, done) => {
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
        return (leave) => {
          end();
          abort(leave);
        };
      },
    };
  }
}
