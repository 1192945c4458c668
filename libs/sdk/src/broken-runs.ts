import type { RunState } from '#libs/engine';
import type { Break } from '#libs/flow';
import type { History } from '#libs/history';
import { inChunks, type RunReader } from '#libs/runtime';

/** These unfinished runs have one compiled flow, and so the same problems. */
export interface BrokenRuns {
  flow: string;
  version: number | null;
  count: number;
  /** These are the first 100. */
  ids: string[];
  problems: Break[];
}

const IDS_MAX = 100;

/** Judges each compiled flow that an organisation's unfinished runs have. Children go with their roots. */
export async function brokenRuns(
  history: History,
  organisation: string,
  reader: RunReader,
  judge: (run: RunState) => Break[] | Promise<Break[]>,
): Promise<BrokenRuns[]> {
  await history.feed.catchUp();
  const rows = await history.projection.database
    .selectFrom('runs')
    .select('id')
    .where('organisation', '=', organisation)
    .where('ended_at', 'is', null)
    .where('parent_id', 'is', null)
    .orderBy('started_at')
    .execute();
  const groups = new Map<string, BrokenRuns>();
  for (const some of inChunks(rows)) {
    for (const start of await Promise.all(some.map(({ id }) => reader.startOf(id)))) {
      if (!start) continue;
      const { id, flow, version = null, bundle } = start;
      const key = `${bundle} ${version}`;
      const group = groups.get(key) ?? {
        flow,
        version,
        count: 0,
        ids: [],
        problems: await judge(await reader.begin(id)),
      };
      groups.set(key, group);
      if (++group.count <= IDS_MAX) group.ids.push(id);
    }
  }
  return [...groups.values()].filter(({ problems }) => problems.length > 0);
}
