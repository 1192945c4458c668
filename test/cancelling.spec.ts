import { openSqliteHistory } from '#libs/history';
import { Dispatcher } from '#libs/runtime';
import { start, step } from '../libs/engine/test/rig.js';
import { Inbox } from '../libs/runtime/src/coordination/inbox.js';
import { World } from '../libs/runtime/test/world.js';

const chain = (...nodes: { id: string }[]) => ({
  nodes: [start, ...nodes],
  edges: nodes.map(({ id }, index) => {
    const before = nodes[index - 1]?.id ?? 'start';
    return `${before === 'ask' ? 'ask.approved' : before} -> ${id}`;
  }),
});
const undoable = (handler: string, undo: string) => step(handler, {}, { handler, compensate: { handler: undo } });
const ask = { id: 'ask', type: 'approval', prompt: '?' };
const sub = { id: 'sub', type: 'subflow', flow: 'child' };
const child = chain(undoable('charge', 'refund'), ask, undoable('ship', 'recall'));
const order = chain(undoable('reserve', 'release'), sub, undoable('mail', 'apologise'));
const ALL = ['reserve', 'release', 'charge', 'refund', 'ship', 'recall', 'mail', 'apologise'];

let world: World;
let called: string[];
const boot = (names: string[], options = {}) =>
  world.boot({ handlers: Object.fromEntries(names.map((name) => [name, () => called.push(name)])), ...options });

beforeEach(async () => {
  world = new World();
  called = [];
  const first = boot(ALL);
  await first.settle(first.start('r', order, { child }));
  await first.runtime.close();
  called = [];
});

it("needs only the handlers of what a run and its child owe, and not those of steps or of what they haven't reached", async () => {
  const process = boot(['release', 'refund']);
  await process.settle(process.runtime.cancel('r'));
  expect([(await process.show('r')).status, called]).toEqual(['cancelled', ['refund', 'release']]);
});

it.each([
  [[], 'release, refund'],
  [['release'], 'refund'],
])('is refused by name, and leaves the run as it was, with only %j', async (names, missing) => {
  await expect(boot(names).runtime.cancel('r')).rejects.toMatchObject({
    code: 'unknown_handler',
    message: expect.stringContaining(`not loaded: ${missing}.`),
  });
  const process = boot(ALL);
  expect((await process.settle(process.approve('r', 'sub/ask'))).status).toBe('completed');
});

it('cancels a child without the handlers of its parent', async () => {
  const process = boot(['refund']);
  expect([(await process.settle(process.runtime.cancel('r~sub'))).status, called]).toEqual(['cancelled', ['refund']]);
});

it('needs no handler while a process that has them owns the run', async () => {
  const owner = boot(ALL);
  await owner.settle(owner.runtime.resume('r'));
  const process = boot([]);
  await process.runtime.cancel('r');
  expect([(await process.show('r')).status, called]).toEqual(['cancelled', ['refund', 'release']]);
  await process.runtime.close();
});

it('calls no step again that a crash caught in flight', async () => {
  const dying = world.boot({ handlers: { hang: () => new Promise(() => {}) } });
  await dying.start('h', chain(step('a', {}, { handler: 'hang', timeout_seconds: 0.5 })));
  await world.quiet();
  dying.kill();
  const process = boot([]);
  await process.settle(process.runtime.cancel('h'));
  expect((await process.show('h')).by.a).toMatchObject({ status: 'cancelled' });
});

it('calls no step whose turn comes as the run is claimed', async () => {
  const first = boot(ALL);
  await first.start('late', chain({ id: 'nap', type: 'wait', duration: 5 } as never, undoable('reserve', 'release')));
  await first.runtime.close();
  world.now += 5000;
  const process = boot([]);
  const outcome = await process.settle(process.runtime.cancel('late')).then(({ status }) => status, String);
  expect([outcome, called]).toEqual(['cancelled', []]);
});

it('is refused by name, and leaves the run to another, if it comes to owe more before it reads the cancel', async () => {
  const first = boot(ALL);
  const flow = { nodes: [start, ask, undoable('reserve', 'release'), { ...ask, id: 'hold' }] };
  const edges = ['start -> ask', 'ask.rejected -> reserve -> hold', 'hold.rejected -> END'];
  const no = (key: string) =>
    ({ type: 'approval_answered', key, decision: 'rejected', payload: null, by: 'x' }) as const;
  await first.settle(first.start('old', { ...flow, edges }));
  for (const key of ['ask', 'hold']) await first.settle(first.runtime.answer('old', no(key)));
  await first.settle(first.runtime.retry('old', { id: 'new' }));
  await first.runtime.close();
  await new Inbox(world.store, 'new').append(no('ask'));

  await expect(boot([]).runtime.cancel('new')).rejects.toThrow('not loaded: release.');
  await world.quiet();
  const process = boot(['release']);
  expect([(await process.settle(process.runtime.resume('new'))).status, called]).toEqual([
    'cancelled',
    ['reserve', 'release'],
  ]);
});

describe('a run that is already unwinding', () => {
  beforeEach(async () => {
    const process = boot([]);
    await process.settle(process.runtime.cancel('r', false));
    await process.runtime.close();
  });

  it('is resumed with the handlers of its compensations alone', async () => {
    await expect(boot(['refund']).runtime.resume('r')).rejects.toThrow('not loaded: release.');
    const process = boot(['release', 'refund']);
    expect((await process.settle(process.runtime.resume('r'))).status).toBe('cancelled');
  });

  it.each([
    [['release', 'refund'], 'cancelled', []],
    [['refund'], 'running', ['r', 'r~sub']],
  ])('on a server with %j is %s, and reported once if it is stuck', async (names, status, reported) => {
    const process = boot(names, { serves: true });
    const errors: string[] = [];
    const dispatcher = new Dispatcher(openSqliteHistory(undefined, world.store).workIndex(), {
      runtimeOf: () => process.runtime,
      clock: world.clock,
      onError: (_, id) => errors.push(id!),
    });
    for (let ticks = 0; ticks < 3; ticks++) await dispatcher.tick().then(() => world.pass(60_000));
    expect([(await process.show('r')).status, errors.sort()]).toEqual([status, reported]);
  });
});
