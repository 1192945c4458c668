import { openSqliteHistory, prune, type History, type StatsFilter } from '#libs/history';
import { World, type Process } from '../../runtime/test/world.js';
import { altered, rowsOf } from './support.js';

const HOUR = 3_600_000;
const handlers = {
  ship: {
    run: ({ error }: any) => {
      if (error) throw new Error(error);
    },
  },
};
const ORDER = {
  name: 'order',
  do: [
    { id: 'pack', wait: '{{ inputs.seconds | default(0) }}' },
    { id: 'book', step: 'work', compensate: { handler: 'work' }, if: 'true' },
    { id: 'ship', step: 'ship', params: { error: '{{ inputs.error | default(none) }}' } },
  ],
};

let world: World;
let process: Process;
let history: History;
let since: number;
beforeEach(() => {
  world = new World();
  since = world.now = Math.ceil(world.now / HOUR) * HOUR;
  process = world.boot({ handlers });
  history = openSqliteHistory(undefined, world.store);
});

const stats = (filter: StatsFilter = {}) => history.stats('default', { since, until: world.now + 1, ...filter });
const nodesOf = async (filter?: StatsFilter) => (await stats(filter)).nodes;
async function run(id: string, inputs: { seconds?: number; error?: string }, flow: object = ORDER) {
  await process.start(id, flow, {}, inputs);
  await world.pass((inputs.seconds ?? 0) * 1000);
  await world.quiet();
}
async function rebuiltRows() {
  const fresh = openSqliteHistory(undefined, altered(world.store, {}));
  await fresh.feed.catchUp();
  return rowsOf(fresh.projection.database);
}

it('says which node is slow and which is failing, and since when', async () => {
  for (const seconds of [1, 1, 1]) await run(`fast${world.now}`, { seconds });
  world.now = since + HOUR;
  await run('a', { seconds: 60, error: 'Order 17 answered 503' });
  await run('b', { seconds: 60, error: 'Order ab-29 answered 503' });
  await run('c', { seconds: 600, error: 'Order 31 answered 404' });

  const [ship, pack, ...rest] = await nodesOf();
  expect(rest.map(({ node, count }) => [node, count])).toEqual([
    ['book', 6],
    ['book:undo', 3],
  ]);
  expect(ship).toMatchObject({ flow: 'order', version: null, node: 'ship', outcomes: { success: 3, failure: 3 } });
  expect(ship!.periods.map(({ failed }) => failed)).toEqual([0, 3]);
  expect(ship!.causes).toMatchObject([
    {
      code: 'step_error',
      message: expect.stringContaining('ab-29'),
      count: 2,
      first_at: new Date(since + HOUR + 60_000).toISOString(),
      latest: [{ run_id: 'b', key: 'ship' }, { run_id: 'a' }],
    },
    { count: 1, latest: [{ run_id: 'c' }] },
  ]);
  expect(pack).toMatchObject({ mean_ms: 120_500, p50_ms: 1000, p95_ms: 600_000, causes: [] });
  expect(pack!.periods.map(({ p50_ms }) => p50_ms)).toEqual([1000, 60_000]);

  expect(await nodesOf({ until: since + HOUR, node: 'ship' })).toMatchObject([{ count: 3, causes: [] }]);
  expect(await stats({ limit: 1 })).toMatchObject({ nodes: [{ node: 'ship' }], truncated: true });
  expect(await stats({ limit: 4 })).toMatchObject({ truncated: false });
  for (const filter of [{ flow: 'other' }, { version: 2 ** 40 }]) expect(await nodesOf(filter)).toEqual([]);
  expect((await history.stats('other', { since, until: world.now })).nodes).toEqual([]);
  for (const filter of [{ until: since }, { since: since - 800 * HOUR, interval: 'hour' as const }])
    await expect(stats(filter)).rejects.toMatchObject({ code: 'usage' });
});

it('times executions that are open when it catches up, and counts every iteration', async () => {
  const each = {
    id: 'each',
    for_each: [1, 2, 3],
    max_parallel_iterations: 3,
    do: [{ id: 'nap', wait: '{{ loop.item }}' }],
  };
  await process.start('r', { name: 'naps', do: [each] });
  for (let turn = 0; turn < 8; turn++) await world.pass(500).then(history.feed.catchUp);
  expect(await nodesOf()).toMatchObject([
    { node: 'nap', count: 3, p50_ms: 2000, max_ms: 3000 },
    { node: 'each', count: 1, max_ms: 3000 },
  ]);
  const rows = await rowsOf(history.projection.database);
  expect(rows).toEqual({ ...(await rebuiltRows()), open_executions: [] });
});

it('does not count what a retry reuses, and takes pruned runs out', async () => {
  const flow = { name: 'order', do: [{ id: 'book', step: 'work' }, ORDER.do[2]] };
  await run('old', { error: 'No room for Ada' }, flow);
  await process.settle(process.runtime.retry('old', { id: 'again' }));
  expect(await nodesOf()).toMatchObject([
    { node: 'ship', count: 2 },
    { node: 'book', count: 1 },
  ]);
  world.now += 1000;
  await run('new', { error: 'No room for Bo' }, flow);

  await prune(history, world.store, { before: world.now });
  expect(await nodesOf()).toMatchObject([{ count: 1, causes: [{ latest: [{ run_id: 'new' }] }] }, { count: 1 }]);
  const rows = await rowsOf(history.projection.database);
  expect(JSON.stringify(rows)).not.toContain('Ada');
  expect(rows).toEqual(await rebuiltRows());
});
