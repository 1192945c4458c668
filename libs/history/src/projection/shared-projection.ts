import { sql, type Kysely, type RawBuilder, type Transaction } from 'kysely';
import { hasReached, StoreError, type EventStore } from '#libs/event-store';
import { Changes } from './changes.js';
import { demandOwnTables, ownTable } from './own-tables.js';
import { connectPostgres } from './postgres-database.js';
import { GENERATION, prepareTables } from './prepare-tables.js';
import { Projection, type Move } from './projection.js';
import { STORE_SOURCE } from './store-feed.js';
import { POSTGRES_RUN_KEY, type Tables } from './tables.js';

type Offsets = Map<number, string>;

const PARTITION_SOURCE = 'partition-';
/** The first key of the advisory lock: "Edhi" in ASCII. */
const LOCK_CLASS = 0x45646869;
const TURN_CLASS = LOCK_CLASS + 1;

/**
 * Read models in PostgreSQL, which many servers write. Each partition of the topic has rows of its own, so those go in
 * side by side. What comes straight from the store may touch any row, and goes in alone.
 */
export class SharedProjection extends Projection {
  protected override readonly runKey = POSTGRES_RUN_KEY;

  constructor(
    database: Kysely<Tables>,
    private readonly schema: string,
  ) {
    super(database);
  }

  /** The read models hold everything in the store up to `reach`, and in each partition before its offset. */
  async progress(): Promise<{ reach: string; offsets: Offsets; generation: string }> {
    const rows = await this.tables.selectFrom('positions').selectAll().execute();
    const partitions = rows.filter(({ source }) => source.startsWith(PARTITION_SOURCE));
    const positionOf = (name: string): string => rows.find(({ source }) => source === name)?.position ?? '';
    return {
      reach: positionOf(STORE_SOURCE),
      generation: positionOf(GENERATION),
      offsets: new Map(partitions.map((row) => [Number(row.source.slice(PARTITION_SOURCE.length)), row.position])),
    };
  }

  /** Works like `save`, for the partitions in `to`. */
  saveTopic(from: Offsets, to: Offsets, changes: Changes): Promise<boolean> {
    return this.saveMoves(movesOf(from, to), changes, (tables) => this.#lock(tables, 'shared'));
  }

  /** Passes over messages whose events have come straight from the store, unless the tables were emptied since. */
  async skip(from: Offsets, to: Offsets, reach: string): Promise<boolean> {
    // Position 0 is the start, like '', and gives later moves a row to find missing.
    const guard = { source: STORE_SOURCE, from: reach, to: reach || '0' };
    return this.saveMoves([guard, ...movesOf(from, to)], new Changes(), this.enter);
  }

  /** Notes that the topic has brought everything up to a position in the store, unless the tables were emptied since. */
  extendReach(from: string, to: string, generation: string): Promise<boolean> {
    const guard = { source: GENERATION, from: generation, to: generation };
    return this.saveMoves([guard, { source: STORE_SOURCE, from, to }], new Changes(), (tables) =>
      this.#lock(tables, 'shared'),
    );
  }

  /** Does the work unless another server is at it. This only saves effort: the turn is lost after some seconds. */
  async inTurn(work: () => Promise<void>): Promise<void> {
    let done: Promise<void> | undefined;
    const turn = sql<{
      mine: boolean;
    }>`SELECT pg_try_advisory_xact_lock(${TURN_CLASS}, hashtext(${this.schema})) AS mine`;
    await this.tables
      .transaction()
      .execute(async (tables) => (await turn.execute(tables)).rows[0]!.mine && (done = work()))
      .catch((error: Error) => done ?? Promise.reject(error));
  }

  /** How far into the store the relay has published. A rebuild keeps this. */
  async relayed(): Promise<string> {
    return (
      (await sql<{ position: string }>`SELECT position FROM ${this.#relay}`.execute(this.tables)).rows[0]?.position ??
      ''
    );
  }

  async noteRelayed(position: string): Promise<void> {
    await sql`UPDATE ${this.#relay} SET position = ${position}`.execute(this.tables);
  }

  /**
   * Begins again if the tables or the relay are ahead of the store, as after it was restored from a backup. The store
   * will use those positions again, and what it puts there would be passed over. `isRestored` says that the caller knows of a restore.
   */
  async fallBackTo(store: EventStore, isRestored = false): Promise<void> {
    const places = [await this.position(STORE_SOURCE), await this.relayed()];
    const head = await store.head();
    if (!isRestored && places.every((place) => hasReached(head, place))) return;
    await this.reset();
    if (!hasReached(head, await this.relayed())) await this.noteRelayed(head);
  }

  /** Records the topic's number of partitions the first time, and from then on refuses any other. */
  async fixPartitions(count: number): Promise<void> {
    const fix = sql<{
      partitions: number;
    }>`UPDATE ${this.#relay} SET partitions = coalesce(partitions, ${count}) RETURNING *`;
    const { partitions } = (await this.tables.transaction().execute((tables) => fix.execute(tables))).rows[0]!;
    if (partitions === count) return;
    const remedy = `Stop every server, drop the tables relay and tables_version in ${this.schema}, and start them again.`;
    throw new StoreError(
      `The events topic has ${count} partitions, and the cluster began with ${partitions}. ${remedy}`,
      false,
    );
  }

  protected override async prepare(anew: boolean): Promise<void> {
    await this.tables.transaction().execute(async (tables) => {
      await this.enter(tables);
      // The schema is looked for first, so that a user who may not make schemas can use one that was made for it.
      const found = await sql`SELECT FROM pg_catalog.pg_namespace WHERE nspname = ${this.schema}`.execute(tables);
      if (found.rows.length === 0) await tables.schema.createSchema(this.schema).execute();
      await demandOwnTables(tables, this.schema);
      await ownTable(tables, 'relay')
        .ifNotExists()
        .addColumn('partitions', 'integer')
        .addColumn('position', 'text', (column) => column.notNull())
        .execute();
      await sql`INSERT INTO ${this.#relay} SELECT NULL, '' WHERE NOT EXISTS (SELECT FROM ${this.#relay})`.execute(
        tables,
      );
      await prepareTables(tables, anew, this.schema);
    });
  }

  /** Raw SQL does not get the schema by itself. */
  get #relay(): RawBuilder<unknown> {
    return sql.id(this.schema, 'relay');
  }

  protected override readonly enter = (tables: Transaction<Tables>): Promise<void> => this.#lock(tables, 'alone');

  async #lock(tables: Transaction<Tables>, how: 'shared' | 'alone'): Promise<void> {
    const lock = sql.raw(how === 'shared' ? 'pg_advisory_xact_lock_shared' : 'pg_advisory_xact_lock');
    await sql`SELECT ${lock}(${LOCK_CLASS}, hashtext(${this.schema}))`.execute(tables);
  }
}

/** Connects, and makes the tables if they are missing. */
export async function openSharedProjection(url: string): Promise<SharedProjection> {
  const { database, schema } = await connectPostgres(url);
  const projection = new SharedProjection(database, schema);
  await projection.ready().catch(async (error: Error) => {
    await database.destroy();
    throw error;
  });
  return projection;
}

/** The moves are sorted, so that two writers of the same partitions cannot deadlock. */
function movesOf(from: Offsets, to: Offsets): Move[] {
  return [...to]
    .sort(([a], [b]) => a - b)
    .map(([partition, offset]) => ({
      source: PARTITION_SOURCE + partition,
      from: from.get(partition) ?? '',
      to: offset,
    }));
}
