import type { Transaction } from 'kysely';
import { isFact, type RunEvent } from '#libs/engine';
import type { Batch } from '#libs/event-store';
import { eventsOf, RUN_PREFIX } from '#libs/runtime';
import type { RunRow, Tables } from './tables.js';

const ROWS_PER_INSERT = 500;

/** What a stretch of the commit order does to `runs`. A run that begins and ends within it costs one insert. */
export class RunChanges {
  readonly #inserts = new Map<string, RunRow>();
  readonly #updates = new Map<string, Partial<RunRow>>();

  /** `ends` is how many runs have ended so far. */
  constructor(public ends: number) {}

  add(batch: Batch<RunEvent>): void {
    const id = batch.stream.slice(RUN_PREFIX.length);
    let revision = batch.after;
    let at = 0;
    for (const event of eventsOf(batch)) {
      revision += 1;
      if (isFact(event)) at = event.at;
      if (event.type === 'run_started') {
        const { flow, parent, retry_of = null } = event;
        const unended = {
          status: 'running',
          outcome: null,
          error_code: null,
          ended_at: null,
          end_order: null,
        } as const;
        this.#inserts.set(id, {
          id,
          flow,
          parent_id: parent?.id ?? null,
          retry_of,
          started_at: at,
          revision,
          ...unended,
        });
      }
      const change = changeOf(event, at);
      if (!change) continue;
      if (event.type === 'run_ended') change.end_order = ++this.ends;
      const row = this.#inserts.get(id) ?? this.#updates.get(id);
      if (row) Object.assign(row, change, { revision });
      else this.#updates.set(id, { ...change, revision });
    }
  }

  async save(tables: Transaction<Tables>): Promise<void> {
    const rows = [...this.#inserts.values()];
    while (rows.length > 0) await tables.insertInto('runs').values(rows.splice(-ROWS_PER_INSERT)).execute();
    for (const [id, change] of this.#updates)
      await tables.updateTable('runs').set(change).where('id', '=', id).execute();
  }
}

function changeOf(event: RunEvent, at: number): Partial<RunRow> | undefined {
  switch (event.type) {
    case 'run_waiting':
      return { status: 'waiting' };
    case 'run_woken':
    case 'run_draining':
    case 'run_unwinding':
      return { status: 'running' };
    case 'run_ended': {
      const { ending } = event;
      return {
        status: ending.status,
        outcome: ending.status === 'completed' ? ending.outcome : null,
        error_code: ending.status === 'failed' ? ending.error.code : null,
        ended_at: at,
      };
    }
    default:
      return undefined;
  }
}
