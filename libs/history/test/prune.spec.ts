import type { EventStore } from '#libs/event-store';
import { openSqliteHistory, prune, type History } from '#libs/history';
import { organisationStore, Runtime } from '#libs/runtime';
import { start, step } from '../../engine/test/rig.js';
import { World, type Process } from '../../runtime/test/world.js';

const one = (name: string, node: object) => ({ name, nodes: [start, { id: 'n', ...node }], edges: ['start -> n'] });
const good = one('good', step('n'));
const bad = one('bad', step('n', { throws: true }));
const parent = one('parent', { type: 'subflow', flow: 'bad' });

let world: World;
let process: Process;
let history: History;
beforeEach(() => {
  world = new World();
  process = world.boot();
  history = openSqliteHistory(undefined, world.store);
});

async function run(id: string, flow: object, inputs?: object) {
  world.now += 1000;
  await process.settle(process.start(id, flow, { bad }, inputs));
  await world.quiet();
}
const pruneAll = (options = {}, store = world.store) => prune(history, store, { before: world.now + 1, ...options });
const listed = async () => (await history.runs('default', { children: true })).items.map(({ id }) => id).sort();
async function streams() {
  const names = new Set<string>();
  for await (const { stream } of world.store.readAll()) if (!stream.startsWith('plan-')) names.add(stream);
  return [...names].sort();
}

it('deletes ended families, and keeps what is recent, unfinished or the latest completed', async () => {
  await run('g1', good, { big: 'x'.repeat(500_000) });
  await run('g2', good);
  await run('p', parent);
  await run('asks', one('asks', { type: 'approval', prompt: '?' }));
  await run('recent', bad);
  const before = world.now;
  const all = await streams();
  expect(await pruneAll({ before, dryRun: true })).toEqual({ runs: 2, children: 1, kept: 1, values: 0 });
  expect(await streams()).toEqual(all);
  expect(await pruneAll({ before, flow: 'parent' })).toMatchObject({ runs: 1, children: 1 });
  expect((await pruneAll({ before })).values).toBeGreaterThan(0);
  expect([await listed(), await streams()]).toEqual([
    ['asks', 'g2', 'recent'],
    ['run-asks', 'run-g2', 'run-recent'],
  ]);
  expect(await history.pastRuns('default').latest({ flow: 'good' })).toEqual({ id: 'g2', outputs: {} });
});

it('deletes snapshots and inboxes', async () => {
  const nodes = [start, { id: 'f', type: 'foreach', items_expr: 'range(5000) | list' }, step('w')];
  const edges = ['start -> f', 'f.loop -> w', 'w -> f', 'f.done -> n'];
  await run('long', {
    nodes: [...nodes, { id: 'n', type: 'approval', prompt: '?' }],
    edges,
    max_total_node_executions: 9000,
  });
  await process.settle(process.runtime.cancel('long'));
  expect(await streams()).toEqual(expect.arrayContaining(['inbox-long', 'snapshots-long']));
  await pruneAll();
  expect(await streams()).toEqual([]);
});

it('keeps the whole chain behind a retry that stays', async () => {
  await run('r0', parent);
  for (const n of [1, 2]) {
    world.now += 1000;
    await process.settle(process.runtime.retry(`r${n - 1}`, { id: `r${n}` }));
  }
  expect(await pruneAll({ before: world.now })).toMatchObject({ runs: 0, kept: 2 });
  expect(await pruneAll()).toMatchObject({ runs: 3, children: 3 });
});

it.each(['default', 'acme'])('never lets a key of %s start a second run', async (organisation) => {
  const { presence, handlers } = process;
  const store = organisationStore(world.store, organisation);
  const runtime = new Runtime({ store, presence, handlers, clock: world.clock });
  const once = () => runtime.startOnce('order-1', () => process.compile(bad));
  const { id } = await runtime.watchRun(await once(), { until: 'end', read: ({ start }) => start });
  expect((await pruneAll()).runs).toBe(1);
  await expect(once()).rejects.toMatchObject({ code: 'pruned' });
  expect(world.calls).toHaveLength(1);
  const other = await runtime.start(() => process.compile(bad), { id: 'other' });
  await runtime.watchRun(other, { until: 'end', read: () => {} });
  await expect(runtime.retry('other', { id })).rejects.toMatchObject({ code: 'pruned' });
});

describe.each([0, 1, 2, 3, 4, 5])('after a crash at deletion %d', (survived) => {
  beforeEach(async () => {
    await run('p', parent);
    let deletions = 0;
    const dying: EventStore = Object.create(world.store, {
      delete: {
        async value(names: string[]) {
          await world.store.delete(names);
          if (deletions++ === survived) throw new Error('crash');
        },
      },
      read: { value: world.store.read.bind(world.store) },
    });
    await expect(pruneAll({}, dying)).rejects.toThrow('crash');
  });

  it.each([false, true])('finishes the next time (rebuilt in between: %s)', async (rebuilt) => {
    if (rebuilt) await history.projection.reset();
    await pruneAll();
    expect([await listed(), await streams()]).toEqual([[], []]);
  });

  if (survived === 5) {
    it('leaves alone a new run that has taken the id', async () => {
      const before = world.now + 1;
      await run('p', bad);
      await pruneAll({ before });
      expect([await listed(), await streams()]).toEqual([['p'], ['run-p']]);
    });
  }
});
