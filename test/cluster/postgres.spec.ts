import { randomUUID } from 'node:crypto';
import { openMemoryStore, openStore } from '#libs/event-store';
import { Changes, historyOn, openSharedProjection, RelayedFeed, type SharedProjection } from '#libs/history';
import { step } from '../../libs/engine/test/rig.js';
import { appendOf, range } from '../../libs/event-store/test/contract.js';
import { readsWholeTables } from '../../libs/history/test/rebuilding.js';
import { flowOf } from '../../libs/history/test/support.js';
import { projectsTheSameRows } from '../../libs/kafka/test/same-rows.js';
import { World } from '../../libs/runtime/test/world.js';
import { COMMAND } from './services/eddy.js';
import { query, run, startPgBouncer, startPostgres, type PgBouncer, type Postgres } from './services/index.js';

const NAMES = [
  'approvals',
  'execution_counts',
  'failures',
  'open_counts',
  'open_executions',
  'positions',
  'relay',
  'run_counts',
  'run_labels',
  'runs',
  'skips',
  'tables_version',
  'untold_waiters',
];

let postgres: Postgres;
const poolers = {} as Record<'session' | 'transaction' | 'statement', PgBouncer>;
beforeAll(async () => {
  postgres = await startPostgres();
  for (const pool_mode of ['session', 'transaction', 'statement'] as const)
    poolers[pool_mode] = await startPgBouncer(postgres, { pool_mode, default_pool_size: 40, server_round_robin: 1 });
});
afterAll(() => Promise.all([...Object.values(poolers), postgres].map((service) => service?.dispose())));

const inNewNamespace = (url: string) => `${url}?namespace=n${randomUUID().slice(0, 8)}`;
const withOptions = (url: string, options: string) => `${url}?options=${encodeURIComponent(options)}`;
const eddy = (url: string, ...args: string[]) =>
  run(process.execPath, [COMMAND, ...args, '--store', url, '--history', url]);
const makeMine = (url: string, table: string) => query(url, `CREATE TABLE ${table} AS SELECT 'keep me' AS mine`);
const isMine = async (url: string, table: string) =>
  expect(await query(url, `TABLE ${table}`)).toEqual([{ mine: 'keep me' }]);

async function storeRuns(url: string) {
  const world = new World(await openStore(url));
  const process = world.boot();
  for (const id of ['r1', 'r2']) await process.settle(process.start(id, flowOf('f', step('n'))));
  await process.runtime.close();
  await world.store.close();
}

describe.each<[string, (url: string) => string]>([
  [
    'with options in the URL',
    (url) => withOptions(url, '-c search_path=public -c default_transaction_isolation=serializable'),
  ],
  ['behind a session pooler', (url) => poolers.session.pooled(url)],
  ['behind a transaction pooler', (url) => poolers.transaction.pooled(url)],
])('%s', (_, through) => {
  let url: string;
  beforeEach(async () => {
    url = await postgres.createDatabase();
    await query(url, `ALTER DATABASE ${url.split('/').at(-1)} SET default_transaction_isolation = 'repeatable read'`);
  });

  it("rebuilds and prunes in Eddy's own schemas, and leaves the user's tables", async () => {
    const tables = [...NAMES, 'appends', 'large_values', 'store_format'];
    for (const table of tables) await makeMine(url, table);
    await storeRuns(through(url));
    await eddy(through(url), 'rebuild');
    await eddy(through(url), 'prune', '--older-than', '0s');
    expect(await query(url, 'SELECT status FROM eddy_history.runs')).toContainEqual({ status: 'completed' });
    for (const table of tables) await isMine(url, `public.${table}`);
    expect(await query(url, "SELECT FROM pg_tables WHERE schemaname = 'public'")).toHaveLength(tables.length);
  });

  it('lets exactly one of several writers have each revision, and tells a watcher', async () => {
    const stores = await Promise.all(range(4).map(() => openStore(through(url))));
    const heard = new Promise((resolve) => stores[0]!.watch(resolve));
    for (const revision of range(30)) {
      const ends = await Promise.allSettled(
        stores.slice(1).map((store, n) => store.append(appendOf('a', revision, n))),
      );
      const conflicts = ends.flatMap((end) => (end.status === 'rejected' ? [end.reason.actual] : []));
      expect(conflicts).toEqual([revision + 1, revision + 1]);
    }
    expect(await heard).toBe('a');
    await Promise.all(stores.map((store) => store.close()));
  });

  it('lets exactly one of several projectors make each move', async () => {
    const projections = await Promise.all(range(3).map(() => openSharedProjection(through(url))));
    await Promise.all(projections.map((projection) => projection.fixPartitions(4)));
    for (const from of range(10)) {
      const save = (projection: SharedProjection) =>
        projection.save('store', `${from || ''}`, `${from + 1}`, new Changes());
      expect((await Promise.all(projections.map(save))).sort()).toEqual([false, false, true]);
    }
    await Promise.all(projections.map(({ database }) => database.destroy()));
  });
});

it("applies the user's options to the store and the read models", async () => {
  const url = withOptions(await postgres.createDatabase(), '-c default_transaction_read_only=on');
  for (const open of [openStore, openSharedProjection])
    await expect(open(url)).rejects.toThrow('read-only transaction');
});

it('refuses a pooler that allows no transactions', async () => {
  const url = poolers.statement.pooled(await postgres.createDatabase());
  for (const open of [openStore, openSharedProjection]) await expect(open(url)).rejects.toThrow('statement pooling');
});

describe("in a schema that is the user's too", () => {
  let url: string;
  beforeEach(async () => {
    url = await postgres.createDatabase();
    await query(url, 'CREATE SCHEMA eddy_history; CREATE SCHEMA eddy');
  });

  it.each(NAMES)('refuses to take the name of their table %s', async (name) => {
    await makeMine(url, `eddy_history.${name}`);
    await expect(openSharedProjection(url)).rejects.toThrow(`Eddy did not make eddy_history.${name},`);
    await isMine(url, `eddy_history.${name}`);
  });

  it.each(['appends', 'large_values', 'store_format'])('opens no store over their table %s', async (name) => {
    await makeMine(url, `eddy.${name}`);
    await expect(openStore(url)).rejects.toMatchObject({ transient: false });
    await isMine(url, `eddy.${name}`);
  });

  it("does not take a table for Eddy's by its columns alone", async () => {
    await query(url, 'CREATE TABLE eddy_history.positions (source text, position text)');
    await expect(openSharedProjection(url)).rejects.toThrow('Eddy did not make eddy_history.positions,');
  });

  it("rebuilds beside their other tables, and not over one that has replaced Eddy's", async () => {
    await makeMine(url, 'eddy_history.orders');
    await eddy(url, 'rebuild');
    await query(url, 'DROP TABLE eddy_history.skips');
    await makeMine(url, 'eddy_history.skips');
    await expect(eddy(url, 'rebuild')).rejects.toThrow('Eddy did not make eddy_history.skips,');
    for (const table of ['orders', 'skips']) await isMine(url, `eddy_history.${table}`);
  });

  it("replaces the tables of layout 1, and keeps the relay's place", async () => {
    await query(
      url,
      `SET search_path = eddy_history;
      CREATE TABLE relay AS SELECT 4 AS partitions, '2' AS position;
      CREATE TABLE tables_version (version integer PRIMARY KEY);
      INSERT INTO tables_version VALUES (1);
      CREATE TABLE runs (organisation text, id text, flow text, version integer, status text, outcome text,
        error_code text, parent_id text, retry_of text, started_at float, ended_at float, completed_position text,
        completed_revision integer, revision integer, owner text, due float, due_by_itself float, inbox_length integer,
        inbox_read integer);
      CREATE TABLE approvals (organisation text, run_id text, key text, prompt text, since float);
      CREATE TABLE skips (organisation text, run_id text, flow text, key text, at float, scheduled_at float);
      CREATE TABLE stirs (stream text, stirred integer, told integer);
      CREATE TABLE positions (source text, position text)`,
    );
    await storeRuns(url);
    await eddy(url, 'rebuild');
    expect(await query(url, 'SELECT id FROM eddy_history.runs ORDER BY id')).toEqual([{ id: 'r1' }, { id: 'r2' }]);
    expect(await query(url, 'TABLE eddy_history.relay')).toEqual([{ partitions: 4, position: '2' }]);
    expect(await query(url, "SELECT to_regclass('eddy_history.stirs') AS found")).toEqual([{ found: null }]);
  });
});

describe.each(['the store', 'a relay that has stopped'])('read models that are fed by %s', (source) =>
  readsWholeTables(async () => {
    const url = inNewNamespace(poolers.transaction.pooled(postgres.url));
    const store = openMemoryStore();
    async function open() {
      const projection = await openSharedProjection(url);
      return historyOn(projection, store, source === 'the store' ? undefined : new RelayedFeed(store, projection));
    }
    return { store, open };
  }),
);

describe('a shared projection', () => {
  let projection: SharedProjection;
  beforeAll(async () => void (projection = await openSharedProjection(inNewNamespace(postgres.url))));
  afterAll(() => projection.database.destroy());

  projectsTheSameRows(() => projection, 15);

  it("does not take the relay's word for tables that were emptied after it looked", async () => {
    const fill = () => projection.reset().then(() => projection.save('store', '', '5', new Changes()));
    await fill();
    const { generation } = await projection.progress();
    await fill();
    expect(await projection.extendReach('5', '9', generation)).toBe(false);
    expect(await projection.extendReach('5', '9', (await projection.progress()).generation)).toBe(true);
  });
});
