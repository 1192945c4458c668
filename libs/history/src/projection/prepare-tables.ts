import { randomUUID } from 'node:crypto';
import { sql, type CreateTableBuilder, type Kysely } from 'kysely';
import { ownTable, RETIRED } from './own-tables.js';
import { INDEXES, LAYOUT, POSTGRES_INDEXES, TABLES_VERSION, type Tables } from './tables.js';

/** The row of `positions` that gets a new value whenever the tables are emptied. */
export const GENERATION = 'generation';

/** Makes the tables anew, empty, if they are of another version or `anew` says so. Only PostgreSQL has a `schema`. */
export async function prepareTables(database: Kysely<Tables>, anew: boolean, schema?: string): Promise<void> {
  await ownTable(database, 'tables_version')
    .ifNotExists()
    .addColumn('version', 'integer', (column) => column.primaryKey())
    .execute();
  if (!anew && (await database.selectFrom('tables_version').selectAll().executeTakeFirst())?.version === TABLES_VERSION)
    return;

  const remake = async (tables: Kysely<Tables>): Promise<void> => {
    const replaced = await tables
      .deleteFrom('tables_version')
      .$if(!anew, (query) => query.where('version', '!=', TABLES_VERSION))
      .returning('version')
      .execute();
    // Of two processes that get here together, one waits at this row and then finds the work done.
    const mine = await tables
      .insertInto('tables_version')
      .values({ version: TABLES_VERSION })
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirst();
    if (!mine.numInsertedOrUpdatedRows) return;

    if (replaced.some(({ version }) => version === RETIRED.version))
      await tables.schema.dropTable(RETIRED.name).ifExists().execute();
    // A query that joins another table to `runs` locks `runs` last. Any other order here could deadlock with it.
    for (const [name, [key, columns]] of Object.entries(LAYOUT).reverse()) {
      await tables.schema.dropTable(name).ifExists().execute();
      let table: CreateTableBuilder<string, string> = ownTable(tables, name);
      for (const [column, type] of Object.entries(columns)) table = table.addColumn(column, type);
      const isKeyed = !schema || !['runs', 'run_labels', 'approvals'].includes(name);
      await (isKeyed ? table.addPrimaryKeyConstraint(`${name}_key`, key) : table).execute();
    }
    await (schema ? indexPostgres(tables, schema) : indexSqlite(tables));
    await tables.insertInto('positions').values({ source: GENERATION, position: randomUUID() }).execute();
  };
  await (database.isTransaction ? remake(database) : database.transaction().execute(remake));
}

async function indexSqlite(tables: Kysely<Tables>): Promise<void> {
  for (const [name, table, columns, only] of INDEXES) {
    const index = tables.schema.createIndex(name).on(table).columns(columns);
    await (only ? index.where(sql.ref(only), 'is not', null) : index).execute();
  }
}

async function indexPostgres(tables: Kysely<Tables>, schema: string): Promise<void> {
  for (const [table, definition, unique = ''] of POSTGRES_INDEXES)
    await sql`CREATE ${sql.raw(unique)} INDEX ON ${sql.id(schema, table)} ${sql.raw(definition)}`.execute(tables);
}
