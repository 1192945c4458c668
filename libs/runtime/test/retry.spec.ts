import { set, start, step } from '../../engine/test/rig.js';
import { World, type Process } from './world.js';

let world: World;
let process: Process;
/** What `risky` fails on. */
let broken: unknown[];

beforeEach(() => {
  world = new World();
  broken = [];
  const risky = (params: any, { runId, key, attempt, idempotencyKey }: any) => {
    world.calls.push({ params, runId, key, attempt, idempotencyKey });
    if (broken.includes(params.v)) throw new Error('boom');
    return params.v;
  };
  process = world.boot({ handlers: { risky } });
});

const risky = (id: string, v: unknown = id, more = {}) => step(id, { v }, { handler: 'risky', ...more });
const line = (...nodes: { id: string }[]) => ({
  nodes: [start, ...nodes],
  edges: nodes.map(({ id }, index) => `${nodes[index - 1]?.id ?? 'start'} -> ${id}`),
});
const each = (more = {}) => ({
  nodes: [
    start,
    { id: 'f', type: 'foreach', items: [1, 2, 3, 4], collect: 'w', on_item_error: 'collect', ...more },
    risky('w', '{{ loop.item }}'),
  ],
  edges: ['start -> f', 'f.loop -> w', 'w -> f', 'f.completed_with_errors -> END'],
  outputs: { all: 'f.results' },
});

/** Gives the run, the values that were called for, and those whose idempotency key had been used before. */
async function retry(of: string, id: string, { bundle, from }: { bundle?: any; from?: string } = {}) {
  const before = world.calls.length;
  const old = new Set(world.calls.map(({ idempotencyKey }) => idempotencyKey));
  await process.settle(process.runtime.retry(of, { id, from, flow: () => bundle && { bundle } }));
  const calls = world.calls.slice(before);
  const values = (list: typeof calls) => list.map(({ params }) => params.v);
  return {
    ...(await process.show(id)),
    called: values(calls),
    sameKey: values(calls.filter((call) => old.has(call.idempotencyKey))),
  };
}

async function failing(on: unknown[], flow: object, subflows?: Record<string, object>) {
  broken = on;
  await process.settle(process.start('r1', flow, subflows));
  broken = [];
}

it('calls only what failed, under its old key', async () => {
  await failing([2, 4], each({ max_parallel_iterations: 3 }));
  const run = await retry('r1', 'r2');
  expect(run).toMatchObject({ retry_of: 'r1', outputs: { all: [1, 2, 3, 4] }, called: [2, 4], sameKey: [2, 4] });
  expect(run.steps!.filter(({ node }) => node === 'w').map(({ reused }) => reused)).toEqual([true, false, true, false]);
});

it('redoes everything from a key on, giving the successes new keys', async () => {
  await failing([4], each());
  expect(await retry('r1', 'r2', { from: 'w#2' })).toMatchObject({ called: [2, 3, 4], sameKey: [4] });
});

it('refuses a key that the run never had, a run that has not ended, and an id that is taken', async () => {
  await failing([], each());
  await process.settle(process.start('open', line({ id: 'ask', type: 'approval', prompt: '?' } as any)));
  await expect(process.runtime.retry('r1', { from: 'w#9' })).rejects.toMatchObject({ code: 'usage' });
  await expect(process.runtime.retry('r1', { from: 'w/x' })).rejects.toMatchObject({ code: 'usage' });
  await expect(process.runtime.retry('open')).rejects.toMatchObject({ code: 'conflict' });
  await expect(process.runtime.retry('r1', { id: 'open' })).rejects.toMatchObject({ code: 'conflict' });
  await expect(process.runtime.retry('nobody')).rejects.toMatchObject({ code: 'unknown_run' });
});

it('runs a step again when a fixed flow changes its parameters', async () => {
  await failing(['c'], line(risky('a'), risky('b'), risky('c')));
  const bundle = process.compile(line(risky('a'), risky('b', 'B'), risky('c', 'C')));
  expect(await retry('r1', 'r2', { bundle })).toMatchObject({ called: ['B', 'C'], sameKey: [] });
});

it('still knows a success that a retry in between never reached', async () => {
  await failing(['c'], line(risky('a'), risky('b'), risky('c')));
  broken = ['A'];
  await retry('r1', 'r2', { bundle: process.compile(line(risky('a', 'A'), risky('b'), risky('c'))) });
  broken = [];
  expect(await retry('r2', 'r3')).toMatchObject({ status: 'completed', called: ['A', 'c'], sameKey: ['A', 'c'] });
});

it('runs a compensated step again under a new key, and can compensate a reused one', async () => {
  const undoable = risky('a', 'a', { compensate: { handler: 'risky', params: { v: 'undo {{ a }}' } } });
  const flow = line(undoable, risky('b'));
  await failing([], flow);
  broken = ['b'];
  expect(await retry('r1', 'r2', { from: 'b' })).toMatchObject({ called: ['b', 'undo a'] });
  expect(world.calls.at(-1)!.idempotencyKey).toBe(`${world.calls[0]!.idempotencyKey}:undo`);
  broken = [];
  expect(await retry('r2', 'r3')).toMatchObject({ called: ['a', 'b'], sameKey: ['b'] });
});

it('retries a failed child, and reaches into one with from', async () => {
  const flow = line({ id: 'sub', type: 'subflow', flow: 'child' } as any, risky('after'));
  await failing(['c'], flow, { child: line(risky('a'), risky('b'), risky('c')) });
  expect(await retry('r1', 'r2')).toMatchObject({ called: ['c', 'after'], sameKey: ['c'] });
  expect(await retry('r2', 'r3')).toMatchObject({ called: [], by: { sub: { reused: true } } });
  expect(await retry('r3', 'r4', { from: 'sub/b' })).toMatchObject({ called: ['b', 'c', 'after'] });
  expect(await retry('r2', 'r5', { from: 'sub' })).toMatchObject({ called: ['a', 'b', 'c', 'after'] });
  await expect(process.runtime.retry('r2', { from: 'sub/nothing' })).rejects.toMatchObject({ code: 'usage' });
});

it('reuses a finished wait, a received event and a granted approval, unless the prompt changed', async () => {
  const flow = (prompt: string) => ({
    nodes: [
      start,
      { id: 'nap', type: 'wait', duration: 60 },
      { id: 'paid', type: 'wait_event', event: 'e', correlation: 'c' },
      { id: 'ask', type: 'approval', prompt },
      risky('a', '{{ paid.data }}'),
    ],
    edges: ['start -> nap', 'nap -> paid', 'paid.received -> ask', 'ask.approved -> a'],
  });
  broken = [5];
  await process.start('r1', flow('Go?'));
  await process.runtime.mailboxes.emit({ event: 'e', correlation: 'c', data: 5 });
  await world.pass(60_000);
  await process.settle(process.approve('r1', 'ask'));
  broken = [];
  expect(await retry('r1', 'r2')).toMatchObject({ status: 'completed', called: [5] });
  expect(await retry('r1', 'r3', { bundle: process.compile(flow('Really?')) })).toMatchObject({ status: 'waiting' });
});

it('goes on reusing after a crash', async () => {
  await failing([1, 3], each());
  process.lifespan = 1;
  void process.runtime.retry('r1', { id: 'r2' });
  await world.quiet();
  process = world.boot({ handlers: { risky: ({ v }: any) => -v } });
  expect((await process.settle(process.runtime.resume('r2'))).outputs).toEqual({ all: [-1, 2, -3, 4] });
});

it('takes no step for new because run.now has moved on', async () => {
  const stamp = set('stamp', { due: "run.now | date_add(days=30) | date_format('%F %T')" });
  const nap = { id: 'nap', type: 'wait', duration: 5 };
  const sent = (id: string, at: string) => step(id, { v: id, at }, { handler: 'risky' });
  const steps = [
    sent('a', '{{ run.vars.due }}'),
    sent('b', "{{ run.now | date_format('%s') }}"),
    sent('c', '{{ run.now }}'),
  ];
  broken = ['c'];
  const first = await process.start('r1', line(stamp, nap, ...steps));
  await world.pass(6000);
  await process.settle(first);
  broken = [];
  await world.pass(60_000);
  expect(await retry('r1', 'r2')).toMatchObject({ status: 'completed', called: ['c'], sameKey: ['c'] });
});
