import { mkdirSync } from 'node:fs';
import { openSqliteHistory, prune, type History } from '#libs/history';
import { digest } from '#libs/runtime';
import { start } from '../../engine/test/rig.js';
import { newFolder } from '../../event-store/test/support.js';
import { World, type Process } from '../../runtime/test/world.js';

const DAY = 86_400_000;
const waiter = {
  name: 'waiter',
  concurrency: { limit: 1, key: '{{ inputs.order }}', on_limit: 'skip' },
  nodes: [start, { id: 'w', type: 'wait_event', event: 'paid', correlation: '{{ inputs.order }}' }],
  edges: ['start -> w'],
  outputs: { data: 'w.data' },
};

let world: World;
let process: Process;
let history: History;
beforeEach(() => {
  world = new World();
  process = world.boot();
  history = openSqliteHistory(undefined, world.store);
});

const wait = (id: string, order: string) => process.settle(process.start(id, waiter, {}, { order }));
const emit = (correlation: string, data: string, id?: string, by = process) =>
  by.runtime.mailboxes.emit({ event: 'paid', correlation, data, id });
const pruneAll = (before = world.now + 1) => prune(history, world.store, { before, now: world.now });
async function stored(prefix: string) {
  const events = [];
  for await (const batch of world.store.readAll({ prefix })) events.push(...batch.events);
  return events;
}
async function rows(table: 'skips' | 'untold_waiters') {
  await history.feed.catchUp();
  return history.projection.database.selectFrom(table).selectAll().execute();
}

it('leaves one small event of each mailbox and gate after a prune, and knows the ids', async () => {
  for (const order of 'abc') {
    await emit(order, 'secret'.repeat(1000), 'id');
    await wait(order, order);
  }
  expect((await pruneAll()).values).toBe(0);
  const left = [...(await stored('event-')), ...(await stored('gate-'))];
  expect(left.map((event) => JSON.stringify(event).length < 300)).toEqual(Array(6).fill(true));
  const head = await world.store.head();
  await prune(history, world.store, { before: 0 });
  expect(await world.store.head()).toBe(head);
  expect([(await emit('a', 'again', 'id')).repeated, (await emit('a', 'new')).repeated]).toEqual([true, false]);
  expect((await wait('next', 'a')).outputs).toEqual({ data: 'new' });
});

it('prunes an event that no run took only once it has expired and is old enough', async () => {
  await emit('a', 'untaken');
  const isKept = async (before?: number) => (
    await pruneAll(before),
    JSON.stringify(await stored('event-')).includes('untaken')
  );
  world.now += 6 * DAY;
  expect(await isKept()).toBe(true);
  world.now += 2 * DAY;
  expect([await isKept(world.now - 30 * DAY), await isKept()]).toEqual([true, false]);
});

it('lists the same skips after their gate is trimmed, those of format 1 too', async () => {
  const stream = `gate-${digest('["waiter","a"]')}`;
  const events = [{ type: 'run_skipped', run: 'old', flow: 'waiter', key: 'a', at: 1 }];
  await world.store.append({ stream, expected: 0, id: 'old', version: 1, events });
  await wait('inside', 'a');
  await expect(wait('new', 'a')).rejects.toMatchObject({ code: 'skipped' });
  const before = await rows('skips');
  await pruneAll(0);
  await history.projection.reset();
  expect([before.length, (await stored(stream)).length]).toEqual([2, 1]);
  expect(await rows('skips')).toEqual(expect.arrayContaining(before));

  await prune(history, world.store, { before: world.now + 1, flow: 'other' });
  expect(await rows('skips')).toHaveLength(2);
  await pruneAll(world.now);
  expect([await rows('skips'), await stored('gate-skip')]).toMatchObject([[{ run_id: 'new' }], [{ run: 'new' }]]);
});

it("deletes format 1's copy of an event that had an id, and still knows the id", async () => {
  const [data, at] = ['secret', world.now];
  const streams = {
    [`emit-${digest('id')}`]: { type: 'event_accepted', event: 'paid', correlation: 'a', data, at },
    [`event-${digest('["paid","a"]')}`]: { type: 'event_emitted', id: 'id', data, at },
  };
  for (const [stream, event] of Object.entries(streams))
    await world.store.append({ stream, expected: 0, id: stream, version: 1, events: [event] });
  expect((await wait('taker', 'a')).outputs).toEqual({ data });
  await emit('b', 'other');
  await wait('latest', 'b');
  await pruneAll();
  expect(JSON.stringify(await stored(''))).not.toContain(data);
  expect((await emit('a', 'again', 'id')).repeated).toBe(true);
});

it('finds untold waiters whose mark has been trimmed, and drops those whose acknowledgement has', async () => {
  await wait('r', 'a');
  await process.runtime.close();
  void emit('a', 'x', undefined, Object.assign(world.boot(), { lifespan: 1 }));
  await world.quiet();
  const before = await rows('untold_waiters');
  const mailbox = world.boot().runtime.mailboxes.mailbox(before[0]!.stream);
  await mailbox.compact();
  await history.projection.reset();
  expect(await rows('untold_waiters')).toEqual(before);
  await world.boot().runtime.mailboxes.mailbox(mailbox.name).recover();
  await mailbox.compact();
  expect([await rows('untold_waiters'), await stored('inbox-r')]).toMatchObject([[], [{ effect: 'w' }]]);
});

it("keeps a folder's read models when the last append that they took in has been trimmed", async () => {
  const folder = newFolder();
  mkdirSync(folder);
  const generation = async () => {
    const opened = openSqliteHistory(folder, world.store);
    expect((await opened.runs('default')).items).toHaveLength(1);
    return opened.projection.position('generation').finally(() => opened.close());
  };
  await wait('r', 'a');
  await process.runtime.vars.set('x', 1);
  const first = await generation();
  await process.runtime.vars.compact();
  expect(await generation()).toBe(first);
});
