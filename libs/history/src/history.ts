import type { Kysely } from 'kysely';
import type { EventOf, RunEvent, RunStatus } from '#libs/engine';
import type { Batch, EventStore } from '#libs/event-store';
import type { JsonObject } from '#libs/expression';
import { eventsOf, RUN_PREFIX } from '#libs/runtime';
import { RunChanges } from './run-changes.js';
import { prepareTables, type RunRow, type Tables } from './tables.js';

export type RunSummary = Omit<RunRow, 'started_at' | 'ended_at' | 'end_order' | 'revision'> & {
  started_at: string;
  ended_at: string | null;
};

export interface RunFilter {
  flow?: string;
  status?: RunStatus;
  /** Whether to list the runs of subflows too. */
  children?: boolean;
  limit?: number;
}

const BATCHES_PER_SAVE = 5000;

/** The read models. They lag behind the event store, so every query here catches up first. */
export class History {
  /** Catching up goes one at a time. */
  #latest: Promise<unknown> = Promise.resolve();
  #prepared = false;

  constructor(
    private readonly database: Kysely<Tables>,
    private readonly store: EventStore,
  ) {}

  /** Newest first. */
  async runs({ flow, status, children = false, limit }: RunFilter = {}): Promise<RunSummary[]> {
    await this.catchUp();
    const rows = await this.database
      .selectFrom('runs')
      .selectAll()
      .$if(flow !== undefined, (query) => query.where('flow', '=', flow!))
      .$if(status !== undefined, (query) => query.where('status', '=', status!))
      .$if(!children, (query) => query.where('parent_id', 'is', null))
      .$if(limit !== undefined, (query) => query.limit(limit!))
      .orderBy('started_at', 'desc')
      .orderBy('id', 'desc')
      .execute();
    return rows.map(({ started_at, ended_at, end_order, revision, ...row }) => ({
      ...row,
      started_at: new Date(started_at).toISOString(),
      ended_at: ended_at === null ? null : new Date(ended_at).toISOString(),
    }));
  }

  /** The outputs of the flow's latest completed run. */
  async previousOutputs(flow: string): Promise<JsonObject | undefined> {
    await this.catchUp();
    const latest = await this.database
      .selectFrom('runs')
      .select(['id', 'revision'])
      .where('flow', '=', flow)
      .where('status', '=', 'completed')
      .orderBy('end_order', 'desc')
      .limit(1)
      .executeTakeFirst();
    if (!latest) return undefined;
    for await (const batch of this.store.read<EventOf<'run_ended'>>(RUN_PREFIX + latest.id, latest.revision - 1)) {
      const { ending } = eventsOf(batch)[0]!;
      if (ending.status === 'completed') return ending.outputs;
    }
    return undefined;
  }

  /** Resolves once the tables hold all that was stored before this call. */
  catchUp(): Promise<void> {
    const done = this.#latest.then(() => this.#project());
    this.#latest = done.catch(() => {});
    return done;
  }

  async close(): Promise<void> {
    await this.#latest;
    await this.database.destroy();
  }

  async #project(): Promise<void> {
    if (!this.#prepared) await prepareTables(this.database);
    this.#prepared = true;
    while (await this.#projectSome());
  }

  /** Says whether there may be more. */
  async #projectSome(): Promise<boolean> {
    const { position: from, ends } = await this.database.selectFrom('progress').selectAll().executeTakeFirstOrThrow();
    const changes = new RunChanges(ends);
    let position = from;
    let batches = 0;
    for await (const batch of this.store.readAll({ after: from || undefined, prefix: RUN_PREFIX })) {
      changes.add(batch as Batch as Batch<RunEvent>);
      ({ position } = batch);
      if (++batches === BATCHES_PER_SAVE) break;
    }
    if (batches === 0) return false;

    return this.database.transaction().execute(async (tables) => {
      const progress = { position, ends: changes.ends };
      const moved = await tables.updateTable('progress').set(progress).where('position', '=', from).executeTakeFirst();
      // Otherwise another process has projected some of the same events in the meantime.
      if (moved.numUpdatedRows > 0) await changes.save(tables);
      return moved.numUpdatedRows === 0n || batches === BATCHES_PER_SAVE;
    });
  }
}
