import type { RunState, RunView } from '#libs/engine';
import type { HostedRun, Runtime } from '#libs/runtime';
import type { Context } from '../bus/message.js';
import { shownState } from './shown.js';

export const WAIT_SECONDS_MAX = 3600;

/** Most waits are over within this time, and making the signal for a longer wait costs more than a step does. */
const MOMENT_MS = 100;

/** Gives a run that a command has just returned, once it has ended or `seconds` have passed. */
export async function shownWithin(
  runtime: Runtime,
  run: HostedRun,
  seconds: number | undefined,
  context: Context,
): Promise<RunView> {
  const waitMs = (seconds ?? 0) * 1000;
  const view = await runtime.watchRun(run, {
    until: seconds ? 'end' : undefined,
    timeoutMs: seconds ? Math.min(waitMs, MOMENT_MS) : undefined,
    read: (state) => (state.ending || waitMs <= MOMENT_MS ? shownState(state) : undefined),
  });
  // The longer wait goes by the id, so that it keeps no sleeping run's state in memory.
  return view ? runtime.withRetry(run, view) : storedWithin(runtime, run.id, (waitMs - MOMENT_MS) / 1000, context);
}

/** Gives a run once it has ended, or as it stands when the time is up, the caller has gone or the server has stopped. */
export async function storedWithin(runtime: Runtime, id: string, seconds: number, context: Context): Promise<RunView> {
  const timeoutMs = Math.min(seconds, WAIT_SECONDS_MAX) * 1000;
  let wasUnfinished = false;
  const until = ({ ending }: RunState): boolean => {
    wasUnfinished ||= !ending;
    return ending !== undefined;
  };
  const view = await runtime.watchRun(id, { until, read: shownState, signal: context.signal, timeoutMs });
  // A run that has ended during the wait has had no time to be retried, which saves reading its chain.
  return wasUnfinished ? view : runtime.reader.chains.withRetry(view);
}
