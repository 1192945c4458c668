import { set, start, step } from '../../engine/test/rig.js';
import { World, type Process } from './world.js';

let world: World;
let process: Process;
/** What `risky` fails on. */
let broken: unknown[];

function failIfBroken(params: any, { runId, key, attempt, idempotencyKey }: any) {
  world.calls.push({ params, runId, key, attempt, idempotencyKey });
  if (broken.includes(params.v)) throw new Error('boom');
  return params.v;
}

beforeEach(() => {
  world = new World();
  broken = [];
  process = world.boot({ handlers: { risky: failIfBroken } });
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

describe('after a compensation that ended unsure', () => {
  let lost: boolean;
  const refund = (params: any, ctx: any) => {
    world.calls.push({ params, runId: ctx.runId, key: ctx.key, attempt: 1, idempotencyKey: ctx.idempotencyKey });
    return lost ? ctx.fail('No answer.', null, { unsure: true }) : null;
  };
  const charge = risky('charge', 'charge', { compensate: { handler: 'refund', params: { v: 'refund' } } });
  const sub = { id: 'sub', type: 'subflow', flow: 'child' };
  beforeEach(() => {
    lost = true;
    process = world.boot({ handlers: { risky: failIfBroken, refund } });
  });

  it.each([
    ['charge', line(charge, risky('ship')), undefined],
    ['sub/charge', line(sub, risky('ship')), { child: line(charge) }],
  ])('finishes it before %s is called as new', async (key, flow, subflows) => {
    await failing(['ship'], flow, subflows);
    const stuck = { status: 'failed', called: ['refund'], sameKey: ['refund'], uncompensated: [key] };
    expect(await retry('r1', 'r2')).toMatchObject(stuck);
    lost = false;
    const called = ['refund', 'charge', 'ship'];
    expect(await retry('r2', 'r3')).toMatchObject({ called, sameKey: ['refund', 'ship'], uncompensated: [] });
    expect(await retry('r3', 'r4')).toMatchObject({ called: [] });
  });

  it('asks again for what came before, and leaves the compensation out when told to start from the step', async () => {
    const nodes = [start, { id: 'ask', type: 'approval', prompt: '?' }, charge, risky('ship')];
    await failing([], { nodes, edges: ['start -> ask', 'ask.approved -> charge -> ship'] });
    broken = ['ship'];
    await process.settle(process.approve('r1', 'ask'));
    broken = [];
    expect(await retry('r1', 'r2', { from: 'charge' })).toMatchObject({ waits_again: ['ask'] });
    world.calls.length = 0;
    await process.settle(process.approve('r2', 'ask'));
    expect(world.calls.map(({ key }) => key)).toEqual(['charge', 'ship']);
  });

  it("lists a completed child's unsure step in its parent, once", async () => {
    const doubtful = step('charge', {}, { handler: 'refund', compensate: { handler: 'refund' } });
    const child = { nodes: [start, doubtful], edges: ['start -> charge', 'charge.failure -> END'] };
    await failing(['ship'], line(sub, risky('ship')), { child });
    expect(await process.show('r1')).toMatchObject({ status: 'failed', uncompensated: ['sub/charge'] });
    expect(await retry('r1', 'r2')).toMatchObject({ status: 'completed', uncompensated: ['sub/charge'] });
  });
});

describe('after a shared variable has changed', () => {
  const share = (value: string) => process.runtime.admission.vars.set('at', value);
  const charge = risky('charge', 'charge {{ vars.at }}', {
    compensate: { handler: 'risky', params: { v: 'refund {{ vars.at }}' } },
  });
  const ship = risky('ship', 'ship {{ vars.at }}');

  it('reuses a success, undoes it as it was made, and calls a failure with the new value and a new key', async () => {
    await share('old');
    await failing([], line(charge, ship));
    await share('new');
    broken = ['ship new'];
    expect(await retry('r1', 'r2', { from: 'ship' })).toMatchObject({ called: ['ship new', 'refund old'] });
    await share('newer');
    expect(await retry('r2', 'r3')).toMatchObject({ called: ['charge newer', 'ship newer'], sameKey: [] });
  });

  it('does the same in a child that is given the value, and asks for an approval of the new one', async () => {
    const sub = { id: 'sub', type: 'subflow', flow: 'child', params: { at: "{{ vars.at | default('unset') }}" } };
    const ask = { id: 'ask', type: 'approval', prompt: 'Ship {{ inputs.at }}?' };
    const nodes = [start, risky('charge', '{{ inputs.at }}'), ask, risky('ship')];
    await failing([], line(sub), { child: { nodes, edges: ['start -> charge -> ask', 'ask.approved -> ship'] } });
    broken = ['ship'];
    await process.settle(process.approve('r1', 'sub/ask'));
    await share('new');
    expect(await retry('r1', 'r2')).toMatchObject({ called: [], waiting: [{ prompt: 'Ship new?' }] });
  });
});

describe('a value that a loop has worked out from run.id', () => {
  const flow = (collect = '(run.id ~ loop.item) | upper ~ w') => ({
    nodes: [
      start,
      { id: 'f', type: 'foreach', items: [1, 2], collect, on_item_error: 'skip' },
      risky('w', '{{ loop.item }}'),
      risky('post', '{{ f.results | join }}', { compensate: { handler: 'risky', params: { v: '{{ f.results }}' } } }),
      risky('last'),
    ],
    edges: ['start -> f', 'f.loop -> w -> f', 'f.done -> post -> last', 'f.completed_with_errors -> post'],
  });

  it('is no change, and a compensation gets the value that its step had', async () => {
    await failing([], flow());
    expect(await retry('r1', 'r2')).toMatchObject({ called: [] });
    broken = ['last'];
    expect(await retry('r2', 'r3', { from: 'last' })).toMatchObject({ called: ['last', ['R111', 'R122']] });
  });

  it('is a change if the loop has gathered more, or works it out in another way', async () => {
    await failing([2], flow());
    expect(await retry('r1', 'r2')).toMatchObject({ called: [2, 'R211R222'] });
    const bundle = process.compile(flow('run.id | upper'));
    expect(await retry('r2', 'r3', { bundle })).toMatchObject({ called: ['R3R3'] });
  });
});

it('pauses at a breakpoint only for the executions that it does not reuse', async () => {
  broken = [3];
  await process.settle(process.start('first', each()));
  broken = [];
  const paused = await process.settle(process.runtime.retry('first', { id: 'second', breakpoints: ['w'] }));
  expect(paused.paused_before).toBe('w');
  expect((await process.show('second')).steps!.filter(({ node }) => node === 'w')).toMatchObject([
    { reused: true },
    { reused: true },
  ]);
  await process.settle(process.runtime.steer('second', 'resume'));
  expect((await process.show('second')).outputs).toEqual({ all: [1, 2, 3, 4] });
});
