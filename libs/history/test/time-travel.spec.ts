import { compileExpression } from '#libs/expression';
import { Moments, search, Steps, type StepFilter, type Target } from '#libs/history';
import { SNAPSHOT_EVENTS } from '#libs/runtime';
import { set, start, step } from '../../engine/test/rig.js';
import { World, type Process } from '../../runtime/test/world.js';

const ITEMS = 4000;
const flow = {
  max_total_node_executions: 100_000,
  state: { sum: { reducer: 'add' } },
  nodes: [
    start,
    { id: 'outer', type: 'foreach', items: ['x', 'y'], collect: 'inner.iterations' },
    {
      id: 'inner',
      type: 'foreach',
      items_expr: `range(${ITEMS / 2}) | list`,
      max_parallel_iterations: 7,
      on_item_error: 'collect',
      collect: 'w.v',
    },
    step(
      'w',
      { v: '{{ loop.item }}', throws: '{{ loop.item % 900 == 899 }}' },
      { retry: { attempts: 2, delay_seconds: 0 } },
    ),
    set('add', { sum: 'w.v' }),
    { id: 'ask', type: 'approval', prompt: '?' },
  ],
  edges: [
    'start -> outer',
    'outer.loop -> inner',
    'inner.loop -> w',
    'w -> add',
    'add -> inner',
    'inner.done -> outer',
    'inner.completed_with_errors -> outer',
    'outer.done -> ask',
  ],
};

let process: Process;
let steps: Steps;
let moments: Moments;

const find = (target: Target, from: number, backwards?: boolean) =>
  search(process.runtime.reader, 'r', target, from, backwards);
/** From a fold of the whole stream, with no snapshot. */
let whole: Awaited<ReturnType<Process['show']>>;
const plain = (value: unknown) => JSON.parse(JSON.stringify(value));

beforeAll(async () => {
  const world = new World();
  process = world.boot();
  await process.start('r', flow);
  while (await world.pass());
  whole = await process.show('r');
  steps = new Steps(process.runtime.reader, 'r');
  moments = new Moments(process.runtime.reader, 'r');
});

async function all(filter: StepFilter) {
  const items = [];
  for (let cursor: string | undefined | null; cursor !== null;) {
    const page = await steps.list({ ...filter, cursor });
    expect(page.items.length).toBeLessThanOrEqual(filter.limit ?? 100);
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return plain(items);
}

it('has snapshots, from which a run is the same as from its first event', async () => {
  const { reader } = process.runtime;
  const { revisions } = await reader.snapshots('r');
  expect([whole.status, revisions.length]).toEqual(['waiting', Math.floor(whole.revision / SNAPSHOT_EVENTS)]);
  for (const to of [revisions[0]!, revisions[1]! + 1, whole.revision]) {
    const { steps: _, ...unaided } = await reader.show('r', { to, steps: true });
    expect(await reader.show('r', { to })).toEqual(unaided);
  }
});

it.each<StepFilter>([
  { limit: 1000 },
  { node: 'inner', limit: 1 },
  { status: 'failed', limit: 3 },
  { status: 'waiting' },
  { within: 'outer', limit: 1 },
  { within: 'inner#2', index: 1500 },
  { within: 'inner', status: 'succeeded', node: 'add', limit: 700 },
])('pages the steps of %j as the whole fold has them', async (filter) => {
  const { node, status, within, index } = filter;
  const wanted = whole.steps!.filter(
    (it) =>
      (node ?? it.node) === it.node &&
      (status ?? it.status) === it.status &&
      (within ?? it.within) === it.within &&
      (index === undefined || it.iteration_path.at(-1) === index),
  );
  expect(wanted.length).toBeGreaterThan(0);
  expect(JSON.stringify(await all(filter))).toBe(JSON.stringify(wanted));
});

it('gives one step with its parameters and attempts', async () => {
  expect(plain(await steps.detail('w#2900'))).toMatchObject({
    ...plain(whole.by['w#2900']),
    params: { v: 899, throws: true },
    attempt_log: [
      { attempt: 1, error: { message: 'boom' }, retry_in_ms: 0 },
      { attempt: 2, retry_in_ms: null },
    ],
  });
  await expect(steps.detail('w#9999')).rejects.toMatchObject({ code: 'unknown_step' });
});

it('lists an activation’s iterations by status', async () => {
  const { items } = await steps.iterations('inner#2', { status: 'failed' });
  expect(items).toMatchObject([{ index: 899, item: 899, error: { node: 'w' } }, { index: 1799 }]);
  const { next_cursor } = await steps.iterations('inner', { limit: 1500 });
  expect((await steps.iterations('inner', { cursor: next_cursor!, limit: 1 })).items).toMatchObject([
    { index: 1500, status: 'returned', value: 1500 },
  ]);
});

it('evaluates an expression at any execution, as it ended or as it started', async () => {
  const expression = compileExpression('[loops.outer.item, loop.index, w is defined]');
  expect([await steps.evaluate('w#3500', expression), await steps.evaluate('w#3500', expression, true)]).toEqual([
    ['y', 1499, true],
    ['y', 1499, false],
  ]);
});

it('shows a moment from the iteration that it is about', async () => {
  const revision = await find({ within: 'inner#2', index: 1000 }, 0);
  expect(await moments.at(revision)).toMatchObject({
    event: { type: 'iteration_ended', index: 1000 },
    run: { revision, status: 'running' },
    focus: [
      { key: 'outer', index: 1, item: 'y' },
      { key: 'inner#2', index: 1000 },
    ],
    nodes: { w: { key: 'w#3001', status: 'succeeded' }, inner: { key: 'inner#2', status: 'running' } },
    loops: [
      { key: 'outer', done: 1, total: 2 },
      { key: 'inner#2', failed: 1 },
    ],
  });
});

it('shows the first moment, the last, and one that is a snapshot', async () => {
  const [taken] = (await process.runtime.reader.snapshots('r')).revisions;
  const at = await Promise.all([1, taken, undefined].map((revision) => moments.at(revision)));
  expect(at.map(({ run }) => run.revision)).toEqual([1, taken, whole.revision]);
  expect([at[0]!.event.type, at[2]!.event.type]).toEqual(['run_started', 'run_waiting']);
});

it('finds the next and the last failure, a node’s next execution, and where an expression turns true', async () => {
  const { by } = whole;
  expect(await find({ failure: true }, by['w#900']!.ended_revision!)).toBe(by['w#1800']!.ended_revision);
  expect(await find({ failure: true }, by['w#2900']!.ended_revision!, true)).toBe(by['w#1800']!.ended_revision);
  expect(await find({ node: 'inner' }, by.inner!.started_revision)).toBe(by['inner#2']!.started_revision);
  expect(await find({ expression: compileExpression('w.v == 1234') }, 0)).toBe(by['w#1235']!.ended_revision);
  expect(await find({ node: 'start' }, 5)).toBeUndefined();
});

it('says which variables an event changed, and how far a closed loop got', async () => {
  const { by } = whole;
  const [first, second] = [by.inner!.ended_revision!, by['inner#2']!.ended_revision!];
  const sum = (1999 * 2000) / 2 - 899 - 1799;
  expect((await moments.at(by['add#5']!.ended_revision!)).changes).toEqual([{ name: 'sum', before: 0 }]);
  expect(await moments.at(second - 1)).toMatchObject({
    vars: { sum: 2 * sum },
    changes: [{ name: 'sum', before: sum }],
  });
  expect(await moments.at(first)).toMatchObject({
    changes: [],
    nodes: { inner: { progress: { started: 2000, failed: 2, total: 2000 } } },
  });
});

it('lists the steps that started after a revision', async () => {
  const { items } = await steps.list({ after: whole.by['w#3000']!.started_revision - 1, limit: 1 });
  expect(items.map(({ key }) => key)).toEqual(['w#3000']);
});

it('shows a run that stands still from the iteration that holds it', async () => {
  const waits = {
    nodes: [start, { id: 'each', type: 'foreach', items: ['x'] }, { id: 'ask', type: 'approval', prompt: '?' }],
    edges: ['start -> each', 'each.loop -> ask', 'ask.approved -> each'],
  };
  const world = new World();
  const other = world.boot();
  await other.start('held', waits);
  while (await world.pass());
  expect((await new Moments(other.runtime.reader, 'held').at()).focus).toMatchObject([{ key: 'each', item: 'x' }]);
});

it('counts the wait for a slot as time queued, but not the pause before a retry', async () => {
  const world = new World();
  const slow = async ({ fails }: any, { attempt }: any) => {
    await new Promise<void>((done) => world.clock.setAlarm(world.now + 100, true, done));
    if (fails && attempt === 1) throw new Error('boom');
  };
  const other = world.boot({ handlers: { slow } });
  const first = { id: 'a', step: 'slow', params: { fails: true }, retry: { attempts: 2, delay_seconds: 0.03 } };
  await other.start('r', { max_parallelism: 1, do: [{ fork: [[first], [{ id: 'b', step: 'slow' }]] }] });
  while (await world.pass());
  const [a, b] = await Promise.all(['a', 'b'].map((key) => new Steps(other.runtime.reader, 'r').detail(key)));
  const waited = 100 - a!.attempt_log[0]!.retry_in_ms!;
  expect([a!.work_started_at, a!.queued_ms, a!.attempt_log]).toMatchObject([
    undefined,
    waited,
    [
      { queued_ms: 0, worked_ms: 100 },
      { queued_ms: waited, worked_ms: 100 },
    ],
  ]);
  expect(b).toMatchObject({ queued_ms: 100, attempt_log: [{ queued_ms: 100, worked_ms: 100 }] });
  expect(Date.parse(b!.work_started_at!) - Date.parse(b!.started_at)).toBe(100);
});
