import fc from 'fast-check';
import type { EventStore, PositionedBatch } from '#libs/event-store';
import { Changes, openSqliteHistory, StoreFeed, type Projection } from '#libs/history';
import { start, step } from '../../engine/test/rig.js';
import { altered, flowOf, rowsOf } from '../../history/test/support.js';
import { World } from '../../runtime/test/world.js';
import { messagesOf } from '../src/messages.js';
import { addMessages } from '../src/projector.js';

/** Too long for a field of a message. */
const LONG = 'n'.repeat(9000);
const ASK = { type: 'approval', prompt: 'Go?', timeout_seconds: 3 };
const withLongId = (name: string, node: object) => flowOf(name, { ...node, id: LONG }, { edges: [`start -> ${LONG}`] });
const gated = (on_limit: string, key: string) => flowOf(on_limit, ASK, { concurrency: { key, limit: 1, on_limit } });

const FLOWS: Record<string, object> = {
  good: flowOf('good', step('n'), { outputs: { text: 'inputs.text' } }),
  bad: flowOf('bad', step('n', { throws: true })),
  asks: flowOf('asks', ASK),
  sleeps: flowOf('sleeps', { type: 'wait', duration: 2 }),
  listens: flowOf('listens', { type: 'wait_event', event: 'e', correlation: 'c' }),
  parent: flowOf('parent', { type: 'subflow', flow: 'asks' }),
  queues: gated('queue', 'k'),
  queuesLong: gated('queue', '{{ inputs.text }}'),
  skips: gated('skip', '{{ inputs.text }}'),
  longKey: withLongId('longKey', ASK),
  longChild: withLongId('longChild', { type: 'subflow', flow: 'parent' }),
};

const action = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({ start: fc.constantFrom(...Object.keys(FLOWS)), text: fc.constantFrom('a', LONG) }),
  },
  fc.record({ approve: fc.nat(5) }),
  fc.record({ cancel: fc.nat(5) }),
  fc.record({ emit: fc.constant(true) }),
  fc.record({ pass: fc.integer({ min: 1, max: 4000 }) }),
);

async function live(actions: Record<string, any>[]) {
  const world = new World();
  const process = world.boot();
  const subflows = { asks: FLOWS.asks!, parent: FLOWS.parent! };
  let started = 0;
  // Many of the actions are refused, such as an answer to a run that asks nothing.
  const tried = (work: Promise<unknown>) => void work.catch(() => {});
  await process.settle(process.start('first', FLOWS.good!, subflows, { text: 'a' }));
  for (const { start, text, approve, cancel, emit, pass = 1 } of actions) {
    if (start) {
      const bundle = process.compile(FLOWS[start]!, subflows);
      tried(process.runtime.start(() => bundle, { id: `r${started++}`, inputs: { text } }));
    }
    if (approve !== undefined) tried(process.approve(`r${approve}`, 'n'));
    if (cancel !== undefined) tried(process.runtime.cancel(`r${cancel}`));
    if (emit) tried(process.runtime.mailboxes.emit({ event: 'e', correlation: 'c' }));
    await world.pass(pass);
  }
  await process.runtime.close();
  await world.quiet();
  return world.store;
}

/** The store's appends, cut into batches of the sizes that `next` gives. */
async function* inParts(batches: AsyncIterable<PositionedBatch>, next: () => number) {
  for await (const batch of batches) {
    for (let from = 0, to; from < batch.events.length; from = to)
      yield { ...batch, after: batch.after + from, events: batch.events.slice(from, (to = from + next())) };
  }
}

async function messagesFor(batches: AsyncIterable<PositionedBatch>) {
  const messages = [];
  for await (const batch of batches) messages.push(...messagesOf(batch));
  return messages;
}

async function deliver(projection: Projection, store: EventStore, messages: { value: Buffer }[]) {
  const changes = new Changes();
  await addMessages(changes, messages, store);
  const offset = await projection.position('partition-0');
  expect(await projection.save('partition-0', offset, `${Number(offset) + 1}`, changes)).toBe(true);
}

async function rowsInFolder(store: EventStore) {
  const history = openSqliteHistory(undefined, store);
  await history.feed.catchUp();
  return rowsOf(history.projection.database).finally(() => history.close());
}

/** Holds a projection, fed in every way, to the rows that a folder's gets straight from the store. */
export function projectsTheSameRows(projectionOf: () => Projection, numRuns: number) {
  it('gives the same rows from the store and the topic, wherever appends are split and however they repeat', async () => {
    const projection = projectionOf();
    const sizes = fc.infiniteStream(fc.integer({ min: 1, max: 6 }));
    const property = fc.asyncProperty(
      fc.array(action, { maxLength: 14, size: 'max' }),
      sizes,
      async (actions, dice) => {
        const next = () => dice.next().value as number;
        const store = await live(actions);
        const expected = await rowsInFolder(store);
        const split = altered(store, { readAll: (options) => inParts(store.readAll(options), next) });
        const direct = new StoreFeed(split, projection);

        await projection.reset();
        // Each of these saves as little as it can.
        for (let saves = next() * 2; saves > 0; saves--) await direct.advance(0);
        await direct.catchUp();
        expect(await rowsOf(projection.database)).toEqual(expected);

        await projection.reset();
        const messages = await messagesFor(split.readAll());
        for (let from = 0, setbacks = next(); from < messages.length;) {
          await deliver(projection, store, messages.slice(from, (from += next())));
          const mishap = next();
          // A relay that takes over begins within what was sent, and a server that waits for it goes to the store.
          if (mishap === 1 && setbacks-- > 0) from = Math.max(0, from - next() * next());
          if (mishap === 2) await direct.advance(0);
        }
        expect(await rowsOf(projection.database)).toEqual(expected);
      },
    );
    await fc.assert(property, {
      seed: Number(process.env.EDDY_PROPERTY_SEED ?? 2027),
      numRuns: Number(process.env.EDDY_PROPERTY_RUNS ?? numRuns),
      endOnFailure: true,
    });
  });

  it('gives a run its time of ending when its last append is too large for one message', async () => {
    const world = new World();
    const process = world.boot();
    const nodes = [
      start,
      { id: 'f', type: 'foreach', items_expr: 'range(150) | list' },
      { id: 's', type: 'set_vars', assignments: [{ name: 'v', expr: 'inputs.text ~ loop.item' }] },
    ];
    const flow = { nodes, edges: ['start -> f', 'f.loop -> s', 's -> f', 'f.done -> END'] };
    await process.settle(process.start('r', flow, {}, { text: 'x'.repeat(4000) }));
    const messages = await messagesFor(world.store.readAll());
    expect(JSON.parse(String(messages.at(-1)!.value)).events.filter((event: object) => 'at' in event)).toEqual([]);

    const projection = projectionOf();
    await projection.reset();
    for (const message of messages) await deliver(projection, world.store, [message]);
    expect((await rowsOf(projection.database)).runs).toMatchObject([{ status: 'completed', ended_at: world.now }]);
  });
}
