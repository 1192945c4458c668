import type { JsonObject } from '#libs/json';
import { NO_PAST_RUNS, type PastRuns } from '#libs/runtime';

/** The past that a case describes: one completed run of the flow under test, with these outputs, or none. */
export function pastRunsOf(tested: string, outputs: JsonObject | undefined): PastRuns {
  const latest = outputs && { id: 'previous', outputs };
  return { ...NO_PAST_RUNS, latest: ({ flow }) => Promise.resolve(flow === tested ? latest : undefined) };
}
