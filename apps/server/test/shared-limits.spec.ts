import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createWorker } from '#libs/sdk';
import { chain, serveHere, until, type TestServer } from './support.js';

let eddy: TestServer;
const finishers: (() => void)[] = [];
const hold = () => new Promise<void>((finish) => finishers.push(finish));

it("keeps a worker's steps within a limit, and shows the queue and the time spent in it", async () => {
  eddy = await serveHere();
  const { client } = eddy;
  const worker = createWorker({ url: eddy.server.url, apiKey: eddy.apiKey, handlers: { hold } });
  try {
    const limit = { key: 'db', concurrency: 1 };
    await until(() =>
      client.flows.commit('holds', chain({ a: { type: 'step', handler: 'hold', limit } })).catch(() => {}),
    );
    const first = await client.runs.start('holds');
    await until(() => finishers.length === 1);
    const { id } = await client.runs.start('holds');
    await until(async () => (await client.runs.step(id, 'a')).queued_for === 'limit:db');
    expect(await client.limits()).toMatchObject({
      items: [{ key: 'db', concurrency: 1, running: 1, waiting: 1, runs: [{ run_id: id, waiting: 1 }] }],
    });
    expect(await client.limits({ prefix: 'x' })).toEqual({ items: [], total: 0 });

    finishers[0]!();
    await until(() => finishers.length === 2);
    finishers[1]!();
    for (const run of [first.id, id]) expect((await client.runs.get(run, { wait: 30 })).status).toBe('completed');
    const { attempts, queued_ms, attempt_log } = await client.runs.step(id, 'a');
    expect(queued_ms).toBeGreaterThan(0);
    expect([attempts, attempt_log]).toMatchObject([1, [{ queued_ms, worked_ms: expect.any(Number) }]]);
  } finally {
    await worker.stop();
  }
});

it('keeps the connections of http, the idle ones too, under their ceiling', async () => {
  let [open, peak] = [0, 0];
  const partners = [1, 2, 3].map(() =>
    createServer((_, response) => {
      setTimeout(() => {
        peak = Math.max(peak, open);
        response.end();
      }, 30);
    })
      .on('connection', (socket) => ((open += 1), socket.on('end', () => (open -= 1))))
      .listen(0, '127.0.0.1'),
  );
  await Promise.all(partners.map((partner) => once(partner, 'listening')));
  const hosts = partners.map((partner) => `127.0.0.1:${(partner.address() as AddressInfo).port}`);
  try {
    eddy = await serveHere({ env: { EDDY_MAX_HTTP_CONNECTIONS: '2', EDDY_HTTP_ALLOW: hosts.join() } });
    const { runs, flows } = eddy.client;
    await flows.commit('calls', chain({ a: { type: 'step', handler: 'http', params: { url: '{{ inputs.url }}' } } }));
    for (const host of hosts) {
      const start = () => runs.start('calls', { inputs: { url: `http://${host}/` } }, { wait: 30 });
      const ended = await Promise.all(Array.from({ length: 5 }, start));
      expect(ended.map(({ status }) => status)).toEqual(Array(5).fill('completed'));
    }
    expect(peak).toBe(2);
  } finally {
    for (const partner of partners) partner.close().closeAllConnections();
  }
});
