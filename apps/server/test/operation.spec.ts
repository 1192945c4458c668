import { chain, serveHere, until, type TestServer } from './support.js';
import { gate, workerOf } from './worker-support.js';

let eddy: TestServer;
beforeAll(async () => {
  eddy = await serveHere();
});

it('lists a worker as it fills, stops and goes, with the queues of its handlers', async () => {
  const { client } = eddy;
  expect(await client.workers()).toEqual({ items: [], total: 0, queues: [] });
  const { opened, open } = gate();
  const worker = await workerOf(eddy, { idle() {}, slow: () => opened }, { name: 'one', concurrency: 2 });
  await client.flows.commit('slow', chain({ a: { type: 'step', handler: 'slow' } }));
  for (let count = 0; count < 5; count++) await client.runs.start('slow');
  await until(async () => (await client.workers()).queues[0]!.waiting === 3);
  expect(await client.workers()).toEqual({
    items: [
      { id: expect.any(String), name: 'one', handlers: ['idle', 'slow'], state: 'ready', concurrency: 2, running: 2 },
    ],
    total: 1,
    queues: [
      { handler: 'slow', workers: 1, waiting: 3 },
      { handler: 'idle', workers: 1, waiting: 0 },
    ],
  });

  const stopped = worker.stop();
  await until(async () => (await client.workers()).items[0]!.state === 'stopping');
  open();
  await stopped;
  const queues = ['idle', 'slow'].map((handler) => ({ handler, workers: 0, waiting: null }));
  expect(await client.workers()).toEqual({ items: [], total: 0, queues });
});

it("gives the broker's own view to no API key", async () => {
  await workerOf(eddy, { idle() {} });
  const headers = { authorization: `Bearer ${eddy.apiKey}` };
  expect((await fetch(`${eddy.server.url}/v1/peers/workers/default`, { headers })).status).toBe(401);
});

it('pages through the flows that have schedules, without the archived ones', async () => {
  const { client } = eddy;
  const schedules = [{ cron: '0 2 29 2 *', timezone: 'Asia/Tokyo', inputs: { region: 'jp' } }];
  for (const name of ['c', 'b', 'a'])
    await client.flows.commit(name, { nodes: [{ id: 'start', type: 'start', schedules }], edges: [] });
  await client.flows.archive('b');
  const first = await client.schedules({ limit: 1 });
  const next = Array(3).fill(expect.stringMatching(/-02-29T02:00:00\+09:00$/));
  expect(first.items).toEqual([{ name: 'a', schedules: [{ ...schedules[0], next }], last_skip: null }]);
  expect(await client.schedules({ cursor: first.next_cursor! })).toMatchObject({
    items: [{ name: 'c' }],
    next_cursor: null,
  });
});
