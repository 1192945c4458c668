import type { RunReader } from '#libs/runtime';
import { momentOf, type Moment } from '../src/time-travel/moments.js';
import { play, playheadOn } from '../src/time-travel/playhead.js';

/** Visits every moment of a run in one pass, which is quicker than seeking each. Gives the last revision. */
export async function visitMoments(reader: RunReader, runId: string, visit: (moment: Moment) => void): Promise<number> {
  const head = playheadOn(await reader.begin(runId));
  await play(reader, head, { visit: () => (visit(momentOf(head)), false) });
  return head.state.revision;
}
