import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Settings } from '../src/index.js';
import { chain, serveHere, spawnServer, temporaryFolder, until } from './support.js';

const HANDLERS = `
  const { appendFileSync, existsSync } = require('node:fs');
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  module.exports = {
    note: (_, ctx) => (appendFileSync(__dirname + '/calls', [ctx.runId, ctx.key, ctx.idempotencyKey].join(' ') + '\\n'), sleep(5)),
    held: async () => { while (!existsSync(__dirname + '/go')) await sleep(10); },
    stray: () => { console.log('chatter'); setImmediate(() => { throw new Error('astray'); }); },
  };`;

function site() {
  const folder = temporaryFolder();
  const path = (name: string) => join(folder, name);
  writeFileSync(path('handlers.cjs'), HANDLERS);
  const spawn = (env = {}) => spawnServer({ data: path('data'), args: ['--handlers', path('handlers.cjs')], env });
  const calls = () => (existsSync(path('calls')) ? readFileSync(path('calls'), 'utf8').trim().split('\n') : []);
  return { path, spawn, calls };
}

it('ends every acknowledged run once after a SIGKILL under fifty clients', async () => {
  const { spawn, calls } = site();
  const first = await spawn();
  const note = { handler: 'note' };
  await first.client.flows.commit(
    'f',
    chain({ a: note, nap: { type: 'wait', duration: 0.2 }, b: note }, { outputs: { n: 'inputs.n' } }),
  );
  const acknowledged = new Map<number, string>();
  let sent = 0;
  const clients = Array.from({ length: 50 }, async () => {
    for (;;) {
      const n = sent++;
      acknowledged.set(n, (await first.client.runs.start('f', { inputs: { n } }, { idempotencyKey: `k${n}` })).id);
      if (acknowledged.size === 400) void first.stop('SIGKILL');
    }
  });
  await Promise.allSettled(clients);
  await first.stop('SIGKILL');

  const { runs } = (await spawn()).client;
  // Only lists are read until then, so it is the server that carries the runs on.
  await until(async () => (await runs.list({ status: 'running' })).items.length === 0);
  const completed = (await runs.list({ status: 'completed', limit: 1000 })).items.map(({ id }) => id);
  expect([...acknowledged.values()].filter((id) => !completed.includes(id))).toEqual([]);

  // Each client sends its calls again, the unanswered one included.
  const again = await Promise.all(
    Array.from({ length: sent }, (_, n) => runs.start('f', { inputs: { n } }, { idempotencyKey: `k${n}`, wait: 30 })),
  );
  expect(again.filter(({ id, outputs }, n) => outputs?.n !== n || id !== (acknowledged.get(n) ?? id))).toEqual([]);
  expect((await runs.list({ limit: 1000 })).items).toHaveLength(sent);
  expect(new Set(calls()).size).toBe(sent * 2);
});

it('lets a step in flight finish when it is stopped, begins no other, and answers those who wait', async () => {
  const { path, spawn, calls } = site();
  const first = await spawn({ EDDY_GRACE_SECONDS: '50' });
  const once = { on_interrupt: 'fail' };
  await first.client.flows.commit('f', chain({ a: { handler: 'held', ...once }, b: { handler: 'note', ...once } }));
  const waited = first.call('POST /v1/flows/f/runs?wait=600', { body: { id: 'r' } });
  await until(async () => (await first.call('GET /metrics')).text.includes('eddy_attempts_in_flight 1'));
  const stopped = first.stop();
  await until(async () => (await first.call('GET /health')).status === 503);
  expect((await first.call('POST /v1/flows/f/runs')).json).toMatchObject({ status: 503, code: 'stopping' });
  writeFileSync(path('go'), '');
  expect([(await waited).status, await stopped, calls()]).toEqual([202, 0, []]);

  expect((await (await spawn()).client.runs.get('r', { wait: 30 })).status).toBe('completed');
  expect(calls()).toHaveLength(1);
});

it('shows the first key once, and lets EDDY_API_KEY take its place', async () => {
  const { spawn } = site();
  const first = await spawn({ EDDY_API_KEY: '' });
  const key = first.greeting.api_key!;
  expect(first.greeting.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(first.log()).not.toContain(key);
  const second = await spawn({ EDDY_API_KEY: '' });
  expect([second.greeting.api_key, (await second.as(key).me()).role]).toEqual([null, 'admin']);
  const third = await serveHere({ flags: { data: first.data } });
  expect([(await third.call('GET /v1/me')).status, (await third.call('GET /v1/me', { key })).status]).toEqual([
    200, 401,
  ]);
});

it("logs a handler's stray throw and goes on", async () => {
  const eddy = await site().spawn();
  await eddy.client.flows.commit('f', chain({ a: { handler: 'stray' } }));
  await eddy.client.runs.start('f');
  await until(() => eddy.log().includes('astray'));
  expect((await eddy.call('GET /metrics')).text).toContain('eddy_faults_total{kind="stray"} 1');
});

it('refuses a port in use, and keeps the first key for a start that works', async () => {
  const port = new URL((await serveHere()).url).port;
  const [data, env] = [temporaryFolder(), { EDDY_API_KEY: '' }];
  await expect(spawnServer({ data, env, args: ['--port', port] })).rejects.toThrow('the port is in use');
  expect((await serveHere({ flags: { data }, env })).server.apiKey).toMatch(/^eddy_/);
});

it.each([
  [{ EDDY_PORT: 'http' }, 'EDDY_PORT must be a whole number'],
  [{ EDDY_PORT: '70000' }, '65535'],
  [{ EDDY_LOG_LEVEL: 'loud' }, 'debug, info'],
  [{ EDDY_API_KEY: 'two words' }, 'without spaces'],
  [{ EDDY_ENCRYPTION_KEY: 'short' }, 'at least 32'],
  [{ EDDY_ENCRYPTION_KEY_FILE: '.eddy/key' }, 'outside the data folder'],
])('refuses the setting %j', (env, message) => {
  expect(() => new Settings({}, env)).toThrow(message);
});

it('refuses a folder of flows that is not there', async () => {
  await expect(serveHere({ flags: { flows: join(temporaryFolder(), 'nope') } })).rejects.toThrow('needs a folder');
});
