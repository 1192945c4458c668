import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import Stripe from 'stripe';
import { Agent } from 'undici';
import { BigInteger } from '#libs/json';
import { type HandlerCall, HandlerRegistry } from '#libs/handlers';
import { attempt, callOf, failure, late, serve, servers, withSecret, unsure } from './support.js';

/** Keeps the requests that it gets, and sends `/STATUS?to=URL` on there. */
async function recorder() {
  const seen: any[] = [];
  const url = await serve(async (request, response) => {
    const { method, url: path, headers } = request;
    seen.push({ method, path, headers, body: (await buffer(request)).toString('latin1') });
    const { pathname, searchParams } = new URL(path!, url);
    if (searchParams.has('to')) response.writeHead(Number(pathname.slice(1)), { location: searchParams.get('to')! });
    response.end(JSON.stringify(headers));
  });
  return { url, seen };
}

const http = (params: object, more?: Partial<HandlerCall>) =>
  attempt(new HandlerRegistry({}, withSecret('a-long/secret')), 'http', params, more);

const answer = async (headers: Record<string, any>, body: string | Buffer = '', status = 200) =>
  http({ url: await serve((_, response) => response.writeHead(status, headers).end(body)) });

describe('the request', () => {
  it('keeps the query and headers as data', async () => {
    const { url, seen } = await recorder();
    const query = { q: 'a b&c=d#\r\n', ids: [1, 2], none: null };
    await http({ url: `${url}/p?x=%2f#top`, query, headers: { 'X-N': 1, 'X-T': 'token\n', 'User-Agent': null } });
    expect(seen[0]).toMatchObject({
      method: 'GET',
      path: '/p?x=%2f&q=a%20b%26c%3Dd%23%0D%0A&ids=1&ids=2',
      headers: { 'x-n': '1', 'x-t': 'token', 'idempotency-key': 'r1-a' },
    });
    expect(seen[0].headers['user-agent']).toBeUndefined();
    expect(await http({ url, headers: { A: 'b\r\nC: d' } })).toEqual(failure('step_error', 'header "A"'));
    expect(seen).toHaveLength(1);
  });

  it.each([
    [{ a: [1] }, undefined, '{"a":[1]}', 'application/json'],
    [false, undefined, 'false', 'application/json'],
    ['é', undefined, '\xc3\xa9', 'text/plain; charset=utf-8'],
    ['{"a": 1}', 'application/json', '{"a": 1}', 'application/json'],
    [{ a: 'b&' }, 'application/x-www-form-urlencoded', 'a=b%26', 'application/x-www-form-urlencoded'],
    [{ base64: 'AP8=', content_type: 'image/png' }, undefined, '\0\xff', 'image/png'],
    [{ base64: 'AP8=', content_type: 'image/png', filename: 'a' }, undefined, '\0\xff', 'image/png'],
    [
      { base64: '', content_type: 'a', filename: 'b' },
      'a/b+json',
      '{"base64":"","content_type":"a","filename":"b"}',
      'a/b+json',
    ],
    [{ id: BigInteger.of(7000000000000000123n) }, undefined, '{"id":7000000000000000123}', 'application/json'],
  ])('sends the body %j', async (body, type, sent, sentType) => {
    const { url, seen } = await recorder();
    await http({ url, method: 'post', body, headers: { 'Content-Type': type ?? null, 'Idempotency-Key': 'own' } });
    expect(seen).toMatchObject([
      { method: 'POST', body: sent, headers: { 'content-type': sentType, 'idempotency-key': 'own' } },
    ]);
  });

  it.each([
    [{ url: 'nowhere' }, 'not a valid URL'],
    [{ url: 'data:,a' }, 'must start with http://'],
    [{ url: 5 }, '"url" must be text'],
    [{ method: 'GET /' }, '"method" must be'],
    [{ query: 'a=1' }, '"query" must be a mapping'],
    [{ header: {} }, 'Did you mean "headers"'],
    [{ headers: { 'Content-Type': 'multipart/form-data' }, body: [1] }, 'must be a mapping of field names'],
    [{ body: { base64: '%', content_type: 'a/b' } }, 'not valid base64'],
  ])('is not sent with %j', async (params, message) => {
    const { url, seen } = await recorder();
    expect(await http({ url, ...params })).toEqual(failure('step_error', message));
    expect(seen).toEqual([]);
  });

  it('has real parts under multipart/form-data', async () => {
    const { url, seen } = await recorder();
    const file = { base64: '/wAB', content_type: 'audio/wav' };
    const body = { 'no"\r\nte': 'é', meta: { n: 1, none: null }, clips: [{ ...file, filename: 'é".wav' }, file] };
    await http({ url, method: 'POST', body, headers: { 'Content-Type': 'Multipart/Form-Data' } });
    const form = await new Response(Buffer.from(seen[0].body, 'latin1'), { headers: seen[0].headers }).formData();
    const described = async (part: any) =>
      typeof part === 'string' ? part : [part.name, part.type, Buffer.from(await part.arrayBuffer()).toString('hex')];
    expect(await Promise.all([...form].map(async ([name, part]) => [name, await described(part)]))).toEqual([
      ['no"\r\nte', 'é'],
      ['meta[n]', '1'],
      ['clips', ['é".wav', 'audio/wav', 'ff0001']],
      ['clips', ['clips', 'audio/wav', 'ff0001']],
    ]);
  });

  it("has the form that Stripe's own client sends", async () => {
    const { url, seen } = await recorder();
    const body = {
      metadata: { order: 'a&b=c é' },
      automatic_tax: { enabled: true },
      line_items: [{ price: 'p', quantity: 2, tax_rates: ['x', 'y'] }],
    };
    const stripe = new Stripe('sk_test_x', { host: '127.0.0.1', port: new URL(url).port, protocol: 'http' });
    await stripe.checkout.sessions.create(body);
    const headers = { 'Content-Type': 'application/x-www-form-urlencoded' };
    await http({ url, method: 'POST', headers, body: { ...body, 'expand[]': ['a', 'b'] } });
    const [theirs, ours] = seen.map((request) => [...new URLSearchParams(request.body)]);
    expect(ours).toEqual([...theirs!, ['expand[]', 'a'], ['expand[]', 'b']]);
  });

  it('says when the connection is refused', async () => {
    const url = await serve(() => {});
    await once(servers[0]!.close(), 'close');
    expect(await http({ url })).toEqual(failure('step_error', `GET ${url} failed: the connection was refused`));
  });

  it('leaves the step unsure when it gets no answer, or only that of a gateway', async () => {
    const silent = await serve((request) => request.socket.destroy());
    expect(await http({ url: silent, method: 'POST' })).toEqual(unsure('closed'));
    const verdicts = [];
    for (const status of [500, 502, 503, 504]) {
      const url = await serve((_, response) => response.writeHead(status).end());
      verdicts.push((await http({ url, method: 'POST' })).unsure);
    }
    expect(verdicts).toEqual([undefined, true, undefined, true]);
  });

  it('masks a password in the URL that comes back as a header', async () => {
    const { url, seen } = await recorder();
    const { output } = await http({ url: url.replace('//', "//me:{{ secret('T') }}@") }, late(['url']));
    expect(seen[0].headers.authorization).toBe(`Basic ${btoa('me:a-long/secret')}`);
    expect(output.body).toContain('"Basic ***"');
  });

  it('goes through the dispatcher that it is given', async () => {
    const dispatcher = new Agent({ connect: (_, callback) => callback(new Error('not allowed'), null) });
    const result = await attempt(new HandlerRegistry({}, { dispatcher }), 'http', { url: (await recorder()).url });
    expect(result).toEqual(unsure('not allowed'));
  });
});

describe('the response', () => {
  it.each([
    ['application/json', '\ufeff{"id": 9007199254740993}', { id: BigInteger.of(9007199254740993n) }],
    ['application/problem+json; charset=UTF-8', 'null', null],
    ['application/json', '{broken', '{broken'],
    ['application/json', '', null],
    ['text/plain', '[1]', '[1]'],
    ['text/plain; charset=ISO-8859-1', Buffer.from([0xe9]), 'é'],
    ['text/plain; charset=windows-1252', Buffer.from([0x80]), '€'],
    ['text/plain; charset="utf-16le"', Buffer.from('é', 'utf16le'), 'é'],
    ['text/plain', Buffer.from([0xff]), { base64: '/w==', content_type: 'text/plain' }],
    ['image/png', 'abc', { base64: 'YWJj', content_type: 'image/png' }],
    ['', 'abc', 'abc'],
  ])('of the type "%s" is decoded (%#)', async (type, body, expected) => {
    expect((await answer(type ? { 'content-type': type } : {}, body)).output.body).toEqual(expected);
  });

  it('has headers in lower case', async () => {
    const { output } = await answer({ 'X-A': ['1', '2'], 'Set-Cookie': 'a=1' });
    expect(output).toMatchObject({ status: 200, headers: { 'x-a': '1, 2', 'set-cookie': ['a=1'] } });
  });

  it.each<[string, (bytes: Buffer) => Buffer]>([
    ['identity', (bytes) => bytes],
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['deflate', deflateRawSync],
    ['br', brotliCompressSync],
    ['deflate, gzip', (bytes) => gzipSync(deflateSync(bytes))],
  ])('in %s may be 5 MiB once decompressed', async (coding, compress) => {
    const ofSize = (size: number) => answer({ 'content-encoding': coding }, compress(Buffer.alloc(size, 'a')));
    expect((await ofSize(5 << 20)).output.body.length).toBe(5 << 20);
    expect(await ofSize((5 << 20) + 1)).toEqual(unsure('5 MiB'));
  });

  it('is refused when it is a compression bomb, damaged, cut short or endless', async () => {
    const bomb = Buffer.concat(Array(2000).fill(gzipSync(Buffer.alloc(1 << 20))));
    expect(await answer({ 'content-encoding': 'gzip' }, bomb)).toEqual(unsure('5 MiB'));
    expect(await answer({ 'content-encoding': 'gzip' }, 'plain')).toEqual(unsure('not valid gzip'));
    const half = gzipSync('a,b\n1,2\n').subarray(0, -10);
    expect(await answer({ 'content-encoding': 'gzip' }, half)).toEqual(unsure('not valid gzip'));
    const cut = await serve((_, response) => response.write('a', () => response.destroy()));
    expect(await http({ url: cut })).toEqual(unsure('closed'));
    const endless = await serve((_, response) => {
      const more = () => response.write(Buffer.alloc(1 << 20));
      response.on('drain', more);
      more();
    });
    expect(await http({ url: endless })).toEqual(unsure('5 MiB'));
  });

  it('that stalls is dropped on a timeout or a cancel', async () => {
    const url = await serve((_, response) => response.write('a'));
    const cancel = new HandlerRegistry().start(callOf('http', { url }), () => {});
    const [, response] = await once(servers[0]!, 'request');
    cancel();
    await once(response, 'close');
    expect(await http({ url }, { timeoutSeconds: 0.05 })).toEqual(failure('step_timeout', '0.05 s'));
  });

  it.each([400, 404, 408, 429, 500, 503])('with the status %i is a reported failure', async (status) => {
    const result = await answer({}, 'why', status);
    expect(result).toMatchObject({ output: { status, body: 'why' }, ...failure('step_failed', `answered ${status}`) });
    expect(result.retryable).toBe(status < 408 ? false : undefined);
  });

  it.each([
    ['application/json', '{"error": "no postcode", "token": "t"}', ': {"error":"no postcode","token":"***"}'],
    ['text/plain', ' no\r\n\x1bway ', ': no way'],
    ['text/plain', 'a'.repeat(301), `: ${'a'.repeat(300)}…`],
    ['image/png', 'abc', ''],
    ['text/plain', '', ''],
  ])('with an error status and a body of the type %s has its start in the message (%#)', async (type, body, end) => {
    const { error } = await answer({ 'content-type': type }, body, 409);
    expect(error!.message.replace(/^GET \S+ /, '')).toBe(`answered 409 Conflict${end}`);
  });

  it('leaves no part of a secret where the message is cut', async () => {
    const url = await serve(({ headers }, response) =>
      response.writeHead(400).end(`${'.'.repeat(292)}${headers.from}`),
    );
    const { error } = await http({ url, headers: { from: "{{ secret('T') }}" } }, late(['headers.from']));
    expect(error!.message).toMatch(/\.\*\*\*$/);
  });

  it.each([
    ['7', 7],
    ['Sun, 06 Nov 1994 08:49:37 GMT', 30],
    ['Sunday, 06-Nov-94 08:49:37 GMT', 30],
    ['Sun Nov  6 08:49:37 1994', 30],
    ['Sun, 06 Nov 1994 08:00:00 GMT', 0],
    ['-1', undefined],
    ['soon', undefined],
  ])('with Retry-After: %s', async (value, seconds) => {
    const now = jest.spyOn(Date, 'now').mockReturnValue(Date.UTC(1994, 10, 6, 8, 49, 7));
    const result = await answer({ 'retry-after': value }, '', 429).finally(() => now.mockRestore());
    expect(result.retry_after_seconds).toBe(seconds);
  });
});

describe('a redirect', () => {
  it.each([
    [301, 'GET', ''],
    [303, 'GET', ''],
    [307, 'POST', 'hi'],
  ])('%i within an origin keeps credentials', async (status, method, body) => {
    const { url, seen } = await recorder();
    await http({ url: `${url}/${status}?to=/next`, method: 'POST', body: 'hi', headers: { Authorization: 'a' } });
    expect(seen[1]).toMatchObject({ path: '/next', method, body, headers: { authorization: 'a' } });
  });

  it('reads its location as UTF-8', async () => {
    const { url, seen } = await recorder();
    await answer({ location: Buffer.from(`${url}/café`).toString('latin1') }, Buffer.alloc(0), 302);
    expect(seen[0].path).toBe('/caf%C3%A9');
  });

  it('takes no credential or secret to another origin', async () => {
    const [first, second] = [await recorder(), await recorder()];
    const url = `${first.url}/307?to=${second.url}`;
    const secret = { 'x-a': "is {{ secret('T') }}", 'x-b': "{{ secret('T')[:6] }}" };
    const headers = { ...secret, authorization: 'a', cookie: 'c', 'x-api-key': 'k' };
    await http({ url, headers: { ...headers, 'x-plain': 'p' } }, late(['headers.x-a', 'headers.x-b']));
    expect(Object.keys(headers).filter((name) => !first.seen[0].headers[name] || second.seen[0].headers[name])).toEqual(
      [],
    );
    expect(second.seen[0].headers).toMatchObject({ 'x-plain': 'p', 'idempotency-key': 'r1-a' });

    const result = await http({ url, method: 'POST', body: { t: "{{ secret('T') }}" } }, late(['body.t']));
    expect(result).toEqual(unsure('the body holds a secret'));
    expect(second.seen).toHaveLength(1);
  });

  it('is not followed for ever, nor out of HTTP', async () => {
    expect(await answer({ location: '/' }, '', 302)).toEqual(unsure('20 redirects'));
    expect(await answer({ location: 'data:,a' }, '', 302)).toEqual(unsure('must start with http://'));
  });
});
