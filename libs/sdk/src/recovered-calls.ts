import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import type { HandlerSource } from '#libs/runtime';

/** How long closing waits for the steps that recovery began. */
const GRACE_MS = 5000;
const GRACE_POLL_MS = 10;

/** Holds a value in whatever a recovered step's handler sets going. It slows all promises, so it is on only during one. */
const insideHandler = new AsyncLocalStorage<true>();
const busy = new Set<RecoveredCalls>();
let hasThrown = false;

function noteThrow(): void {
  hasThrown = true;
}

function excuseAll(): void {
  // A step that ends the process itself, or may have, must still be given up in the end.
  if (!hasThrown && !insideHandler.getStore()) for (const calls of busy) calls.excuse();
}

/**
 * Calls handlers for an engine. The program did not ask for the steps of recovered runs and does not know of them, so its
 * ending is kept from harming them: closing lets them finish, and `process.exit` is not held against them.
 */
export class RecoveredCalls implements HandlerSource {
  /** The run of each recovered call in flight. */
  readonly #inFlight = new Set<{ runId: string }>();
  #draining = false;

  constructor(
    private readonly handlers: HandlerSource,
    private readonly isRecovered: (runId: string) => boolean,
    private readonly excuseRun: (runId: string) => void,
  ) {}

  has(name: string): boolean {
    return this.handlers.has(name);
  }

  readonly start: HandlerSource['start'] = (call, done) => {
    if (this.#draining) return undefined;
    if (!this.isRecovered(call.runId)) return this.handlers.start(call, done);
    const end = this.#begin(call.runId);
    const abort = insideHandler.run(true, () =>
      this.handlers.start(call, (result) => {
        end();
        done(result);
      }),
    );
    return () => {
      end();
      abort?.();
    };
  };

  /** Begins no more calls, and gives the recovered ones in flight a while to end. Gives nothing if there are none. */
  drain(): Promise<void> | undefined {
    this.#draining = true;
    return this.#inFlight.size > 0 ? this.#waitForCalls() : undefined;
  }

  excuse(): void {
    for (const runId of new Set(Array.from(this.#inFlight, ({ runId }) => runId))) this.excuseRun(runId);
  }

  async #waitForCalls(): Promise<void> {
    const deadline = performance.now() + GRACE_MS;
    while (this.#inFlight.size > 0 && performance.now() < deadline) await sleep(GRACE_POLL_MS);
  }

  #begin(runId: string): () => void {
    const call = { runId };
    if (busy.size === 0) process.on('exit', excuseAll).on('uncaughtExceptionMonitor', noteThrow);
    busy.add(this);
    this.#inFlight.add(call);
    return () => {
      if (!this.#inFlight.delete(call) || this.#inFlight.size > 0) return;
      busy.delete(this);
      if (busy.size > 0) return;
      process.off('exit', excuseAll).off('uncaughtExceptionMonitor', noteThrow);
      insideHandler.disable();
      hasThrown = false;
    };
  }
}
