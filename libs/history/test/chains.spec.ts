import fc from 'fast-check';
import type { Append, EventStore } from '#libs/event-store';
import { openSqliteHistory, prune, type History } from '#libs/history';
import { start, step } from '../../engine/test/rig.js';
import { World, type Process } from '../../runtime/test/world.js';

let world: World;
let history: History;
let process: Process;
/** The values that `risky` fails on. */
let broken: unknown[];
/** The values that it has succeeded with. */
let done: unknown[];

function boot() {
  const risky = ({ v }: any) => {
    if (broken.includes(v)) throw new Error('boom');
    done.push(v);
  };
  return world.boot({ handlers: { risky }, pastRuns: async () => history.pastRuns('default') });
}
function reset() {
  [world, broken, done] = [new World(), [], []];
  history = openSqliteHistory(undefined, world.store);
  process = boot();
}
beforeEach(reset);

const risky = (id: string, v: unknown = id) => step(id, { v }, { handler: 'risky' });
const line = (nodes: { id: string }[], more = {}) => ({
  nodes: [start, ...nodes],
  edges: nodes.map(({ id }, index) => `${nodes[index - 1]?.id ?? 'start'} -> ${id}`),
  ...more,
});
const order = line([risky('check'), risky('charge'), risky('ship')]);
const viaChild = line([{ id: 'sub', type: 'subflow', flow: 'order' } as any], { name: 'parent' });
const ask = { id: 'ask', type: 'approval', prompt: '?' };

async function run(id: string, flow: object, failOn: unknown[] = [], inputs?: object, subflows: any = { order }) {
  [world.now, broken] = [world.now + 1000, failOn];
  return process.settle(process.start(id, flow, subflows, inputs));
}
async function retry(of: string, id: string, failOn: unknown[] = [], by = process) {
  [world.now, broken] = [world.now + 1000, failOn];
  return by.settle(by.runtime.retry(of, { id }));
}
const listed = async () => (await history.runs('default', { children: true })).items;
const ids = async () => (await listed()).map(({ id }) => id).sort();
const pruneAll = (store = world.store) => prune(history, store, { before: world.now + 1 });

/** Stores runs as the first release did: in no lineage, and with no claim by a retry. */
function withoutLineages(by: Process) {
  const { chains } = by.runtime.reader;
  const { prepare } = by.runtime.admission;
  chains.newest = async (id) => id;
  by.runtime.admission.prepare = async (...args) => ({
    ...(await prepare.apply(by.runtime.admission, args)),
    lineage: undefined,
    gates: undefined,
  });
}

describe('a chain of retries', () => {
  it('goes on from its newest run, and shows each link', async () => {
    await run('r1', order, ['check']);
    await retry('r1', 'r2', ['ship']);
    expect(await retry('r1', 'r3')).toMatchObject({ status: 'completed', retry_of: 'r2', retried_by: null });
    expect(await retry('r1', 'r3')).toMatchObject({ id: 'r3' });
    expect(done).toEqual(['check', 'charge', 'ship']);
    const links = [null, 'r3', 'r2'];
    expect((await listed()).map(({ retried_by }) => retried_by)).toEqual(links);
    expect(await Promise.all(['r3', 'r2', 'r1'].map(async (id) => (await process.show(id)).retried_by))).toEqual(links);
    await expect(retry('r3', 'r2')).rejects.toMatchObject({ code: 'conflict' });
  });

  it('is a conflict while its newest run has not ended', async () => {
    await run('r1', line([risky('a'), ask]), ['a']);
    await retry('r1', 'r2');
    await expect(retry('r1', 'r3')).rejects.toMatchObject({ code: 'conflict', message: expect.stringContaining('r2') });
    expect(await ids()).toEqual(['r1', 'r2']);
  });

  it('gives one run to the same call sent twice at once', async () => {
    await run('r1', order, ['check']);
    const both = await Promise.all([retry('r1', 'r2'), retry('r1', 'r2', [], boot())]);
    expect([both.map(({ id }) => id), done]).toEqual([
      ['r2', 'r2'],
      ['check', 'charge', 'ship'],
    ]);
  });

  it('never forks, whoever races and whenever they die', async () => {
    const racer = fc.record({ lifespan: fc.integer({ min: 1, max: 9 }), turns: fc.nat(12) });
    const race = fc.asyncProperty(fc.array(racer, { minLength: 2, maxLength: 3 }), async (racers) => {
      reset();
      await run('r1', order, ['check']);
      broken = [];
      racers.forEach(async ({ lifespan, turns }, index) => {
        const by = Object.assign(boot(), { lifespan });
        while (turns-- > 0) await Promise.resolve();
        await by.runtime.retry('r1', { id: `by${index}` }).catch(({ code }) => expect(code).toBe('conflict'));
      });
      await world.quiet();
      for (const index of racers.keys()) await process.runtime.resume(`by${index}`).catch(() => {});
      await world.quiet();
      await retry('r1', 'last');
      const runs = await listed();
      expect(new Set(runs.map(({ retry_of }) => retry_of)).size).toBe(runs.length);
      // A call in flight at a crash is made again, but always in the one run that did the work.
      const workers = [];
      for (const { id } of runs) if ((await process.show(id)).by.charge?.reused === false) workers.push(id);
      expect(workers).toHaveLength(1);
    });
    await fc.assert(race, { numRuns: 40, seed: 1 });
  });

  it('passes over a retry that a gate turned away after it had claimed its place', async () => {
    const single = line([risky('a'), ask], { concurrency: { limit: 1, on_limit: 'skip' } });
    await run('r1', single, ['a']);
    const slow = boot();
    slow.meddle = async ({ stream }: Append, store) => {
      if (stream.startsWith('retries-')) await run('holder', single);
      return store();
    };
    await expect(retry('r1', 'away', [], slow)).rejects.toMatchObject({ code: 'skipped' });
    expect((await process.show('r1')).retried_by).toBeNull();
    await process.settle(process.runtime.cancel('holder'));
    expect(await retry('r1', 'r2')).toMatchObject({ retry_of: 'r1' });
    expect((await process.show('r1')).retried_by).toBe('r2');
  });

  it('is found among runs that made no claims, of which two retry one run', async () => {
    withoutLineages(process);
    await run('r1', order, ['check']);
    await retry('r1', 'a', ['check']);
    await retry('r1', 'b', ['ship']);
    process = boot();
    expect((await process.show('r1')).retried_by).toBe('b');
    expect(await retry('r1', 'c')).toMatchObject({ retry_of: 'b' });
    expect(await retry('a', 'd')).toMatchObject({ retry_of: 'c' });
    expect(done).toEqual(['check', 'charge', 'ship']);
    expect(await pruneAll()).toMatchObject({ runs: 0, kept: 5 });
  });

  it.each([
    ['p~sub', 'p'],
    ['p', 'p~sub'],
  ])('is one for a child and its parent: %s is retried, then %s', async (first, second) => {
    await run('p', viaChild, ['check']);
    await retry(first, 'x', ['ship']);
    expect(await retry(second, 'y')).toMatchObject({ status: 'completed' });
    expect(done).toEqual(['check', 'charge', 'ship']);
  });

  it("fails a parent's retry while the child's own retry is unfinished, and goes on from that later", async () => {
    await run('p', viaChild, ['a'], {}, { order: line([risky('a'), ask]) });
    await retry('p~sub', 'alone');
    expect((await retry('p', 'p2')).error!.message).toContain('alone has not ended');
    await process.settle(process.approve('alone', 'ask'));
    expect([(await retry('p', 'p3')).status, done]).toEqual(['completed', ['a']]);
  });
});

describe('run.previous', () => {
  const sync = (more = {}, ...nodes: { id: string }[]) =>
    line([risky('copy', '{{ inputs.mark }}'), ...nodes], {
      name: 'sync',
      outputs: { saw: 'run.previous.mark | default(0)', mark: 'inputs.mark' },
      ...more,
    });
  const keyed = { concurrency: { key: '{{ inputs.tenant }}', limit: 1 } };
  const saw = async (id: string, flow: object, inputs: object) => (await run(id, flow, [], inputs)).outputs!.saw;

  it.each([{}, keyed])('is what the original saw, and never goes back (%j)', async (more) => {
    for (const mark of [1, 2, 3]) await saw(`m${mark}`, sync(more), { mark, tenant: 'a' });
    expect((await retry('m2', 'again')).outputs).toEqual({ saw: 1, mark: 2 });
    expect((await retry('m2', 'thrice')).outputs).toEqual({ saw: 1, mark: 2 });
    await pruneAll();
    expect(await saw('m4', sync(more), { mark: 4, tenant: 'a' })).toBe(3);
  });

  it('does not go back to a run that ends after the next one at its key has completed', async () => {
    const slow = boot();
    slow.meddle = async ({ events }: Append, store) => {
      if (events[0]!.type === 'run_settled') await saw('m2', sync(keyed), { mark: 2, tenant: 'a' });
      return store();
    };
    await slow.settle(slow.start('m1', sync(keyed), {}, { mark: 1, tenant: 'a' }));
    expect(await saw('m3', sync(keyed), { mark: 3, tenant: 'a' })).toBe(2);
  });

  it('is the same for the child of a retry', async () => {
    const parent = line([{ id: 'sub', type: 'subflow', flow: 'sync', params: { mark: 2 } } as any], { name: 'p' });
    await saw('m1', sync(), { mark: 1 });
    await run('p', parent, [], {}, { sync: sync() });
    await saw('m3', sync(), { mark: 3 });
    await process.settle(process.runtime.retry('p', { id: 'p2', from: 'sub' }));
    expect([(await process.show('p2~sub')).outputs!.saw, await saw('m4', sync(), { mark: 4 })]).toEqual([1, 3]);
  });

  it('goes on from a retry that completes a failed run, which then covers another that failed', async () => {
    await saw('m1', sync(), { mark: 1 });
    await run('m2', sync(), [2], { mark: 2 });
    await run('m3', sync(), [3], { mark: 3 });
    await retry('m1', 'old');
    expect((await retry('m2', 'again')).outputs).toEqual({ saw: 1, mark: 2 });
    await expect(retry('m3', 'late')).rejects.toMatchObject({ code: 'conflict' });
    expect(await saw('m4', sync(), { mark: 4 })).toBe(2);
  });

  it('is kept apart by key, for a conflict and for prune too', async () => {
    await saw('a1', sync(keyed), { mark: 1, tenant: 'a' });
    await run('a2', sync(keyed), [2], { mark: 2, tenant: 'a' });
    await run('b3', sync(keyed), [3], { mark: 3, tenant: 'b' });
    expect(await saw('b4', sync(keyed), { mark: 4, tenant: 'b' })).toBe(0);
    await expect(retry('b3', 'late')).rejects.toMatchObject({
      code: 'conflict',
      message: expect.stringContaining('b4'),
    });
    await retry('a2', 'again');
    await pruneAll();
    expect(await ids()).toEqual(['a2', 'again', 'b4']);
    expect(await saw('a5', sync(keyed), { mark: 5, tenant: 'a' })).toBe(2);
  });

  it('goes on from the runs without a key when a flow gains one, but not from those whose key was empty', async () => {
    await saw('m1', sync(), { mark: 1 });
    expect(await saw('a', sync(keyed), { mark: 2, tenant: 'a' })).toBe(1);
    await saw('empty', sync(keyed), { mark: 3, tenant: '' });
    expect(await saw('b', sync(keyed), { mark: 4, tenant: 'b' })).toBe(0);
  });

  it('fails a queued retry when the run ahead of it covers its work', async () => {
    const flow = sync(keyed, ask);
    await run('m1', flow, [1], { mark: 1, tenant: 'a' });
    await run('m2', flow, [], { mark: 2, tenant: 'a' });
    expect((await retry('m1', 'again')).status).toBe('queued');
    await process.settle(process.approve('m2', 'ask'));
    expect(await process.show('again')).toMatchObject({ status: 'failed', error: { code: 'conflict' }, steps: [] });
    expect(done).toEqual([2]);
    expect((await run('m3', flow, [], { mark: 3, tenant: 'a' })).status).toBe('waiting');
  });

  it('is read anew for the retry of a run that never left its queue', async () => {
    const flow = sync(keyed, ask);
    await run('m1', flow, [], { mark: 1, tenant: 'a' });
    await run('m2', flow, [], { mark: 2, tenant: 'a' });
    await process.settle(process.runtime.cancel('m2'));
    await process.settle(process.approve('m1', 'ask'));
    await retry('m2', 'again');
    expect((await process.settle(process.approve('again', 'ask'))).outputs).toEqual({ saw: 1, mark: 2 });
  });

  it('does not keep a run for each key of a flow that never reads it', async () => {
    for (const tenant of ['a', 'b', 'c']) await run(tenant, line([risky('x')], keyed), [], { tenant });
    await pruneAll();
    expect(await ids()).toEqual(['c']);
  });
});

describe('prune', () => {
  /** The store, with something done just before the first call of a method. */
  function interrupted(method: 'append' | 'delete', before: () => Promise<unknown>): EventStore {
    let once: Promise<unknown> | undefined;
    return new Proxy(world.store, {
      get: (store: any, name) =>
        name === method
          ? async (given: unknown) => (await (once ??= before()), store[name](given))
          : store[name]?.bind(store),
    });
  }

  it('spares the family of a retry that claims its place first', async () => {
    await run('p', viaChild, ['ship']);
    expect(await pruneAll(interrupted('append', () => retry('p', 'p2')))).toMatchObject({ runs: 0, kept: 1 });
    expect([await ids(), done]).toEqual([
      ['p', 'p2', 'p2~sub', 'p~sub'],
      ['check', 'charge', 'ship'],
    ]);
  });

  it.each(['p', 'p~sub'])('keeps out a retry of %s that comes second', async (id) => {
    await run('p', viaChild, ['ship']);
    await pruneAll(interrupted('delete', () => expect(retry(id, 'p2')).rejects.toMatchObject({ code: 'pruned' })));
    expect([await ids(), done]).toEqual([[], ['check', 'charge']]);
  });

  it.each(['run-r2', 'retries-'])('refuses a retry that it overtakes at the append to %s', async (prefix) => {
    await run('r1', order, ['ship']);
    const slow = boot();
    expect(await ids()).toEqual(['r1']);
    // The read models are behind, and know nothing of the retry.
    const behind = Object.create(history, { feed: { value: { catchUp: async () => {} } } });
    let pruning: Promise<unknown> | undefined;
    slow.meddle = async ({ stream }: Append, store) => {
      if (stream.startsWith(prefix)) await (pruning ??= prune(behind, world.store, { before: world.now + 1 }));
      return store();
    };
    await expect(retry('r1', 'r2', [], slow)).rejects.toMatchObject({ code: 'pruned' });
    expect(done).toEqual(['check', 'charge']);
  });

  it('keeps the retry of a run that stays, and frees the id with its whole chain', async () => {
    await run('r1', order);
    broken = ['ship'];
    await process.settle(process.runtime.retry('r1', { id: 'r2', from: 'charge' }));
    expect(await pruneAll()).toMatchObject({ runs: 0, kept: 2 });
    await run('later', order);
    expect(await pruneAll()).toMatchObject({ runs: 2 });
    await run('r1', order, ['ship']);
    expect(await retry('r1', 'r2')).toMatchObject({ status: 'completed', retry_of: 'r1' });
  });
});
