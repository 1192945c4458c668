import { start, step } from '../../engine/test/rig.js';
import { assigned, World, type Process } from './world.js';

const handlers = { paid: { price: { per_call: 2 }, run: ({ extra = 0 }: any, ctx: any) => void ctx.charge(extra) } };
const paid = (id: string, params = {}) => step(id, params, { handler: 'paid' });
const line = (nodes: any[], more = {}) => ({
  nodes: [start, ...nodes],
  edges: nodes.map(
    ({ id }, index) =>
      `${nodes[index - 1]?.id ?? 'start'}${nodes[index - 1]?.type === 'approval' ? '.approved' : ''} -> ${id}`,
  ),
  ...more,
});
const ask = { id: 'ask', type: 'approval', prompt: '?' };
const gated = (on_limit = 'queue', limit = 1) =>
  line([ask], { concurrency: { key: '{{ inputs.tenant }}', limit, on_limit } });

let world: World;
let process: Process;
beforeEach(() => {
  world = new World();
  process = world.boot({ handlers });
});

const statuses = (...ids: string[]) => Promise.all(ids.map(async (id) => (await process.show(id)).status));
const setBalance = (balance: number) => process.runtime.admission.ledger.append({ type: 'balance_set', balance });
async function ledger() {
  const { ledger } = world.boot().runtime.admission;
  await ledger.sync();
  return { balance: ledger.balance, reserved: ledger.reserved, spent: ledger.spent };
}

describe('a concurrency key', () => {
  it('queues the runs of one value in order, and leaves other values alone', async () => {
    for (const [id, tenant] of ['a1', 'a2', 'a3', 'b1'].map((id) => [id, id[0]]))
      await process.start(id!, gated(), {}, { tenant });
    expect(await statuses('a1', 'a2', 'a3', 'b1')).toEqual(['waiting', 'queued', 'queued', 'waiting']);
    await process.approve('a1', 'ask');
    expect(await statuses('a1', 'a2', 'a3')).toEqual(['completed', 'waiting', 'queued']);
  });

  it('frees the place of a run that is cancelled, inside or in the queue', async () => {
    for (const id of ['r1', 'r2', 'r3']) await process.start(id, gated(), {}, { tenant: 'a' });
    await process.runtime.cancel('r2');
    await process.runtime.cancel('r1');
    expect(await statuses('r1', 'r2', 'r3')).toEqual(['cancelled', 'cancelled', 'waiting']);
  });

  it('lets exactly its limit in of many at once, and makes no run of the rest', async () => {
    const other = world.boot();
    const tries = Array.from({ length: 10 }, (_, n) =>
      (n % 2 ? process : other).start(`r${n}`, gated('skip', 2), {}, { tenant: 'a' }),
    );
    const codes = (await Promise.allSettled(tries)).map((result: any) => result.reason?.code ?? 'in');
    expect(codes.toSorted()).toEqual(['in', 'in', ...Array(8).fill('skipped')]);
    await expect(process.show(`r${codes.indexOf('skipped')}`)).rejects.toMatchObject({ code: 'unknown_run' });
  });

  it('wakes a queued run that another process has put to sleep', async () => {
    const other = world.boot({ sleepy: true });
    await process.start('r1', gated(), {}, { tenant: 'a' });
    await other.start('r2', gated(), {}, { tenant: 'a' });
    await world.quiet();
    expect(other.runtime.hosted('r2')).toBeUndefined();
    await process.approve('r1', 'ask');
    expect(await statuses('r2')).toEqual(['waiting']);
  });

  it('has a run read the shared variables and start its clock only once it is let in', async () => {
    const flow = { ...gated(), max_ms: 1000, outputs: { v: "vars.v | default('unset')" } };
    await process.start('r1', { ...flow, max_ms: undefined }, {}, { tenant: 'a' });
    await process.start('r2', flow, {}, { tenant: 'a' });
    await process.runtime.vars.set('v', 'late');
    await world.pass(5000);
    await process.settle(process.approve('r1', 'ask'));
    await world.quiet();
    expect((await process.settle(process.approve('r2', 'ask'))).outputs).toEqual({ v: 'late' });
  });

  it('that cannot be evaluated refuses the inputs', async () => {
    await expect(process.start('r', gated())).rejects.toMatchObject({ code: 'invalid_input' });
  });
});

it('queues runs past an organisation’s limit, and lets them in when it is raised', async () => {
  const { active } = process.runtime.admission;
  await active.record({ type: 'limit_set', limit: 1 });
  for (const id of ['r1', 'r2', 'r3']) await process.start(id, line([ask]));
  expect(await statuses('r1', 'r2', 'r3')).toEqual(['waiting', 'queued', 'queued']);
  await active.record({ type: 'limit_set', limit: null });
  expect(await statuses('r2', 'r3')).toEqual(['waiting', 'waiting']);
});

describe('credits', () => {
  it('are reserved at admission and settled at the end', async () => {
    await setBalance(10);
    await process.settle(process.start('r', line([paid('a'), ask], { max_credits: 7 })));
    expect(await ledger()).toEqual({ balance: 10, reserved: 7, spent: 0 });
    await expect(process.start('more', line([paid('a'), paid('b')]))).rejects.toMatchObject({ code: 'no_credits' });
    await process.settle(process.approve('r', 'ask'));
    expect(await ledger()).toEqual({ balance: 8, reserved: 0, spent: 2 });
  });

  it('may be limited by a template, which must give a number', async () => {
    await setBalance(10);
    const flow = line([paid('a'), ask, paid('b')], { max_credits: '{{ inputs.budget }}' });
    await process.settle(process.start('r', flow, {}, { budget: 3 }));
    expect(await ledger()).toMatchObject({ reserved: 3 });
    const halted = await process.settle(process.start('low', flow, {}, { budget: 0 }));
    expect(halted).toMatchObject({ halted_reason: 'max_credits' });
    for (const inputs of [{}, { budget: null }, { budget: -1 }])
      await expect(process.start('bad', flow, {}, inputs)).rejects.toMatchObject({ code: 'invalid_input' });
  });

  const each = { id: 'f', type: 'foreach', items_expr: 'range(10) | list', max_parallel_iterations: 3 };
  const over = (body: object) => ({ nodes: [start, each, body], edges: ['start -> f', 'f.loop -> w', 'w -> f'] });

  it('halt a run that outruns the balance, and never go below it', async () => {
    await setBalance(9);
    expect(await process.settle(process.start('r', over(paid('w'))))).toMatchObject({
      halted_reason: 'no_credits',
      usage: { credits: 8 },
    });
    expect(await ledger()).toEqual({ balance: 1, reserved: 0, spent: 8 });
  });

  it('are shared by a run and its children', async () => {
    await setBalance(20);
    const flow = { ...over({ id: 'w', type: 'subflow', flow: 'child' }), max_credits: 20 };
    expect(await process.settle(process.start('r', flow, { child: line([paid('a')]) }))).toMatchObject({
      status: 'completed',
      usage: { credits: 20 },
    });
    expect(await ledger()).toEqual({ balance: 0, reserved: 0, spent: 20 });
  });

  it('count what an attempt charged before it was cancelled', async () => {
    process = world.boot({ handlers: { greedy: (_: unknown, ctx: any) => (ctx.charge(3), new Promise(() => {})) } });
    await process.start('r', line([step('a', {}, { handler: 'greedy' })]));
    expect((await process.settle(process.runtime.cancel('r'))).usage.credits).toBe(3);
  });

  it('let an idempotency key that was refused try again', async () => {
    await setBalance(2);
    const once = (key: string) => process.runtime.startOnce(key, () => process.compile(line([paid('a')])));
    const results = await Promise.allSettled([once('x'), once('y')]);
    expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected']);
    await world.quiet();
    await setBalance(2);
    const [first, second] = await Promise.all([once('y'), once('y')]);
    expect([first.id, (await process.show(first.id)).status]).toEqual([second.id, 'completed']);
  });

  it('add up, and no place is lost, after a crash at any append of admission and settlement', async () => {
    const flow = line([paid('a'), { id: 'sub', type: 'subflow', flow: 'child' }], {
      concurrency: { key: 'k', limit: 2 },
    });
    const child = line([paid('b'), paid('c')]);
    const ids = ['r1', 'r2', 'r3', 'r4'];
    for (let lifespan = 1, died = true; died; lifespan++) {
      world = new World();
      process = world.boot({ handlers });
      await setBalance(21);
      await process.runtime.admission.active.record({ type: 'limit_set', limit: 1 });
      process.lifespan = lifespan;
      for (const id of ids) void process.start(id, flow, { child }).catch(() => {});
      await world.quiet();
      died = process.dead;
      process.kill();

      process = world.boot({ handlers, serves: true });
      await Promise.all(
        ids.map((id) => process.start(id, flow, { child }).catch((error) => expect(error.code).toBe('no_credits'))),
      );
      await world.quiet();
      const runs = (await Promise.allSettled(ids.map((id) => process.show(id)))).flatMap(
        (result: any) => result.value ?? [],
      );
      const spent = runs.reduce((sum, run) => sum + run.usage.credits, 0);
      expect(runs.filter(({ ended_at }) => !ended_at)).toEqual([]);
      expect(await ledger()).toEqual({ balance: 21 - spent, reserved: 0, spent });
      expect([spent, process.runtime.admission.active.inside.size]).toEqual([20, 0]);
    }
  });
});

describe('pausing', () => {
  const parent = line([{ id: 'sub', type: 'subflow', flow: 'child' }]);
  const child = line([ask, step('a')]);

  it('reaches children, takes answers meanwhile, and survives a restart', async () => {
    await process.settle(process.start('r', parent, { child }));
    await process.settle(process.runtime.steer('r', 'pause'));
    process.kill();
    process = world.boot();
    await process.settle(process.approve('r', 'sub/ask'));
    expect([await statuses('r', 'r~sub'), world.calls]).toEqual([['paused', 'paused'], []]);
    expect((await process.settle(process.runtime.steer('r', 'resume'))).status).toBe('completed');
  });

  it('is refused for a run that has ended, and so is a step for one that is not paused', async () => {
    await process.settle(process.start('done', line([step('a')])));
    await process.settle(process.start('open', line([ask])));
    await expect(process.runtime.steer('done', 'pause')).rejects.toMatchObject({ code: 'conflict' });
    await expect(process.runtime.steer('open', 'step')).rejects.toMatchObject({ code: 'conflict' });
  });
});

it('hands a run over to the server that it is assigned to, with nothing counted as interrupted', async () => {
  const owner = world.boot({ serves: true, assignment: assigned(() => true) });
  const other = world.boot({
    serves: true,
    assignment: assigned(() => false),
    handlers: { work: () => Promise.reject(new Error('not mine')) },
  });
  const run = await other.start('r', line([step('a', {}, { on_interrupt: 'fail' }), ask]));
  const ended = other.runtime.watchRun(run, { until: 'end', read: ({ ending }) => ending?.status });
  await world.quiet();
  await other.approve('r', 'ask');
  expect([await ended, world.calls.length, owner.errors]).toEqual(['completed', 1, []]);
});
