import { digest } from '#libs/runtime';
import { start } from '../../engine/test/rig.js';
import { World } from './world.js';

const DAY = 86_400_000;
const waiter = (more = {}) => ({
  nodes: [start, { id: 'paid', type: 'wait_event', event: 'paid', correlation: '42', ...more }],
  edges: ['start -> paid'],
  outputs: { data: 'paid.data' },
});

let world: World;
beforeEach(() => {
  world = new World();
});

const emit = async (data: string, id?: string, event = 'paid', correlation = '42') =>
  (await world.boot().runtime.mailboxes.emit({ event, correlation, data, id })).repeated;
/** What a new run receives, if anything. */
async function received(id: string, flow = waiter()) {
  const process = world.boot();
  return (await process.settle(process.start(id, flow))).outputs?.data;
}

describe("an event's id", () => {
  it('is a repeat only under the same name and correlation', async () => {
    const others = [await emit('a', 'id', 'shipped'), await emit('b', 'id', 'paid', '41')];
    expect([...others, await emit('c', 'id'), await emit('d', 'id')]).toEqual([false, false, false, true]);
    expect([await received('r1'), await received('r2')]).toEqual(['c', undefined]);
  });

  it('is new to just one of those who send it at once', async () => {
    const repeats = await Promise.all(['a', 'b', 'c', 'd'].map((data) => emit(data, 'id')));
    expect(repeats.toSorted()).toEqual([false, true, true, true]);
    expect([await received('r1'), await received('r2')]).toEqual(['abcd'[repeats.indexOf(false)], undefined]);
  });

  it.each([
    ['that reached its mailbox', true],
    ['whose writer died between its two appends', false],
  ])('is known from an event of format 1 %s', async (_, arrived) => {
    const store = (stream: string, event: { type: string }) =>
      world.store.append({ stream, expected: 0, id: stream, version: 1, events: [event] });
    const first = { data: 'first', at: world.now };
    await store(`emit-${digest('id')}`, { type: 'event_accepted', ...{ event: 'paid', correlation: '42', ...first } });
    if (arrived) await store(`event-${digest('["paid","42"]')}`, { type: 'event_emitted', ...{ id: 'id', ...first } });
    expect([await emit('other', 'id', 'shipped'), await emit('second', 'id')]).toEqual([false, true]);
    expect([await received('r1'), await received('r2')]).toEqual(['first', undefined]);
  });
});

describe('a clock that was a month ahead for a moment', () => {
  async function whileAhead(work: () => Promise<unknown>) {
    world.now += 30 * DAY;
    await work();
    world.now -= 30 * DAY;
  }

  it('loses no early event, and keeps those that were too old from coming back', async () => {
    await emit('stale');
    world.now += 8 * DAY;
    await emit('fresh');
    const process = world.boot();
    await whileAhead(() => process.settle(process.start('r1', waiter())));
    await process.runtime.mailboxes.correctTime();
    expect([(await process.show('r1')).outputs, await received('r2')]).toEqual([{ data: 'fresh' }, undefined]);
  });

  it('does not make an event too late for the next waiter', async () => {
    await whileAhead(() => emit('x'));
    expect(await received('r', waiter({ timeout_seconds: 60 }))).toBe('x');
  });

  it('does not cost a sleeping waiter its place', async () => {
    const first = world.boot();
    await first.settle(first.start('r', waiter({ timeout_seconds: 3600 })));
    await first.runtime.close();
    await whileAhead(() => emit('x'));
    await emit('y');
    const second = world.boot();
    expect((await second.settle(second.runtime.resume('r'))).outputs).toEqual({ data: 'x' });
    expect(await received('r2')).toBe('y');
  });
});

it('loses no early event to a clock that was years behind for a moment', async () => {
  await emit('x');
  const { now } = world;
  world.now = 0;
  await emit('y');
  world.now = now;
  expect(await received('r')).toBe('x');
});
