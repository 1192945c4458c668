import { setTimeout as sleep } from 'node:timers/promises';
import type { RunState, RunView } from '#libs/engine';
import { Refusal, type HostedRun, type Runtime } from '#libs/runtime';
import type { Context } from '../bus/message.js';
import { shownState } from './shown.js';

export const WAIT_SECONDS_MAX = 3600;

const POLL_MS = 200;
const MOMENT_SECONDS = 0.1;

/** For `catch`: a run whose handlers this server lacks cannot be hosted, but can still be shown. */
export function unlessHandlersMissing(error: unknown): undefined {
  if (error instanceof Refusal && error.code === 'unknown_handler') return undefined;
  throw error;
}

/** Follows a run in the store, without hosting it, until `holds`, the signal aborts or the server stops. */
export async function storedWhen(
  runtime: Runtime,
  id: string,
  holds: (state: RunState) => boolean,
  signal: AbortSignal,
): Promise<RunState> {
  const state = await runtime.reader.find(id);
  while (!holds(state)) {
    await sleep(POLL_MS);
    if (signal.aborted || runtime.host.closed) break;
    await runtime.reader.fold(state);
  }
  return state;
}

export function shownNow(run: HostedRun): Promise<RunView> {
  return run.when(() => true, shownState);
}

/** The run once it has ended, or as it stands when the time is up, the caller has gone or the server stops. */
export async function shownWithin(
  runtime: Runtime,
  run: HostedRun,
  seconds: number | undefined,
  context: Context,
): Promise<RunView> {
  return runtime.withRetry(run, await (seconds ? awaited(runtime, run, seconds, context) : shownNow(run)));
}

async function awaited(runtime: Runtime, run: HostedRun, seconds: number, context: Context): Promise<RunView> {
  // Most waits are over in a moment, and the signals of a longer one cost more than a step does.
  const moment = Math.min(seconds, MOMENT_SECONDS);
  if (!run.state.ending) await endOf(run, moment);
  if (run.state.ending && run.isStored && !run.error) return shownState(run.state);
  return within(seconds - moment, context, (signal) => runtime.wait(run, shownState, signal));
}

/** Resolves when the run has ended or stopped here, or the time is up. */
function endOf(run: HostedRun, seconds: number): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      resolve();
      unlisten();
    };
    const timer = setTimeout(end, seconds * 1000);
    const unlisten = run.listen(() => (run.state.ending || run.gone || run.error) && end());
  });
}

/** The same for a stored run, which this server may be unable to carry on. */
export function storedWithin(runtime: Runtime, id: string, seconds: number, context: Context): Promise<RunView> {
  return within(seconds, context, async (signal) => {
    const shown = await runtime
      .resume(id)
      .then((run) => runtime.wait(run, shownState, signal))
      .catch(unlessHandlersMissing);
    return shown ?? shownState(await storedWhen(runtime, id, ({ ending }) => ending !== undefined, signal));
  });
}

async function within(
  seconds: number,
  context: Context,
  wait: (signal: AbortSignal) => Promise<RunView>,
): Promise<RunView> {
  const over = new AbortController();
  const end = (): void => over.abort();
  const timer = setTimeout(end, Math.min(seconds, WAIT_SECONDS_MAX) * 1000);
  context.signal?.addEventListener('abort', end);
  if (context.signal?.aborted) end();
  try {
    return await wait(over.signal);
  } finally {
    clearTimeout(timer);
    context.signal?.removeEventListener('abort', end);
  }
}
