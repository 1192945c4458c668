import type { Kysely } from 'kysely';
import type { RunStatus } from '#libs/engine';

/** Read models are thrown away and made again when this changes, so they need no migrations. */
export const TABLES_VERSION = 1;

export interface RunRow {
  id: string;
  flow: string;
  status: RunStatus;
  outcome: string | null;
  error_code: string | null;
  parent_id: string | null;
  retry_of: string | null;
  started_at: number;
  ended_at: number | null;
  /** Its place among the runs that have ended, which a clock cannot be trusted to give. */
  end_order: number | null;
  /** That of the run's last change here, which for an ended run is its last event. */
  revision: number;
}

export interface Tables {
  runs: RunRow;
  /** One row: how far into the event store's commit order the other tables reach. */
  progress: { version: number; position: string; ends: number };
}

/** Makes the tables anew unless they are of this version. */
export async function prepareTables(database: Kysely<Tables>): Promise<void> {
  const { schema } = database;
  await schema
    .createTable('progress')
    .ifNotExists()
    .addColumn('version', 'integer', (column) => column.notNull())
    .addColumn('position', 'text', (column) => column.notNull())
    .addColumn('ends', 'bigint', (column) => column.notNull())
    .execute();
  const isCurrent = async (tables: Kysely<Tables>): Promise<boolean> =>
    (await tables.selectFrom('progress').select('version').executeTakeFirst())?.version === TABLES_VERSION;
  if (await isCurrent(database)) return;

  await database.transaction().execute(async (tables) => {
    // Writing first takes the lock, so of two processes that got here only one goes on.
    await tables.deleteFrom('progress').where('version', '!=', TABLES_VERSION).execute();
    if (await isCurrent(tables)) return;
    await tables.schema.dropTable('runs').ifExists().execute();
    await tables.schema
      .createTable('runs')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('flow', 'text', (column) => column.notNull())
      .addColumn('status', 'text', (column) => column.notNull())
      .addColumn('outcome', 'text')
      .addColumn('error_code', 'text')
      .addColumn('parent_id', 'text')
      .addColumn('retry_of', 'text')
      .addColumn('started_at', 'bigint', (column) => column.notNull())
      .addColumn('ended_at', 'bigint')
      .addColumn('end_order', 'bigint')
      .addColumn('revision', 'integer', (column) => column.notNull())
      .execute();
    await tables.schema.createIndex('runs_by_start').on('runs').columns(['started_at', 'id']).execute();
    await tables.schema.createIndex('runs_by_end').on('runs').columns(['flow', 'status', 'end_order']).execute();
    await tables.insertInto('progress').values({ version: TABLES_VERSION, position: '', ends: 0 }).execute();
  });
}
