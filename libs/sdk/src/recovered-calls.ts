import { AsyncLocalStorage } from 'node:async_hooks';
import type { HandlerSource } from '#libs/runtime';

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
 * Calls handlers for an engine. The program did not ask for the steps of recovered runs and does not know of them, so
 * its `process.exit` is not held against those steps.
 */
export class RecoveredCalls implements HandlerSource {
  /** The run of each recovered call in flight. */
  readonly #inFlight = new Set<{ runId: string }>();

  constructor(
    private readonly handlers: HandlerSource,
    private readonly isRecovered: (runId: string) => boolean,
    private readonly excuseRun: (runId: string) => void,
  ) {}

  has(name: string): boolean {
    return this.handlers.has(name);
  }

  readonly start: HandlerSource['start'] = (call, done) => {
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
      abort();
    };
  };

  excuse(): void {
    for (const runId of new Set(Array.from(this.#inFlight, ({ runId }) => runId))) this.excuseRun(runId);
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
