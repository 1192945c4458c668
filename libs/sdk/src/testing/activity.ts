import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Streams } from '#libs/runtime';

/** Between two uses of its store, a runtime lets one turn of the event loop pass, to gather news. This leaves a margin. */
const QUIET_TURNS = 3;

/** Tells when a runtime has nothing left to do at this instant, from the work that it has given out. */
export class Activity {
  #open = 0;
  #quietTurns = 0;
  #onIdle: (() => void) | undefined;

  /** Gives the function that ends this piece of work. Only its first call counts. */
  begin(): () => void {
    let ended = false;
    this.#open += 1;
    return () => {
      if (ended) return;
      ended = true;
      this.#quietTurns = 0;
      if (--this.#open === 0) this.#onIdle?.();
    };
  }

  async still(): Promise<void> {
    for (this.#quietTurns = 0; this.#open > 0 || this.#quietTurns++ < QUIET_TURNS; await nextTurn()) {
      if (this.#open > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
    }
  }

  /** The same store, with its appends and reads counted as work. */
  watching(store: Streams): Streams {
    const begin = (): (() => void) => this.begin();
    return {
      append: (append) => store.append(append).finally(begin()),
      async *read(stream, after) {
        const end = begin();
        try {
          yield* store.read(stream, after);
        } finally {
          end();
        }
      },
      // Nobody else can append to a store in memory.
      watch: () => () => {},
    };
  }
}
