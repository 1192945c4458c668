import { request } from 'node:http';
import { Ajv } from 'ajv';
import { createClient } from '#libs/client';
import { StoreError } from '#libs/event-store';
import { Infrastructure } from '../src/core/infrastructure.js';
import { Quotas } from '../src/core/quotas.js';
import { chain, serveHere, until, type CallOptions, type TestServer } from './support.js';

let eddy: TestServer;

beforeAll(async () => {
  eddy = await serveHere({ env: { EDDY_MAX_BODY_BYTES: '100000', EDDY_MAX_CALLS: '3' } });
  await eddy.client.flows.commit('asks', chain({ ask: { type: 'approval', prompt: '?' } }));
});
afterEach(() => jest.restoreAllMocks());

const START = 'POST /v1/flows/asks/runs';

it.each<[string, string, CallOptions, number, string]>([
  ['no key', 'GET /v1/me', { key: null }, 401, 'Authorization: Bearer'],
  ['an unknown route', 'GET /v1/nope', {}, 404, '/v1/nope'],
  ['an unknown method', 'DELETE /v1/runs', {}, 404, '/v1/runs'],
  ['a malformed address', 'GET /v1/runs/%E0%A4%A', {}, 400, 'not a valid url'],
  ['huge headers', 'GET /v1/me', { headers: { 'x-big': 'x'.repeat(20_000) } }, 431, '16 KiB'],
  ['a body over the limit, without a key', START, { key: null, body: 'x'.repeat(100_001) }, 401, 'Bearer'],
  ['a body over the limit', START, { body: { inputs: 'x'.repeat(100_000) } }, 413, '100000 bytes'],
  ['deep nesting', START, { body: '['.repeat(50_000) }, 400, '256 deep'],
  ['broken JSON', START, { body: '{"inputs": }' }, 400, 'column 12'],
  ['a body that is not UTF-8', START, { body: Buffer.from([0xff]) }, 400, 'UTF-8'],
  ['a body that is a list', START, { body: [] }, 400, 'JSON object'],
  ['a misspelt field', START, { body: { input: {} } }, 400, 'Did you mean "inputs"'],
  ['a misspelt filter', 'GET /v1/runs?flow_name=asks', {}, 400, 'no query parameter "flow_name". Did you mean "flow"'],
  ['a nearly right filter', 'GET /v1/runs?staus=failed', {}, 400, 'Did you mean "status"'],
  ['a repeated filter', 'GET /v1/runs?status=failed&status=queued', {}, 400, 'status is given more than once'],
  ['a filter that needs another', 'GET /v1/runs/r/steps?index=1', {}, 400, 'index needs within'],
  ['an empty filter', 'GET /v1/runs?flow=', {}, 400, 'flow is empty'],
  ['a repeated parameter of a start', `${START}?wait=1&wait=2`, {}, 400, 'wait is given more than once'],
  ["a field of the body's in the query", 'POST /v1/runs/r/retry?from=a', {}, 400, 'from belongs in the body'],
  ["a field of the query's in the body", START, { body: { wait: 1 } }, 400, 'wait belongs in the query'],
  ['a query on the health check', 'GET /health?deep=1', {}, 400, 'no query parameter "deep"'],
  ['a query on MCP', 'POST /mcp?session=1', {}, 400, 'no query parameter "session"'],
  ['a query without a key', 'GET /v1/me?a=1', { key: null }, 401, 'Authorization: Bearer'],
  ['a query on an unknown route', 'GET /v1/nope?a=1', {}, 404, '/v1/nope'],
  ["a field of the path's in the body", START, { body: { name: 'other' } }, 400, 'no field "name"'],
  ['a wait that is no number', `${START}?wait=soon`, {}, 400, 'wait must be a number'],
  ['a limit that is no number', 'GET /v1/runs?limit=ten', {}, 400, 'limit must be an integer'],
  ['a limit out of range', 'GET /v1/runs?limit=1001', {}, 400, '1000'],
  ['a foreign cursor', 'GET /v1/flows?cursor=abc', {}, 400, 'cursor'],
  ['a missing field', 'POST /v1/runs/r/approvals', { body: { key: 'ask' } }, 400, 'decision is required'],
  ['a missing value', 'PUT /v1/vars/v', { body: {} }, 400, 'value is required'],
  ['a wrong item of a list', START, { body: { breakpoints: ['a', 1, 2] } }, 400, 'must be a list of texts.'],
  ['two wrong fields', START, { body: { version: 0, id: '' } }, 400, 'must be at least 1; id must not be empty.'],
  ['a wrong choice', 'GET /v1/runs?status=done', {}, 400, 'status must be one of: queued, running'],
  ['a day that does not exist', 'GET /v1/runs?since=2030-02-30', {}, 400, 'since must be a time such as'],
  ['a time that is not ISO 8601', 'GET /v1/runs?until=May%201', {}, 400, 'until must be a time such as'],
  ['a wrong kind of version', 'POST /v1/runs/r/retry', { body: { version: 'new' } }, 400, 'a version or "latest"'],
  ['a missing correlation', 'POST /v1/events', { body: { event: 'e' } }, 400, 'correlation is required'],
  ['a field of every object', START, { body: '{"constructor": 1}' }, 400, 'no field "constructor"'],
  [
    'at_start without a key',
    'POST /v1/flows/validate-expression',
    { body: { expression: '1', at_start: true } },
    400,
    'at_start needs key',
  ],
  ['an unknown flow', 'POST /v1/flows/nope/runs', {}, 404, 'nope'],
  ['an unknown version', START, { body: { version: 7 } }, 404, 'latest is 1'],
])('answers %s with a problem', async (_, route, options, status, detail) => {
  const reply = await eddy.call(route, options);
  expect(reply.headers.get('content-type')).toContain('application/problem+json');
  expect(reply).toMatchObject({
    status,
    json: { type: 'about:blank', status, detail: expect.stringContaining(detail) },
  });
});

it.each(['application/x-www-form-urlencoded', 'json'])('takes a byte order mark and nulls, as %s', async (type) => {
  const headers = { 'content-type': type };
  expect((await eddy.call(START, { body: '\ufeff{"inputs": null, "version": null}', headers })).status).toBe(202);
});

it.each([
  [99_000, 202],
  [101_000, 413],
])('answers a body of %d bytes whose length is not given with %d', async (bytes, status) => {
  const body = new Blob(['{', ' '.repeat(bytes), '}']).stream();
  const headers = { authorization: `Bearer ${eddy.apiKey}` };
  const reply = await fetch(`${eddy.url}/v1/flows/asks/runs`, { method: 'POST', headers, body, duplex: 'half' });
  expect(reply.status).toBe(status);
});

it('answers 503 while the store is away, and 500 with the cause only in the log', async () => {
  const append = jest.spyOn(eddy.server.app.get(Infrastructure).store, 'append');
  append.mockRejectedValue(new StoreError('The disk is full.', true));
  const away = await eddy.call(START);
  expect([away.status, away.headers.get('retry-after')]).toEqual([503, '1']);
  append.mockRejectedValue(new Error('An inner detail.'));
  const broken = await eddy.call(START);
  expect([broken.status, broken.text.includes('inner')]).toEqual([500, false]);
  expect(eddy.log.map(({ err }) => err?.message)).toContain('An inner detail.');
});

it('answers 429 past the calls in flight, until a caller hangs up, and only to that organisation', async () => {
  const other = eddy.as((await eddy.client.organisations.create('other')).key);
  const { id } = await eddy.client.runs.start('asks');
  const hangUp = new AbortController();
  const hold = (): Promise<unknown> =>
    eddy.client.runs.get(id, { wait: 600, signal: hangUp.signal }).catch(() => hangUp.signal.aborted || hold());
  const held = [hold(), hold(), hold()];
  await until(async () => (await eddy.call('GET /v1/me')).status === 429);
  expect((await other.me()).organisation).toBe('other');
  hangUp.abort();
  await Promise.all(held);
  await until(async () => (await eddy.call('GET /metrics')).text.includes('eddy_calls_in_flight 1\n'));
});

it('answers 429 past the bytes of bodies on their way in, until their senders hang up', async () => {
  const senders = Array.from({ length: 8 }, () => {
    const headers = { authorization: `Bearer ${eddy.apiKey}` };
    const sender = request(`${eddy.url}/v1/flows/validate`, { method: 'POST', headers }).on('error', () => {});
    sender.write('#'.repeat(99_000));
    return sender;
  });
  const status = async () => (await eddy.call('POST /v1/flows/validate', { body: '#'.repeat(70_000) })).status;
  await until(() => eddy.server.app.get(Quotas).bodyBytes.total === 8 * 99_000);
  expect(await status()).toBe(429);
  for (const sender of senders) sender.destroy();
  await until(() => eddy.server.app.get(Quotas).bodyBytes.total === 0);
  expect(await status()).toBe(200);
});

it('counts calls, and logs no line for one that succeeds', async () => {
  const lines = eddy.log.length;
  await eddy.client.handlers();
  expect((await eddy.call('GET /metrics')).text).toContain('eddy_call_seconds_count{call="ListHandlers",code="ok"} 1');
  expect((await eddy.call('GET /health', { key: null })).json).toEqual({ status: 'ok' });
  expect(eddy.log).toHaveLength(lines);
});

describe('OpenAPI', () => {
  it('describes the same routes that the client calls', async () => {
    const { json } = await eddy.call('GET /docs/openapi.json', { key: null });
    const described = Object.entries<object>(json.paths)
      .filter(([path]) => path.startsWith('/v1/'))
      .flatMap(([path, methods]) =>
        Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/{\w+}/g, 'X')}`),
      );

    const called = new Set<string>();
    jest.spyOn(globalThis, 'fetch').mockImplementation(async (url, init) => {
      called.add(`${init!.method} ${String(url).split('?')[0]}`);
      return new Response(null, { status: 400 });
    });
    const client: any = createClient({ url: '', apiKey: 'k' });
    const own = Object.getOwnPropertyNames(Object.getPrototypeOf(client)).filter((name) => name !== 'constructor');
    const methods = [
      ...own.map((name) => client[name].bind(client)),
      ...Object.values<object>(client).flatMap(Object.values),
    ];
    for (const method of methods.filter((value) => typeof value === 'function')) {
      const reply = method('X', 'X');
      await expect(reply.next?.() ?? reply).rejects.toMatchObject({ status: 400 });
    }
    expect([...called].sort()).toEqual(described.sort());
  });

  it('gives the parameters, bodies and replies, with every reference defined', async () => {
    const { json, text } = await eddy.call('GET /docs/openapi.json');
    const start = json.paths['/v1/flows/{name}/runs'].post;
    expect(start.parameters.map(({ name }: any) => name).sort()).toEqual(['Idempotency-Key', 'name', 'wait']);
    expect(Object.keys(start.requestBody.content['application/json'].schema.properties)).toContain('inputs');
    expect(Object.keys(start.responses)).toEqual(['200', '202', 'default']);
    const references = [...text.matchAll(/#\/components\/schemas\/(\w+)/g)].map(([, name]) => name);
    expect(Object.keys(json.components.schemas).sort()).toEqual([...new Set(references)].sort());
  });

  it('describes the replies that the server gives', async () => {
    const { paths, components } = (await eddy.call('GET /docs/openapi.json')).json;
    const { id } = await eddy.client.runs.start('asks');
    const values: Record<string, string> = { id, with: id, name: 'asks', key: 'ask', from: '1', node: 'ask' };
    const job = await eddy.client.jobs.retry({ flow: 'none' });
    const ajv = new Ajv({ strict: false, validateFormats: false });
    const checked = [];
    for (const [path, { get }] of Object.entries<any>(paths)) {
      const schema = get?.responses[200].content?.['application/json']?.schema;
      if (!schema || path.endsWith('/iterations')) continue;
      const needed = get.parameters.filter((one: any) => one.in === 'query' && one.required);
      const query = needed.map(({ name }: any) => `${name}=${values[name]}`).join('&');
      const filled = path.replace('/jobs/{id}', `/jobs/${job.id}`).replace(/{(\w+)}/g, (_, name) => values[name]!);
      const { json } = await eddy.call(`GET ${filled}?${query}`);
      ajv.validate({ ...schema, components }, json);
      checked.push([path, json.detail ?? ajv.errors]);
    }
    expect(checked.length).toBeGreaterThan(20);
    expect(checked.filter(([, errors]) => errors)).toEqual([]);
  });

  it('has a page whose files all come from the server', async () => {
    const { text, headers } = await eddy.call('GET /docs', { key: null });
    expect(headers.get('content-security-policy')).toContain("default-src 'self'");
    const files = [...text.matchAll(/(?:src|href)=["']([^"']+)/g)].map(
      ([, file]) => new URL(file!, `${eddy.url}/docs`),
    );
    expect(new Set(files.map(({ origin }) => origin))).toEqual(new Set([eddy.url]));
    for (const { pathname } of files) expect((await eddy.call(`GET ${pathname}`, { key: null })).status).toBe(200);
  });
});

it('refuses an unknown query parameter on every route but those that start a run with it', async () => {
  const { paths } = (await eddy.call('GET /docs/openapi.json')).json;
  const routes = Object.keys(paths).flatMap((path) =>
    Object.keys(paths[path]).map((how) => `${how.toUpperCase()} ${path}`),
  );
  const taken = [];
  for (const route of routes) {
    const { json } = await eddy.call(`${route.replaceAll(/\{\w+\}/g, 'x')}?surprise=1`);
    if (!json?.detail?.includes('no query parameter "surprise"')) taken.push(route);
  }
  expect(routes.length).toBeGreaterThan(40);
  expect(taken.sort()).toEqual(['POST /hooks/{org}/{flow}', 'POST /v1/flows/{name}/runs']);
});
