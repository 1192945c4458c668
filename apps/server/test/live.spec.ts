import { once } from 'node:events';
import { get, type IncomingMessage, type ServerResponse } from 'node:http';
import type { LiveEvent } from '#libs/client';
import { chain, serveHere, until, type TestServer } from './support.js';

const looping = (node: object) => ({
  max_total_node_executions: 100_000,
  nodes: [
    { id: 'start', type: 'start' },
    { id: 'each', type: 'loop', loop_mode: 'count', count: 'inputs.count' },
    { id: 'work', ...node },
    { id: 'back', type: 'loop_end', loop_ref: 'each' },
  ],
  edges: ['start -> each', 'each.iterate -> work', `work${'prompt' in node ? '.approved' : ''} -> back`],
});

let eddy: TestServer;
const feedsOpen = (count: number) =>
  until(async () => (await eddy.call('GET /metrics')).text.includes(`eddy_live_feeds ${count}\n`));
const revisionsOf = (events: LiveEvent[]) =>
  events.flatMap(({ event, data }) => (event === 'event' ? [data.revision] : []));

async function open(id: string, key = eddy.apiKey) {
  const request = get(`${eddy.url}/v1/runs/${id}/live`, { headers: { authorization: `Bearer ${key}` } });
  return (await once(request, 'response'))[0] as IncomingMessage;
}

beforeAll(async () => {
  eddy = await serveHere({ env: { EDDY_MAX_FEEDS: '2' }, handlers: { wide: (_, ctx) => ctx.key.padEnd(50_000) } });
  await eddy.client.flows.commit('asks', looping({ type: 'approval', prompt: '?' }));
  await eddy.client.flows.commit('quick', looping({ type: 'step', handler: 'echo' }));
  await eddy.client.flows.commit('wide', looping({ type: 'step', handler: 'wide' }));
});

it('tells of each iteration that lasts, and carries on from the last event seen', async () => {
  const { runs } = eddy.client;
  const { id } = await runs.start('asks', { inputs: { count: 3 } });
  const seen: LiveEvent[] = [];
  for (const [index, key] of ['work', 'work#2', 'work#3'].entries()) {
    for await (const event of runs.live(id, { after: revisionsOf(seen).at(-1) })) {
      seen.push(event);
      if (event.event === 'progress' && event.data.loops[0]?.text === `iteration ${index + 1} of 3`) break;
    }
    await feedsOpen(0);
    await runs.answer(id, { key, decision: 'approved' });
  }
  for await (const event of runs.live(id, { after: revisionsOf(seen).at(-1) })) seen.push(event);
  const run = await runs.get(id);
  expect(revisionsOf(seen)).toEqual(Array.from({ length: run.revision }, (_, index) => index + 1));
  expect(seen.at(-1)).toEqual({ event: 'end', data: run });
});

it('coalesces the progress of a fast run', async () => {
  const { id } = await eddy.client.runs.start('quick', { inputs: { count: 2000 } });
  const kinds: string[] = [];
  for await (const { event } of eddy.client.runs.live(id, { events: false })) kinds.push(event);
  expect([[...new Set(kinds)], kinds.length < 1000]).toEqual([['progress', 'end'], true]);
});

it('follows a run that another server owns', async () => {
  const second = await serveHere({ flags: { data: eddy.data } });
  const { id } = await eddy.client.runs.start('asks', { inputs: { count: 1 } });
  const feed = second.client.runs.live(id, { events: false });
  expect((await feed.next()).value).toMatchObject({ data: { status: 'waiting' } });
  await eddy.client.runs.answer(id, { key: 'work', decision: 'approved' });
  let last;
  for await (last of feed);
  expect(last).toMatchObject({ event: 'end', data: { status: 'completed' } });
  await second.server.close();
});

it('holds little for a reader that does not read', async () => {
  const { id } = await eddy.client.runs.start('wide', { inputs: { count: 600 } }, { wait: 60 });
  const served = once(eddy.server.app.getHttpServer(), 'request');
  const response = await open(id);
  const writing = (await served)[1] as ServerResponse;
  for (let written = -1; written !== writing.socket!.bytesWritten; await feedsOpen(1))
    written = writing.socket!.bytesWritten;
  expect(writing.writableLength).toBeLessThan(200_000);
  let bytes = 0;
  for await (const chunk of response) bytes += chunk.length;
  expect(bytes).toBeGreaterThan(600 * 50_000);
});

it('sends a comment at each heartbeat', async () => {
  const { id } = await eddy.client.runs.start('asks', { inputs: { count: 1 } });
  const intervals = jest.spyOn(globalThis, 'setInterval');
  const response = await open(id);
  intervals.mock.calls.find(([, ms]) => ms === 15_000)![0]();
  intervals.mockRestore();
  for await (const chunk of response) if (/^:$/m.test(chunk)) break;
  await feedsOpen(0);
  expect(response.headers['content-type']).toBe('text/event-stream');
});

it('bounds the open feeds, and ends one whose key is revoked', async () => {
  await eddy.client.flows.commit('held', chain({ ask: { type: 'approval', prompt: '?' } }));
  const { id } = await eddy.client.runs.start('held');
  const key = await eddy.client.keys.create('leaked', 'read');
  const [kept, leaked] = [await open(id), await open(id, key.key)];
  expect((await eddy.call(`GET /v1/runs/${id}/live`)).status).toBe(429);
  await eddy.client.keys.revoke(key.id);
  await once(leaked.resume(), 'end');
  await feedsOpen(1);
  kept.destroy();
  await feedsOpen(0);
});

it('shows and follows a run whose handlers the server lacks', async () => {
  const first = await serveHere({ handlers: { own: () => 1 } });
  await first.client.flows.commit('needs', chain({ ask: { type: 'approval', prompt: '?' }, a: { handler: 'own' } }));
  const { id } = await first.client.runs.start('needs', {});
  await first.server.close();

  const bare = await serveHere({ flags: { data: first.data } });
  expect(await bare.call(`GET /v1/runs/${id}?wait=0.05`)).toMatchObject({ status: 200, json: { status: 'waiting' } });
  const waited = bare.call(`GET /v1/runs/${id}?wait=60`);
  const statuses: string[] = [];
  for await (const { event, data } of bare.client.runs.live(id, { events: false })) {
    if (!('status' in data) || event === 'event' || statuses.push(data.status) > 1) continue;
    const able = await serveHere({ flags: { data: first.data }, handlers: { own: () => 1 } });
    await able.client.runs.answer(id, { key: 'ask', decision: 'approved' });
  }
  expect([statuses[0], statuses.at(-1), (await waited).json.status]).toEqual(['waiting', 'completed', 'completed']);
});
