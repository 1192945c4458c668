import type { Kysely } from 'kysely';
import { cutLabel } from '#libs/flow';
import { inChunks } from '#libs/runtime';
import { storable } from './texts.js';
import type { LabelRow, RunRow, Tables } from './tables.js';

export type Labelled = Pick<RunRow, 'organisation' | 'id' | 'labels' | 'started_at'>;

export function labelsIn({ labels }: Pick<RunRow, 'labels'>): Record<string, string> {
  return labels === null ? {} : (JSON.parse(labels) as Record<string, string>);
}

export function storedLabel(name: string, value: string): string {
  return storable(`${name}=${cutLabel(value)}`);
}

/** Brings the rows of runs' labels into line with the runs. A run's start moves when it leaves a queue. */
export async function saveLabels(
  tables: Kysely<Tables>,
  runs: [before: Labelled | undefined, after: Labelled][],
): Promise<void> {
  const added: LabelRow[] = [];
  for (const [before, after] of runs) {
    const { organisation, id: run_id, labels, started_at } = after;
    if (before?.labels === labels && before.started_at === started_at) continue;
    if (before?.labels) {
      await tables
        .deleteFrom('run_labels')
        .where('organisation', '=', organisation)
        .where('run_id', '=', run_id)
        .execute();
    }
    for (const [name, value] of Object.entries(labelsIn(after))) {
      added.push({ organisation, run_id, label: storedLabel(name, value), started_at });
    }
  }
  for (const some of inChunks(added)) await tables.insertInto('run_labels').values(some).execute();
}
