import { Changes, openSqliteHistory, type History } from '#libs/history';
import { Dispatcher, organisationStore, Runtime } from '#libs/runtime';
import { start, step } from '../../engine/test/rig.js';
import { World, type Process } from '../../runtime/test/world.js';

const one = (node: object, more = {}) => ({ nodes: [start, { id: 'n', ...node }], edges: ['start -> n'], ...more });
const ask = one({ type: 'approval', prompt: 'Go\u0000?' }, { name: 'asking' });
const ORG = 'default';

let world: World;
let process: Process;
let history: History;
beforeEach(() => {
  world = new World();
  process = world.boot();
  history = openSqliteHistory(undefined, world.store);
});

async function fill() {
  const flows = {
    ok: one(step('n'), { name: 'plain' }),
    bad: one(step('n', { throws: true }), { name: 'plain' }),
    asks: ask,
    parent: one({ type: 'subflow', flow: 'child' }),
  };
  for (const [id, flow] of Object.entries(flows)) {
    world.now += 1000;
    await process.settle(process.start(id, flow, { child: ask }));
  }
}
const ids = async (filter = {}) => (await history.runs(ORG, filter)).items.map(({ id }) => id);
const dump = () =>
  Promise.all(
    (['runs', 'approvals', 'skips', 'untold_waiters'] as const).map(async (table) =>
      (await history.projection.database.selectFrom(table).selectAll().execute())
        .map((row) => JSON.stringify(row))
        .sort(),
    ),
  );

describe('lists', () => {
  beforeEach(fill);

  it('filter runs, newest first', async () => {
    expect(await ids()).toEqual(['parent', 'asks', 'bad', 'ok']);
    expect([
      await ids({ status: 'waiting' }),
      await ids({ flow: 'plain', status: 'failed' }),
      await ids({ parent: 'parent' }),
    ]).toEqual([['parent', 'asks'], ['bad'], ['parent~n']]);
    expect(await ids({ since: world.now - 2000, until: world.now })).toEqual(['asks', 'bad']);
    expect((await history.runs('other')).items).toEqual([]);
  });

  it('page by cursor, also through runs that started together', async () => {
    const seen: string[] = [];
    for (let cursor: string | undefined | null; cursor !== null;) {
      const page = await history.runs(ORG, { children: true, limit: 1, cursor });
      seen.push(...page.items.map(({ id }) => id));
      cursor = page.next_cursor;
    }
    expect(seen).toEqual(['parent~n', 'parent', 'asks', 'bad', 'ok']);
    await expect(history.runs(ORG, { cursor: 'nonsense' })).rejects.toMatchObject({ code: 'usage' });
  });

  it('hold the approvals that wait, until they are answered or cancelled', async () => {
    expect((await history.approvals(ORG)).items).toMatchObject([
      { run_id: 'asks', flow: 'asking', key: 'n' },
      { run_id: 'parent~n' },
    ]);
    await process.settle(process.approve('asks', 'n'));
    await process.settle(process.runtime.cancel('parent'));
    expect((await history.approvals(ORG)).items).toEqual([]);
  });

  it('come out the same when rebuilt, and when events are delivered again', async () => {
    await history.feed.catchUp();
    await process.settle(process.approve('asks', 'n'));
    await history.feed.catchUp();
    const tables = await dump();
    let position = '';
    for await (const batch of world.store.readAll()) {
      const changes = new Changes();
      changes.add(batch);
      expect(await history.projection.save('again', position, (position = batch.position), changes)).toBe(true);
      expect(await dump()).toEqual(tables);
    }
    await history.projection.reset();
    await history.feed.catchUp();
    expect(await dump()).toEqual(tables);
  });
});

it('gives a queued run the outputs of the one that it waited for', async () => {
  process = world.boot({ pastRuns: async () => history.pastRuns(ORG) });
  const flow = one(step('n'), {
    concurrency: { key: 'k', limit: 1 },
    outputs: { mark: '(run.previous.mark | default(0)) + 1' },
  });
  const runs = await Promise.all(
    ['r1', 'r2', 'r3'].map(async (id) =>
      process.runtime.watchRun(await process.start(id, flow), {
        until: 'end',
        read: ({ ending }: any) => ending.outputs.mark,
      }),
    ),
  );
  expect(runs).toEqual([1, 2, 3]);
});

it('records a skip, and lists no run for it', async () => {
  const flow = { ...ask, concurrency: { key: 'k', limit: 1, on_limit: 'skip' } };
  await Promise.allSettled([process.start('r1', flow), process.start('r2', flow)]);
  await expect(process.start('r3', flow)).rejects.toMatchObject({ code: 'skipped' });
  expect([await ids(), (await history.skips(ORG, 'asking')).items.length]).toEqual([['r1'], 2]);
});

it('keeps organisations apart, whatever id is asked for', async () => {
  const { presence, handlers } = process;
  const [first, acme] = [ORG, 'acme'].map(
    (name) => new Runtime({ store: organisationStore(world.store, name), presence, handlers }),
  );
  await acme!.watchRun(await acme!.start(() => process.compile(ask), { id: 'r' }), { until: 'rest', read: () => {} });
  expect([await ids(), (await history.runs('acme')).items.length]).toEqual([[], 1]);
  for (const id of ['r', 'acme/r']) await expect(first!.reader.show(id)).rejects.toMatchObject({ code: 'unknown_run' });
});

describe('the dispatcher', () => {
  const errors: string[] = [];
  async function serve(options = {}) {
    process = world.boot({ serves: true, ...options });
    const dispatcher = new Dispatcher(history.workIndex(), {
      runtimeOf: () => process.runtime,
      clock: world.clock,
      onError: (_, id) => errors.push(id!),
    });
    const tick = () => dispatcher.tick().then(() => world.quiet());
    await tick();
    return tick;
  }
  const status = async (id: string) => (await process.show(id)).status;

  it('takes on the runs of a process that died, and not of one that lives', async () => {
    const living = world.boot();
    await living.start('theirs', one(step('n', { hangs: true })));
    process.lifespan = 2;
    void process.start('orphan', one(step('n')));
    await world.quiet();
    await serve();
    expect([await status('orphan'), process.runtime.hosted('theirs')?.id]).toEqual(['completed', undefined]);
    await living.runtime.close();
  });

  it('leaves a sleeping run asleep until its timer is due', async () => {
    await process.start('r', one({ type: 'subflow', flow: 'child' }), { child: one({ type: 'wait', duration: 3600 }) });
    await world.quiet();
    await process.runtime.close();
    const tick = await serve();
    expect(process.runtime.host.runs.size).toBe(0);
    world.now += 3_599_000;
    await tick();
    await world.pass(1000);
    expect(await status('r')).toBe('completed');
  });

  it('wakes a run that its own server put to sleep for long, which kept no alarm for it', async () => {
    const tick = await serve({ sleepy: true });
    await process.start('r', one({ type: 'wait', duration: 3600 }));
    expect(await world.pass(3_600_000)).toBe(false);
    await tick();
    expect(await status('r')).toBe('completed');
  });

  it.each([1, 2, Infinity])(
    'delivers an event whose sender died after %d appends, while no server ran',
    async (lifespan) => {
      await process.settle(process.start('r', one({ type: 'wait_event', event: 'e', correlation: 'c' })));
      await process.runtime.close();
      void Object.assign(world.boot(), { lifespan }).runtime.mailboxes.emit({ event: 'e', correlation: 'c' });
      await world.quiet();
      const tick = await serve();
      await tick();
      await tick();
      expect([await status('r'), (await dump())[3]]).toEqual(['completed', []]);
    },
  );

  it('makes up for a notice that was lost', async () => {
    jest.spyOn(world, 'watch').mockReturnValueOnce(() => {});
    const tick = await serve();
    await process.settle(process.start('r', one({ type: 'wait_event', event: 'e', correlation: 'c' })));
    await world.boot().runtime.mailboxes.emit({ event: 'e', correlation: 'c' });
    expect(await status('r')).toBe('waiting');
    await tick();
    expect(await status('r')).toBe('completed');
  });

  it('does not claim a run again at every tick when it cannot go on once claimed', async () => {
    const tick = await serve();
    let claims = 0;
    process.meddle = ({ stream, events }, store) => {
      claims += Number(events[0]!.type === 'run_claimed');
      return stream.startsWith('event-') ? Promise.reject(new Error('corrupt')) : store();
    };
    await process.start('r', one({ type: 'wait_event', event: 'e', correlation: 'c' }));
    await world.quiet();
    for (let ticks = 0; ticks < 20; ticks++, world.now += 250) await tick();
    expect(claims).toBe(3);
  });

  it('does not read a run again that has ended here since the index was written', async () => {
    const tick = await serve();
    await process.start('r', one({ type: 'wait', duration: 1 }));
    await history.feed.catchUp();
    await world.pass(1000);
    const resume = jest.spyOn(process.runtime, 'resume');
    jest.spyOn(history.feed, 'catchUp').mockResolvedValueOnce();
    await tick();
    await tick();
    expect([await status('r'), resume.mock.calls]).toEqual(['completed', []]);
  });

  it('reports a run whose handler is missing, and does not try it again at once', async () => {
    const first = world.boot({ handlers: { own: () => new Promise(() => {}) } });
    await first.start('r', one(step('n', {}, { handler: 'own' })));
    await first.runtime.close();
    await (
      await serve()
    )();
    expect(errors).toEqual(['r']);
  });
});
