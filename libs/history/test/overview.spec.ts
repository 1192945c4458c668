import { openSqliteHistory, prune, type History, type RunFilter } from '#libs/history';
import { World, type Process } from '../../runtime/test/world.js';
import { altered, rowsOf } from './support.js';

const HOUR = 3_600_000;
const BROKEN = { name: 'broken', do: [{ id: 'check', fail: 'No stock for {{ run.id }}.' }] };
const WAITS = {
  name: 'waits',
  do: [{ repeat: 11, max_parallel_iterations: 11, do: [{ id: 'ask', approval: 'Go?' }] }],
};
const NAPS = { name: 'naps', do: [{ id: 'nap', wait: 60 }] };

let world: World;
let process: Process;
let history: History;
let since: number;
beforeEach(() => {
  world = new World();
  since = world.now = Math.ceil(world.now / HOUR) * HOUR;
  process = world.boot();
  history = openSqliteHistory(undefined, world.store);
});

const overview = () => history.overview('default', { since, until: world.now + 1 });
const idsOf = async (filter: RunFilter) => (await history.runs('default', filter)).items.map(({ id }) => id);
const time = (at: number) => new Date(at).toISOString();
async function start(id: string, flow: object) {
  await process.start(id, flow);
  await world.quiet();
  await history.feed.catchUp();
  world.now += 1;
}
async function expectRebuildToAgree() {
  const fresh = openSqliteHistory(undefined, altered(world.store, {}));
  await fresh.feed.catchUp();
  expect(await rowsOf(history.projection.database)).toEqual(await rowsOf(fresh.projection.database));
}

it('counts runs and their waits as they change, and takes pruned runs out', async () => {
  await start('old', BROKEN);
  world.now = since + HOUR;
  for (const [id, flow] of Object.entries({ new: BROKEN, asks: WAITS, naps: NAPS })) await start(id, flow);
  expect(await overview()).toMatchObject({
    periods: [
      { start: time(since), status: 'failed', count: 1 },
      ...['failed', 'running', 'waiting'].map((status) => ({ start: time(since + HOUR), status, count: 1 })),
    ],
    causes: [{ flow: 'broken', node: 'check', count: 2, message: 'No stock for new.' }],
    unfinished: [{ status: 'running' }, { status: 'waiting' }],
    open: [
      { flow: 'waits', node: 'ask', awaits: 'approval', count: 11, since: time(since + HOUR + 1) },
      { flow: 'naps', node: 'nap', awaits: 'timer', count: 1 },
    ],
  });
  expect([await idsOf({ open_node: 'ask' }), await idsOf({ open_node: 'ask', label: 'a=b' })]).toEqual([['asks'], []]);
  expect(await history.overview('other', { since, until: world.now })).toMatchObject({ periods: [], open: [] });
  await expectRebuildToAgree();

  await process.settle(process.runtime.cancel('asks'));
  await world.pass(60_000);
  await prune(history, world.store, { before: since + HOUR });
  expect(await overview()).toMatchObject({
    periods: ['cancelled', 'completed', 'failed'].map((status) => ({ status, count: 1 })),
    causes: [{ count: 1 }],
    unfinished: [],
    open: [],
  });
  await expectRebuildToAgree();
});

it('lists approvals in the order in which they were asked, across pages', async () => {
  await start('asks', WAITS);
  const first = await history.approvals('default', { limit: 9 });
  const second = await history.approvals('default', { cursor: first.next_cursor! });
  const keys = [...first.items, ...second.items].map(({ key }) => key);
  expect(keys).toEqual(['ask', ...[2, 3, 4, 5, 6, 7, 8, 9, 10, 11].map((visit) => `ask#${visit}`)]);
});

it('gives the whole chain of retries from any run in it', async () => {
  await start('a', BROKEN);
  await process.settle(process.runtime.retry('a', { id: 'b' }));
  await process.settle(process.runtime.retry('b', { id: 'c' }));
  for (const id of ['a', 'b', 'c'])
    expect((await history.chain('default', id)).map(({ id, retried_by }) => `${id}>${retried_by}`)).toEqual([
      'a>b',
      'b>c',
      'c>null',
    ]);
  expect(await history.chain('other', 'a')).toEqual([]);
});
