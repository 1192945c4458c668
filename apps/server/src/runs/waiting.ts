import type { RunView } from '#libs/engine';
import type { HostedRun, Runtime } from '#libs/runtime';
import type { Context } from '../bus/message.js';
import { shownState } from './shown.js';

export const WAIT_SECONDS_MAX = 3600;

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
  if (!seconds || context.signal?.aborted) return shownNow(run);
  const over = new AbortController();
  const end = (): void => over.abort();
  const timer = setTimeout(end, Math.min(seconds, WAIT_SECONDS_MAX) * 1000);
  context.signal?.addEventListener('abort', end);
  try {
    return await runtime.wait(run, shownState, over.signal);
  } finally {
    clearTimeout(timer);
    context.signal?.removeEventListener('abort', end);
  }
}
