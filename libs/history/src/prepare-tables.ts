import { sql, type CreateTableBuilder, type Kysely } from 'kysely';
import { INDEXES, LAYOUT, TABLES_VERSION, type Tables } from './tables.js';

/**
 * Makes the tables anew, empty, if they are of another version or `anew` says so. `ownIndexes` are statements
 * that stand in for the usual indexes, and for the keys that can be long.
 */
export async function prepareTables(database: Kysely<Tables>, anew: boolean, ownIndexes?: string[]): Promise<void> {
  await database.schema
    .createTable('tables_version')
    .ifNotExists()
    .addColumn('version', 'integer', (column) => column.primaryKey())
    .execute();
  if (!anew && (await database.selectFrom('tables_version').selectAll().executeTakeFirst())?.version === TABLES_VERSION)
    return;

  const remake = async (tables: Kysely<Tables>): Promise<void> => {
    await tables
      .deleteFrom('tables_version')
      .$if(!anew, (query) => query.where('version', '!=', TABLES_VERSION))
      .execute();
    // Of two processes that get here together, one waits at this row and then finds the work done.
    const mine = await tables
      .insertInto('tables_version')
      .values({ version: TABLES_VERSION })
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirst();
    if (!mine.numInsertedOrUpdatedRows) return;

    for (const [name, [key, columns]] of Object.entries(LAYOUT)) {
      await tables.schema.dropTable(name).ifExists().execute();
      let table: CreateTableBuilder<string, string> = tables.schema.createTable(name);
      for (const [column, type] of Object.entries(columns)) table = table.addColumn(column, type);
      const isKeyed = !ownIndexes || (name !== 'runs' && name !== 'approvals');
      await (isKeyed ? table.addPrimaryKeyConstraint(`${name}_key`, key) : table).execute();
    }
    for (const statement of ownIndexes ?? []) await sql.raw(statement).execute(tables);
    for (const [name, table, columns, only] of ownIndexes ? [] : INDEXES) {
      const index = tables.schema.createIndex(name).on(table).columns(columns);
      await (only ? index.where(sql.ref(only), 'is not', null) : index).execute();
    }
  };
  await (database.isTransaction ? remake(database) : database.transaction().execute(remake));
}
