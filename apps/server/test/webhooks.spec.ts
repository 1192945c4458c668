import { createHmac } from 'node:crypto';
import { openSqliteStore } from '#libs/event-store';
import { openSqliteHistory, prune } from '#libs/history';
import { chain, serveHere, until, type TestServer } from './support.js';

const SECRET = 'a secret of the hook';
let server: TestServer;

const sign = (body: string | Buffer, secret = SECRET) => createHmac('sha256', secret).update(body).digest('hex');
const deliver = (path: string, body: string | Buffer, headers: Record<string, string> = {}) =>
  server.call(`POST /hooks/${path}`, { key: null, body, headers: { 'x-sig': sign(body), ...headers } });
const requestOf = async (id: string): Promise<any> => (await server.client.runs.get(id, { wait: 30 })).outputs!.request;
const count = async () => (await server.client.runs.list({ limit: 1000 })).items.length;

function hooked(webhook: object = {}) {
  const flow = chain({}, { outputs: { request: 'start' } });
  Object.assign(flow.nodes[0]!, { webhook: { secret: 'HOOK', signature_header: 'X-Sig', ...webhook } });
  return flow;
}

beforeAll(async () => {
  server = await serveHere({ env: { EDDY_SECRET_HOOK: SECRET } });
  await server.client.flows.commit('in', hooked());
  await server.client.flows.commit('once', hooked({ dedupe_expr: 'start.body.id' }));
  await server.client.flows.commit('unset', hooked({ secret: 'UNSET' }));
  await server.client.flows.commit('plain', chain({}));
});

it.each(['', 'sha256='])('starts a run on the raw body, signed as %sHEX', async (prefix) => {
  const body = '{ "id" :  9007199254740993 }\n';
  const headers = { 'x-sig': prefix + sign(body), cookie: 'a=b', authorization: 'Basic x', 'x-event': 'push' };
  const { status, json } = await deliver('default/in?a=1', body, headers);
  expect([status, Object.keys(json)]).toEqual([202, ['id']]);
  const request = await requestOf(json.id);
  expect(request).toMatchObject({ body: { id: '9007199254740993' }, query: { a: '1' }, method: 'POST' });
  expect(Object.keys(headers).filter((name) => name in request.headers)).toEqual(['x-event']);
});

it.each([
  ['text/plain', 'héllo', 'héllo'],
  ['application/xml', '<a/>', '<a/>'],
  ['application/x-www-form-urlencoded', 'a=1+2&b=x&b=y', { a: '1 2', b: ['x', 'y'] }],
  ['application/x-www-form-urlencoded', '{"a": 1}', { a: 1 }],
  ['image/png', Buffer.of(0x89, 0xff), { base64: 'if8=', content_type: 'image/png' }],
  ['application/json', '', null],
])('reads %s %j', async (type, body, expected) => {
  const { json } = await deliver('default/in', body, { 'content-type': type });
  expect((await requestOf(json.id)).body).toEqual(expected);
});

it('gives one answer to every delivery that it cannot trust, and starts nothing', async () => {
  const { key } = await server.client.organisations.create('acme');
  await server.as(key).flows.commit('in', hooked());
  const before = await count();
  const replies = await Promise.all([
    ...['', 'zz', sign('{} '), sign('{}', 'wrong'), sign('{}').slice(2)].map((signature) =>
      deliver('default/in', '{}', { 'x-sig': signature }),
    ),
    ...['default/absent', 'default/plain', 'default/unset', 'absent/in', 'acme/in'].map((path) => deliver(path, '{}')),
    server.call('POST /hooks/default/in', { body: '{}' }),
  ]);
  expect(new Set(replies.map(({ status, text }) => `${status} ${text}`))).toEqual(new Set([`401 ${replies[0]!.text}`]));
  expect(await count()).toBe(before);

  await server.as(key).secrets.set('HOOK', 'their own');
  expect((await deliver('acme/in', '{}', { 'x-sig': sign('{}', 'their own') })).status).toBe(202);
});

it('refuses a signed body that is not what it claims, or lacks what dedupe_expr reads', async () => {
  expect((await deliver('default/in', '{"a":', { 'content-type': 'application/json' })).status).toBe(400);
  expect((await deliver('default/once', '{}')).json).toMatchObject({ status: 422, code: 'expression_error' });
});

it('gives a repeat the first run after the flow has changed', async () => {
  const flow = hooked({ dedupe_expr: 'start.body.id' });
  await server.client.flows.commit('changed', flow);
  const { json } = await deliver('default/changed?version=9', '{"id": 1}');
  await server.client.flows.commit('changed', { ...flow, description: 'The second.' });
  expect(await deliver('default/changed', '{"id": 1}')).toMatchObject({ status: 202, json });
});

it('queues the deliveries of a scheduled flow, unless the flow itself says skip', async () => {
  const { runs } = server.client;
  const asks = (id: string) => until(async () => (await runs.get(id)).status === 'waiting');
  const twoDeliveries = async (name: string, settings: object) => {
    const flow = chain({ ask: { type: 'approval', prompt: 'Go?' } }, settings);
    const webhook = { secret: 'HOOK', signature_header: 'X-Sig' };
    Object.assign(flow.nodes[0]!, { trigger: 'schedule', cron: '0 0 29 2 *', webhook });
    await server.client.flows.commit(name, flow);
    const first = await deliver(`default/${name}`, '{}');
    await asks(first.json.id);
    return [first, await deliver(`default/${name}`, '{}')] as const;
  };
  const [first, second] = await twoDeliveries('both', {});
  expect(second.status).toBe(202);
  expect((await runs.get(second.json.id)).status).toBe('queued');
  await expect(runs.start('both', {})).rejects.toMatchObject({ status: 409 });
  await runs.answer(first.json.id, { key: 'ask', decision: 'approved' });
  await asks(second.json.id);

  const [, skipped] = await twoDeliveries('skips', { concurrency: { on_limit: 'skip' } });
  expect(skipped.json).toMatchObject({ status: 409, code: 'skipped' });
});

it('gives repeats the first run, even simultaneous ones, and starts none once it is pruned', async () => {
  const idsOf = async (...values: unknown[]) => {
    const replies = await Promise.all(values.map((id, n) => deliver('default/once', JSON.stringify({ id, n }))));
    for (const { json } of replies) await requestOf(json.id);
    return new Set(replies.map(({ json }) => json.id)).size;
  };
  expect(await idsOf(...Array(20).fill('a'))).toBe(1);
  expect(await idsOf('b', 'c', null, null)).toBe(4);

  const store = openSqliteStore(server.data);
  const history = openSqliteHistory(server.data, store);
  await prune(history, store, { before: Infinity, flow: 'once' });
  await Promise.all([history.close(), store.close()]);
  expect((await deliver('default/once', '{"id": "a"}')).json).toMatchObject({ status: 410, code: 'pruned' });
});
