import { once } from 'node:events';
import { get } from 'node:http';
import { connect } from 'node:net';
import { Client } from 'pg';
import { run, serve, servers } from './support.js';

const isUnsure = async (work: () => unknown) => {
  const { error, unsure } = await run(work);
  expect(error?.code).toBe('step_error');
  return unsure ?? false;
};
const raise = (thrown: unknown) => () => Promise.reject(thrown);
const coded = (code: string, more = {}) => Object.assign(new Error('no'), { code, ...more });
const portOf = (url: string) => Number(new URL(url).port);

const clients: [string, (url: string) => Promise<unknown>][] = [
  ['fetch', (url) => fetch(url, { method: 'POST' })],
  ['node:http', (url) => once(get(url), 'response')],
  ['a socket', (url) => once(connect(portOf(url), '127.0.0.1').end('GET / HTTP/1.1\r\nHost: a\r\n\r\n'), 'data')],
];

describe("a handler's own client", () => {
  it.each(clients)('%s leaves the step unsure after a reset, and sure after a refusal', async (_, send) => {
    const url = await serve((request) => request.socket.resetAndDestroy());
    expect(await isUnsure(() => send(url))).toBe(true);
    await once(servers[0]!.close(), 'close');
    expect(await isUnsure(() => send(url))).toBe(false);
  });

  it('leaves it unsure when the other side closes, before the answer or within it', async () => {
    const silent = await serve((request) => request.socket.destroy());
    const cut = await serve((_, response) => response.write('a', () => response.destroy()));
    for (const url of [silent, cut]) expect(await isUnsure(async () => (await fetch(url)).text())).toBe(true);
  });

  it('leaves it unsure after its own timeout or abort', async () => {
    const controller = new AbortController();
    const url = await serve(() => controller.abort());
    for (const signal of [controller.signal, AbortSignal.timeout(50)])
      expect(await isUnsure(() => fetch(url, { signal }))).toBe(true);
  });

  it('leaves it unsure when a database hangs up', async () => {
    const url = await serve(() => {});
    servers[0]!.on('clientError', (_, socket) => socket.end());
    expect(await isUnsure(() => new Client({ host: '127.0.0.1', port: portOf(url), user: 'u' }).connect())).toBe(true);
  });
});

it('judges a thrown error by its causes', async () => {
  const connecting = coded('ETIMEDOUT', { syscall: 'connect' });
  const circle = new Error('round');
  circle.cause = circle;
  const verdicts: [unknown, boolean][] = [
    [new Error('charge', { cause: new Error('bank', { cause: coded('EPIPE') }) }), true],
    [coded('ETIMEDOUT', { syscall: 'read' }), true],
    [new AggregateError([coded('ECONNREFUSED'), coded('ECONNRESET')]), true],
    [connecting, false],
    [Object.assign(new AggregateError([connecting, connecting]), { code: 'ETIMEDOUT' }), false],
    [new TypeError('fetch failed', { cause: coded('UND_ERR_CONNECT_TIMEOUT') }), false],
    [new Error('The card was declined.'), false],
    [coded('ENOENT'), false],
    [circle, false],
    [null, false],
  ];
  for (const [thrown, unsure] of verdicts) expect([thrown, await isUnsure(raise(thrown))]).toEqual([thrown, unsure]);
});
