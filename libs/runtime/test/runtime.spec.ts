import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openSqliteStore, StoreError } from '#libs/event-store';
import { start, step } from '../../engine/test/rig.js';
import { World } from './world.js';

const chain = (...nodes: { id: string }[]) => ({
  nodes: [start, ...nodes],
  edges: nodes.map(({ id }, index) => {
    const before = nodes[index - 1] as any;
    return `${before?.id ?? 'start'}${{ approval: '.approved', wait_event: '.received' }[before?.type as string] ?? ''} -> ${id}`;
  }),
});
const ask = (more = {}) => ({ id: 'ask', type: 'approval', prompt: '?', ...more });
const paid = (more = {}) => ({ id: 'paid', type: 'wait_event', event: 'paid', correlation: '{{ 42 }}', ...more });
const sub = (flow = 'child', params = {}) => ({ id: 'sub', type: 'subflow', flow, params });
const undoable = (id: string) => step(id, {}, { compensate: { handler: 'work', params: { undoes: id } } });
const keys = (world: World) => world.calls.map(({ key }) => key);
const DAY = 86_400_000;

let world: World;
beforeEach(() => (world = new World()));

describe('storing', () => {
  it('calls no handler and answers nobody until the append is durable', async () => {
    const process = world.boot();
    let release = () => {};
    process.meddle = (append, store) =>
      append.stream === 'run-r' ? new Promise<void>((go) => (release = go)).then(store) : store();
    let answered = false;
    void process.start('r', chain(step('a'))).then(() => (answered = true));
    await world.quiet();
    expect([answered, keys(world)]).toEqual([false, []]);
    release();
    await world.quiet();
    expect([answered, keys(world)]).toEqual([true, ['a']]);
  });

  it.each([
    ['before it is stored', false],
    ['after it is stored', true],
  ])('loses and doubles nothing when every append fails once %s', async (_, stored) => {
    const process = world.boot();
    const seen = new Set<string>();
    process.meddle = async ({ id }, store) => {
      if (stored || seen.has(id)) await store();
      if (seen.size < seen.add(id).size) throw new StoreError('The disk hiccupped.', true);
    };
    expect((await process.settle(process.start('r', chain(step('a'), step('b'))))).status).toBe('completed');
    expect([keys(world), (await process.show('r')).steps!.length]).toEqual([['a', 'b'], 3]);
  });

  it('tells the caller of trouble that lasts, keeps the result, and goes on when the store is back', async () => {
    const process = world.boot();
    const { meddle } = process;
    process.meddle = (append, store) =>
      append.expected > 0 ? Promise.reject(new StoreError('The disk is full.', true)) : store();
    await expect(process.settle(process.start('r', chain(step('a'), step('b'))))).rejects.toThrow('The disk is full.');
    process.meddle = meddle;
    while (process.runtime.hosted('r')) await sleep(20);
    expect([(await process.show('r')).status, keys(world)]).toEqual(['completed', ['a', 'b']]);
  });

  it('shares commits between the steps of a wide loop', async () => {
    const process = world.boot();
    const each = { id: 'f', type: 'foreach', items_expr: 'range(200) | list', max_parallel_iterations: 100 };
    await process.settle(
      process.start('r', {
        max_parallelism: 100,
        nodes: [start, each, step('a')],
        edges: ['start -> f', 'f.loop -> a', 'a -> f'],
      }),
    );
    expect([world.calls.length, world.appends]).toEqual([200, 4]);
  });

  it('lets a short run go ahead of a wide loop, but not a long one for ever', async () => {
    const process = world.boot();
    const each = { id: 'each', type: 'foreach', items_expr: 'range(3000) | list', max_parallel_iterations: 100 };
    const roomy = { max_parallelism: 100, max_total_node_executions: 10_000 };
    const edges = ['start -> each', 'each.loop -> a', 'a -> each'];
    const wide = await process.start('wide', { ...roomy, nodes: [start, each, step('a')], edges });
    const appends: string[] = [];
    process.meddle = ({ stream }, store) => (appends.push(stream), store());
    const wideTurnsDuring = async (id: string, steps: number) => {
      await process.settle(process.start(id, chain(...Array.from({ length: steps }, (_, n) => step(`s${n}`)))));
      return appends.slice(appends.indexOf(`run-${id}`)).filter((stream) => stream === 'run-wide').length;
    };
    expect(await wideTurnsDuring('short', 4)).toBeLessThanOrEqual(1);
    expect(await wideTurnsDuring('long', 60)).toBeGreaterThanOrEqual(6);
    expect([wide.state.ending, (await process.settle(wide)).status]).toEqual([undefined, 'completed']);
  });

  it('stores a large output once, however many iterations use it', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'eddy-'));
    world = new World(openSqliteStore(folder));
    const process = world.boot({
      handlers: { big: () => ({ text: 'x'.repeat(1_000_000) }), size: ({ text }: any) => text.length },
    });
    const each = {
      id: 'f',
      type: 'foreach',
      items_expr: 'range(300) | list',
      max_parallel_iterations: 20,
      collect: 'use',
    };
    const nodes = [
      start,
      step('a', {}, { handler: 'big' }),
      each,
      step('use', { text: '{{ a.text }}', n: '{{ loop.index }}' }, { handler: 'size' }),
    ];
    await process.settle(
      process.start('r', {
        nodes,
        edges: ['start -> a', 'a -> f', 'f.loop -> use', 'use -> f'],
        outputs: { all: 'f.results | sum' },
      }),
    );
    expect((await process.show('r')).outputs).toEqual({ all: 300_000_000 });
    await world.store.close();
    expect(statSync(join(folder, 'events.db')).size).toBeLessThan(1_500_000);
    rmSync(folder, { recursive: true });
  });

  it('refuses a stream in a newer format', async () => {
    await world.store.append({ stream: 'run-r', expected: 0, id: 'x', version: 99, events: [{ type: 'run_started' }] });
    await expect(world.boot().runtime.resume('r')).rejects.toThrow(/format 99.*Upgrade Eddy/);
  });
});

describe('an id that exists', () => {
  it('makes one run of many simultaneous starts', async () => {
    const [one, two] = [world.boot(), world.boot()];
    const runs = await Promise.all(
      [one, one, two, two].map((process) => process.settle(process.start('r', chain(step('a'))))),
    );
    expect([runs.map(({ status }) => status), keys(world)]).toEqual([Array(4).fill('completed'), ['a']]);
  });

  it('keeps its flow, and refuses other inputs', async () => {
    const process = world.boot();
    await process.settle(process.start('r', chain(ask()), {}, { n: 1 }));
    expect((await process.settle(process.start('r', { broken: true }))).status).toBe('waiting');
    await expect(process.start('r', chain(ask()), {}, { n: 2 })).rejects.toMatchObject({ code: 'conflict' });
  });

  it('is left as it was when a handler is missing', async () => {
    const first = world.boot({ handlers: { own: () => 1 } });
    await first.settle(first.start('r', chain(ask(), step('a', {}, { handler: 'own' }))));
    await first.runtime.close();
    const { appends } = world;
    await expect(world.boot().approve('r', 'ask')).rejects.toMatchObject({ code: 'unknown_handler' });
    expect(world.appends).toBe(appends);
  });
});

describe('two processes', () => {
  it('leave a run to its living owner, who takes the commands of the other', async () => {
    const [owner, other] = [world.boot(), world.boot()];
    await owner.settle(owner.start('r', chain(ask(), step('a', { hangs: true }))));
    await other.approve('r', 'ask');
    expect((await other.settle(other.runtime.cancel('r'))).status).toBe('cancelled');
    const events = [];
    for await (const { type } of other.runtime.reader.events('r')) events.push(type);
    expect([events.includes('run_claimed'), keys(world)]).toEqual([false, ['a']]);
  });

  it('let only the first of two answers win', async () => {
    const [owner, other] = [world.boot(), world.boot()];
    await owner.settle(owner.start('r', chain(ask(), { ...ask(), id: 'again' })));
    const answers = await Promise.allSettled([owner.approve('r', 'ask'), other.approve('r', 'ask')]);
    expect(answers.map((answer: any) => answer.reason?.code).sort()).toEqual(['not_waiting', undefined]);
    await other.runtime.close();
  });

  it('hand a run over when its owner dies, and discard what an ousted owner goes on to do', async () => {
    let finish = (_: unknown) => {};
    const ousted = world.boot({ handlers: { slow: () => new Promise((resolve) => (finish = resolve)) } });
    const heir = world.boot({ handlers: { slow: () => 'heir' } });
    const flow = { ...chain(step('a', {}, { handler: 'slow' }), step('b')), outputs: { a: 'a' } };
    const first = ousted.settle(await ousted.start('r', flow));
    const second = heir.settle(await heir.runtime.resume('r'));
    ousted.presence.close();
    await second;
    finish('ousted');
    expect([(await first).outputs, keys(world)]).toEqual([{ a: 'heir' }, ['b']]);
  });
});

describe('idle runs', () => {
  it('leave memory, and come back for a timer, an event or an answer', async () => {
    const process = world.boot({ sleepy: true });
    const child = chain({ id: 'nap', type: 'wait', duration: 60 } as any, paid(), ask());
    await process.start('r', chain(sub(), step('a')), { child });
    for (const wake of [
      () => world.pass(60_000),
      () => process.runtime.mailboxes.emit({ event: 'paid', correlation: '42' }),
      () => process.approve('r', 'sub/ask'),
    ]) {
      await world.quiet();
      expect(['r', 'r~sub'].filter((id) => process.runtime.hosted(id))).toEqual([]);
      await wake();
    }
    expect((await process.show('r')).status).toBe('completed');
  });

  it('meet a deadline that passed while nobody ran them before an answer', async () => {
    const first = world.boot();
    await first.settle(first.start('r', chain(sub()), { child: chain(ask({ timeout_seconds: 60 })) }));
    await first.runtime.close();
    world.now += 60_000;
    const second = world.boot();
    await expect(second.approve('r', 'sub/ask')).rejects.toMatchObject({ code: 'not_waiting' });
    expect((await second.show('r')).error).toMatchObject({
      code: 'subflow_failed',
      message: expect.stringContaining('expired'),
    });
  });
});

describe('outside events', () => {
  const flow = { ...chain(paid({ timeout_seconds: 60 })), outputs: { data: 'paid.data' } };
  const emit = (data: string, id?: string, correlation = '42') =>
    world.boot().runtime.mailboxes.emit({ event: 'paid', correlation, data, id });

  it('go to the oldest waiter', async () => {
    const process = world.boot();
    for (const id of ['old', 'young']) await process.settle(process.start(id, flow));
    await emit('x');
    expect([(await process.show('old')).outputs, (await process.show('young')).status]).toEqual([
      { data: 'x' },
      'waiting',
    ]);
  });

  it('are kept for seven days', async () => {
    await emit('stale');
    world.now += DAY;
    await emit('fresh');
    world.now += 7 * DAY;
    const process = world.boot();
    expect((await process.settle(process.start('r', flow))).outputs).toEqual({ data: 'fresh' });
  });

  it.each([
    [59_000, 'completed'],
    [60_000, 'failed'],
  ])('count by when they came (%d ms), not by when the run is carried on', async (after, status) => {
    const first = world.boot();
    await first.settle(first.start('r', flow));
    await first.runtime.close();
    world.now += after;
    await emit('x');
    world.now += DAY;
    const second = world.boot();
    expect((await second.settle(second.runtime.resume('r'))).status).toBe(status);
  });
});

describe('subflows', () => {
  it("pass each change in a grandchild's approvals up, and withdraw them when it is cancelled", async () => {
    const process = world.boot();
    const both = (first: object, second: object, join = {}) => ({
      nodes: [
        start,
        { id: 'f', type: 'fork' },
        { ...first, id: 'a' },
        { ...second, id: 'b' },
        { id: 'j', type: 'join', fork_ref: 'f', ...join },
      ],
      edges: ['start -> f', 'f -> a', 'f -> b', `a${'prompt' in first ? '.approved' : ''} -> j`, 'b.approved -> j'],
    });
    const subflows = { child: both(sub('grandchild'), ask(), { mode: 'any' }), grandchild: both(ask(), ask()) };
    await process.start('r', chain(sub(), ask()), subflows);
    const waiting = async () => (await process.show('r')).waiting.map(({ key }) => key).sort();
    expect(await waiting()).toEqual(['sub/a/a', 'sub/a/b', 'sub/b']);
    await process.approve('r', 'sub/a/a');
    expect(await waiting()).toEqual(['sub/a/b', 'sub/b']);
    await process.approve('r', 'sub/b');
    expect(await waiting()).toEqual(['ask']);
  });

  it('are cancelled with their parent, and compensate before it does', async () => {
    const process = world.boot();
    await process.start('r', chain(undoable('mine'), sub()), {
      child: chain(undoable('theirs'), step('stuck', { hangs: true })),
    });
    await world.quiet();
    expect((await process.settle(process.runtime.cancel('r'))).status).toBe('cancelled');
    expect([keys(world).slice(3), (await process.show('r~sub')).status]).toEqual([
      ['theirs:undo', 'mine:undo'],
      'cancelled',
    ]);
  });

  it('leave their compensations for later when cancelled without handlers', async () => {
    const first = world.boot();
    await first.settle(first.start('r', chain(undoable('mine'), sub()), { child: chain(undoable('theirs'), ask()) }));
    first.kill();
    const second = world.boot();
    expect([(await second.settle(second.runtime.cancel('r', false))).status, keys(world)]).toEqual([
      'running',
      ['mine', 'theirs'],
    ]);
    expect((await second.settle(second.runtime.resume('r'))).status).toBe('cancelled');
    expect(keys(world).slice(2)).toEqual(['theirs:undo', 'mine:undo']);
  });

  it('fail their node when they are cancelled themselves', async () => {
    const process = world.boot();
    await process.settle(process.start('r', chain(sub()), { child: chain(ask()) }));
    await process.settle(process.runtime.cancel('r~sub'));
    expect((await process.show('r')).error).toMatchObject({ code: 'subflow_failed', node: 'sub' });
  });

  it('carry their parent on when answered by their own id', async () => {
    const first = world.boot();
    await first.settle(first.start('r', chain(sub(), step('a')), { child: chain(ask()) }));
    first.kill();
    const second = world.boot();
    await second.settle(second.approve('r~sub', 'ask'));
    expect(keys(world)).toEqual(['a']);
  });

  it('nest 32 deep and no deeper, and count their credits in their parent', async () => {
    const process = world.boot({ handlers: { paid: { price: { per_call: 1 }, run: () => null } } });
    const self = chain(step('a', {}, { handler: 'paid' }), sub('self'));
    expect(await process.settle(process.start('r', self, { self }))).toMatchObject({
      error: { code: 'subflow_failed', message: expect.stringContaining('32 deep') },
      usage: { credits: 33 },
    });
  });

  it('fail their node when the child refuses its inputs', async () => {
    const process = world.boot();
    const child = { ...chain(step('a')), inputs: { n: { type: 'integer' } } };
    const { error } = await process.settle(process.start('r', chain(sub('child', { n: "{{ 'one' }}" })), { child }));
    expect([error?.code, keys(world)]).toEqual(['subflow_failed', []]);
  });
});

it('reads the shared variables once, when the run starts', async () => {
  const process = world.boot();
  await process.runtime.vars.set('region', 'north');
  await process.settle(process.start('r', { ...chain(ask()), outputs: { region: 'vars.region' } }));
  await process.runtime.vars.set('region', 'south');
  expect((await process.settle(process.approve('r', 'ask'))).outputs).toEqual({ region: 'north' });
});
