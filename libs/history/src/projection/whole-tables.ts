import { Kysely, type CompiledQuery, type DatabaseConnection, type Driver, type QueryResult } from 'kysely';
import type { Tables } from './tables.js';

export interface Refill {
  /** Another value after each time that the tables are emptied, by any process. */
  generation(): Promise<string>;
  catchUp(): Promise<void>;
}

/**
 * The tables as their readers see them. Another process may empty them between a reader's catching up and its query, so
 * a statement counts only if they were filled before it and not emptied since. Otherwise it is sent again once they are
 * full, and so one that writes must be safe to repeat.
 */
export class WholeTables extends Kysely<Tables> {
  readonly #tables: Kysely<Tables>;

  constructor(tables: Kysely<Tables>, refill: Refill) {
    const executor = tables.getExecutor();
    super({
      dialect: {
        createAdapter: () => executor.adapter,
        createIntrospector: () => tables.introspection,
        createQueryCompiler: () => ({
          compileQuery: (node, id) => executor.compileQuery(executor.transformQuery(node, id), id),
        }),
        createDriver: () => driverOf(tables, refill),
      },
    });
    this.#tables = tables;
  }

  override destroy(): Promise<void> {
    return this.#tables.destroy();
  }
}

function driverOf(tables: Kysely<Tables>, refill: Refill): Driver {
  /** The latest generation that has been caught up with. */
  let filled: string | undefined;

  async function executeQuery<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    for (let expected = filled; ;) {
      const result = expected === undefined ? undefined : await tables.executeQuery<Row>(query);
      const generation = await refill.generation();
      if (result && generation === expected) return result;
      await refill.catchUp();
      filled = expected = generation;
    }
  }
  function refuse(): never {
    throw new Error('The read models are read one whole statement at a time.');
  }
  const connection: DatabaseConnection = { executeQuery, streamQuery: refuse };
  const nothing = (): Promise<void> => Promise.resolve();
  return {
    init: nothing,
    acquireConnection: () => Promise.resolve(connection),
    releaseConnection: nothing,
    beginTransaction: refuse,
    commitTransaction: refuse,
    rollbackTransaction: refuse,
    destroy: nothing,
  };
}
