import { sql, type CreateTableBuilder, type Kysely } from 'kysely';
import { StoreError } from '#libs/event-store';
import { LAYOUT, type Tables } from './tables.js';

/** A constraint marks a table as Eddy's, since a dump may leave comments out. */
const MARK = 'made_by_eddy';

/** The tables of layout 1 have no mark, and are known by their columns. */
const FIRST_LAYOUT: Record<string, string> = {
  relay: 'partitions position',
  tables_version: 'version',
  runs:
    'organisation id flow version status outcome error_code parent_id retry_of started_at ended_at ' +
    'completed_position completed_revision revision owner due due_by_itself inbox_length inbox_read',
  approvals: 'organisation run_id key prompt since',
  skips: 'organisation run_id flow key at scheduled_at',
  stirs: 'stream stirred told',
  positions: 'source position',
};
/** Only layout 1 has this table, so the name is Eddy's only while the tables are of that layout. */
export const RETIRED = { name: 'stirs', version: 1 };
/** Layout 1 always has these, which tells its `positions` from somebody else's with the same two columns. */
const BOOKKEEPING = ['relay', 'tables_version'];

interface Relation {
  name: string;
  columns: string;
  marked: boolean;
}

export function ownTable(database: Kysely<Tables>, name: string): CreateTableBuilder<string> {
  return database.schema.createTable(name).addCheckConstraint(MARK, sql`true`);
}

/** @throws StoreError when something in the PostgreSQL schema has one of the tables' names, and is not Eddy's. */
export async function demandOwnTables(database: Kysely<Tables>, schema: string): Promise<void> {
  const { rows } = await sql<Relation>`
    SELECT relname AS name,
      (SELECT string_agg(attname, ' ' ORDER BY attnum) FROM pg_catalog.pg_attribute
        WHERE attrelid = class.oid AND attnum > 0) AS columns,
      EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = class.oid AND conname = ${MARK}) AS marked
    FROM pg_catalog.pg_class AS class JOIN pg_catalog.pg_namespace AS space ON space.oid = relnamespace
    WHERE nspname = ${schema} AND relname = ANY (${[...BOOKKEEPING, RETIRED.name, ...Object.keys(LAYOUT)]})
    ORDER BY relname`.execute(database);
  const alike = rows.filter(({ name, columns }) => FIRST_LAYOUT[name] === columns).map(({ name }) => name);
  const ofFirstLayout = BOOKKEEPING.every((name) => alike.includes(name)) ? alike : [];
  const needed = rows.filter(({ name }) => name !== RETIRED.name || ofFirstLayout.length > 0);
  const foreign = needed.filter(({ name, marked }) => !marked && !ofFirstLayout.includes(name));
  if (foreign.length === 0) return;
  const names = foreign.map(({ name }) => `${schema}.${name}`).join(', ');
  const remedy = "Rename what is there, or choose another schema with ?namespace=NAME in the read models' URL.";
  throw new StoreError(`Eddy did not make ${names}, and needs the name for its read models. ${remedy}`, false);
}
