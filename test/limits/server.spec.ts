import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { pipeline, Readable } from 'node:stream';
import type { EddyClient } from '#libs/client';
import { spawnServer, until, type SpawnedServer } from '../../apps/server/test/support.js';
import { chain, Sandbox } from '../support/eddy.js';
import { CAPPED, COSTLY, FLOWS, INPUTS, RUNS } from './capped.js';
import { ENDLESS, endlessSite, forever } from './endless.js';

const CALLS_MAX = 200;
const SMALL = chain({ id: 'a', handler: 'echo' });
const site = endlessSite();
let server: SpawnedServer;
let bystander: EddyClient;

beforeAll(async () => {
  server = await spawnServer({ env: { ...CAPPED, EDDY_HTTP_ALLOW: site.host(), EDDY_MAX_CALLS: String(CALLS_MAX) } });
  bystander = server.as((await server.client.organisations.create('bystander')).key);
  for (const client of [server.client, bystander]) await client.flows.commit('small', SMALL);
});

async function expectServed() {
  expect((await bystander.runs.start('small', {}, { wait: 50 })).status).toBe('completed');
}

/** Another organisation runs its flow again and again, until the trouble is over and once more. */
async function beside<Result>(trouble: Promise<Result>) {
  let isOver = false;
  void trouble.catch(() => {}).then(() => (isOver = true));
  while (!isOver) await expectServed();
  await expectServed();
  return trouble;
}

async function expectRefused(route: string, body: string, says: RegExp) {
  const { status, text } = await beside(server.call(route, { body }));
  expect([[400, 413, 422].includes(status), says.test(text) || text.slice(0, 500)]).toEqual([true, true]);
}

async function expectFailed(flow: object, says: RegExp) {
  await server.client.flows.commit('trouble', flow);
  expect((await beside(server.client.runs.start('trouble', {}, { wait: 55 }))).error?.message).toMatch(says);
}

it.each(FLOWS)('refuses a flow %s', (_, flow, says) => expectRefused('PUT /v1/flows/trouble', flow(), says));

it.each(INPUTS.slice(1))('refuses an input %s', (_, input, says) =>
  expectRefused('POST /v1/flows/small/runs', `{"inputs": ${input()}}`, says),
);

it('refuses a body with no end', async () => {
  const headers = { authorization: `Bearer ${server.apiKey}` };
  const call = request(`${server.url}/v1/flows/small/runs`, { method: 'POST', headers });
  pipeline(Readable.from(forever()), call, () => {});
  // The server may hang up on a sender that does not stop to read its answer.
  const answer = once(call, 'response').then(
    ([response]) => (response as IncomingMessage).statusCode,
    (error) => error.code,
  );
  expect([413, 'EPIPE', 'ECONNRESET']).toContain(await beside(answer));
  call.destroy();
});

it.each(RUNS)('fails a run that %s', (_, flow, says) => expectFailed(flow(), says));

it.each(ENDLESS)('fails a step whose response has no end: %s', (path, says) => expectFailed(site.flowFor(path), says));

it('turns away a flood of calls from one organisation only', async () => {
  await server.client.flows.commit('ask', chain({ id: 'ask', type: 'approval', prompt: '?' }));
  const { id } = await server.client.runs.start('ask');
  const statuses: number[] = [];
  const flood = Array.from({ length: 5 * CALLS_MAX }, async () => {
    const { status, json } = await server.call(`GET /v1/runs/${id}?wait=55`);
    statuses.push(status);
    return json;
  });
  await beside(until(() => statuses.length === 4 * CALLS_MAX));
  expect(new Set(statuses)).toEqual(new Set([429]));
  expect((await Promise.race(flood)).detail).toContain(`${CALLS_MAX} calls in flight`);
  // Its own next call would be turned away too.
  await new Sandbox().eddy(['cancel', id, '--data', server.data]);
  await Promise.all(flood);
  expect((await server.client.runs.get(id)).status).toBe('cancelled');
});

it.each([
  ['one after another', 1, []],
  ['after a thousand steps at once', 1000, ['call']],
])('serves others between costly expressions: %s', async (_, width, first) => {
  const body = [...first, 'burn'];
  const { client, stop } = await spawnServer({ env: CAPPED });
  await client.flows.commit('hog', {
    max_total_node_executions: 100_000,
    max_parallelism: 1000,
    nodes: [
      { id: 'start', type: 'start' },
      { id: 'each', type: 'foreach', items_expr: 'range(10000)', max_parallel_iterations: width },
      ...first.map((id) => ({ id, type: 'step', handler: 'echo' })),
      { id: 'burn', type: 'branch', cases: [{ id: 'never', when: `${COSTLY} < 0 or ${COSTLY} < 0` }] },
    ],
    edges: ['start -> each', `each.loop -> ${body.join(' -> ')}.else -> each`],
  });
  const { id } = await client.runs.start('hog');
  const burnt = async () => (await client.runs.steps(id, { node: 'burn', limit: 1000 })).items.length;
  await until(burnt);
  await client.flows.commit('small', SMALL);
  expect((await client.runs.start('small', {}, { wait: 50 })).status).toBe('completed');
  // Counting events alone, the engine would not have yielded before 300 of them.
  expect([(await client.runs.get(id)).status, (await burnt()) < 250]).toEqual(['running', true]);
  await stop('SIGKILL');
});

it('refuses to search a run with a costly expression', async () => {
  const nodes = Array.from({ length: 100 }, (_, n) => ({ id: `n${n}`, handler: 'echo' }));
  await server.client.flows.commit('long', chain(...nodes));
  const { id } = await server.client.runs.start('long', {}, { wait: 50 });
  await expectRefused(`POST /v1/runs/${id}/search`, JSON.stringify({ expression: `${COSTLY} < 0` }), /too costly/);
});
