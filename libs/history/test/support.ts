import type { Kysely } from 'kysely';
import type { Tables } from '#libs/history';
import { start } from '../../engine/test/rig.js';
import { LAYOUT } from '../src/projection/tables.js';

export const flowOf = (name: string, node: object, more = {}) => ({
  name,
  nodes: [start, { id: 'n', ...node }],
  edges: ['start -> n'],
  ...more,
});

/** Every column of every table but `positions`, which differs with the way that the events came. */
export async function rowsOf(database: Kysely<Tables>) {
  const tables: Record<string, object[]> = {};
  for (const [table, [key]] of Object.entries(LAYOUT)) {
    if (table === 'positions') continue;
    const rows: any[] = await database
      .selectFrom(table as keyof Tables)
      .selectAll()
      .execute();
    const keyOf = (row: any) => JSON.stringify(key.map((column) => row[column]));
    tables[table] = rows.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  }
  return tables;
}

/** The store, with some of its methods replaced. */
export const altered = <Store extends object>(store: Store, methods: Partial<Store>): Store =>
  new Proxy(store, { get: (_, name) => (methods as any)[name] ?? (store as any)[name]?.bind(store) });
