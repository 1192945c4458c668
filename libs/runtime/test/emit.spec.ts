import { start } from '../../engine/test/rig.js';
import { World } from './world.js';

const WAITER = {
  nodes: [start, { id: 'paid', type: 'wait_event', event: 'paid', correlation: '42' }],
  edges: ['start -> paid'],
  outputs: { data: 'paid.data' },
};
const sender = (params = {}) => ({
  nodes: [
    start,
    { id: 'tell', type: 'step', handler: 'emit', params: { event: 'paid', correlation: 42, data: 'sent', ...params } },
  ],
  edges: ['start -> tell'],
});

/** Gives what two new runs receive. */
async function received(world: World) {
  const process = world.boot();
  const data = [];
  for (const id of ['first', 'second']) data.push((await process.settle(process.start(id, WAITER))).outputs?.data);
  return data;
}

it.each([2, 3, 4])('sends one event although its process dies after %i appends', async (lifespan) => {
  const world = new World();
  const dying = Object.assign(world.boot(), { lifespan });
  void dying.start('r', sender());
  await world.quiet();
  expect(dying.dead).toBe(true);
  // Closing stops the timer of the attempt that the process was in.
  void dying.runtime.close(0);
  const next = world.boot();
  await next.settle(next.runtime.resume('r'));
  expect((await next.show('r')).status).toBe('completed');
  expect(await received(world)).toEqual(['sent', undefined]);
});

it.each([
  [{}, 'sent'],
  [{ id: 'the payment' }, undefined],
])('from two runs with %j gives a second waiter %s', async (params, second) => {
  const world = new World();
  const process = world.boot();
  for (const id of ['a', 'b']) await process.settle(process.start(id, sender(params)));
  expect(await received(world)).toEqual(['sent', second]);
});

it.each([
  [{ date: 1 }, 'no parameter "date"'],
  [{ correlation: { id: 42 } }, '"correlation" to be text or a number'],
  [{ data: "{{ secret('EMITTED') }}" }, 'cannot send a secret'],
])('refuses %j', async (params, message) => {
  process.env.EDDY_SECRET_EMITTED = 'not for the mailbox';
  const world = new World();
  const sending = world.boot();
  expect((await sending.settle(sending.start('r', sender(params)))).error!.message).toContain(message);
  expect(await received(world)).toEqual([undefined, undefined]);
});
