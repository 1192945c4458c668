import dns from 'node:dns';
import { guardedDispatcher, HandlerRegistry } from '#libs/handlers';
import { proxiesIn } from '../src/built-ins/http-proxies.js';
import { attempt, failure, serve, servers } from './support.js';

describe('the choice of a proxy, with no connection made', () => {
  const proxyOf = (url: string, environment: Record<string, string>) =>
    proxiesIn(environment, (uri) => uri)(new URL(url));

  it.each([
    ['http://a.test', { HTTP_PROXY: 'p:1', HTTPS_PROXY: 'https://s' }, 'http://p:1'],
    ['https://a.test', { HTTP_PROXY: 'p:1', HTTPS_PROXY: 'https://s' }, 'https://s'],
    ['https://a.test', { HTTP_PROXY: 'p:1' }, undefined],
    ['http://a.test', { http_proxy: 'lower', HTTP_PROXY: 'upper' }, 'http://lower'],
    ['http://a.test', { http_proxy: '', HTTP_PROXY: 'upper' }, 'http://upper'],
  ])('for %s with %j is %s', (url, environment, proxy) => expect(proxyOf(url, environment)).toBe(proxy));

  it.each([
    ...['localhost', 'a.localhost.', '127.0.0.9', '[::1]', '[::ffff:127.0.0.1]'].map((host) => ['', host, true]),
    ['*', 'a.test', true],
    ['x, A.test', 'b.a.test', true],
    ['.a.test', 'a.test', true],
    ['*.a.test', 'b.a.test', true],
    ['a.test', 'ba.test', false],
    ['a.test:80', 'a.test', true],
    ['a.test:80', 'a.test:81', false],
    ['10.0.0.0/8', '10.1.2.3', true],
    ['10.0.0.0/8', '11.1.2.3', false],
    ['10.0.0.0/99', '10.0.0.0', false],
    ['fd00::/8', '[fd00::1]', true],
    ['[fd00::1]:81', '[fd00::1]:81', true],
  ] as [string, string, boolean][])('with NO_PROXY=%s, %s goes direct: %s', (NO_PROXY, host, direct) =>
    expect(proxyOf(`http://${host}`, { HTTP_PROXY: 'p', NO_PROXY })).toBe(direct ? undefined : 'http://p'),
  );
});

describe('a proxy on loopback, which answers by itself', () => {
  const ADDRESSES: Record<string, string[]> = { 'shop.test': ['127.0.0.1'], 'mixed.test': ['127.0.0.1', '::1'] };
  let [proxy, target, port] = ['', '', ''];
  let seen: unknown[][];

  beforeEach(async () => {
    const { lookup } = dns;
    jest.spyOn(dns, 'lookup').mockImplementation(((host: string, options: any, done: any) => {
      if (host === '127.0.0.1') return lookup(host, options, done);
      const found = ADDRESSES[host]?.map((address) => ({ address, family: address.includes(':') ? 6 : 4 }));
      done(found ? null : Object.assign(new Error('not found'), { code: 'ENOTFOUND' }), found);
    }) as any);
    seen = [];
    proxy = await serve(({ url, headers }, response) => {
      seen.push([url, headers.host, headers['proxy-authorization']]);
      const [, status = 200, location = ''] = /\/(\d{3})\?(.*)/.exec(url!) ?? [];
      response.writeHead(Number(status), { location }).end('proxied');
    });
    servers[0]!.on('connect', ({ method, url }, socket) => {
      seen.push([method, url]);
      socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    });
    target = await serve((_, response) => response.end('direct'));
    port = new URL(target).port;
  });
  afterEach(() => jest.restoreAllMocks());

  const get = (url: string, allow = `127.0.0.1:${port}`, more = {}) => {
    const dispatcher = guardedDispatcher(allow, { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, ...more });
    return attempt(new HandlerRegistry({}, { dispatcher }), 'http', { url });
  };
  const refused = { ...failure('step_failed', 'EDDY_HTTP_ALLOW'), retryable: false };

  it('gets the whole URL and its own login, though its address is internal', async () => {
    const url = `http://shop.test:${port}/a?b`;
    expect((await get(url, undefined, { HTTP_PROXY: proxy.replace('//', '//me:p%40@') })).output.body).toBe('proxied');
    expect(seen).toEqual([[url, `shop.test:${port}`, `Basic ${btoa('me:p@')}`]]);
    expect(await get(proxy)).toMatchObject(refused);
  });

  it('is asked for a tunnel for HTTPS, and a refusal leaves the step sure that nothing was sent', async () => {
    expect(await get(`https://shop.test:${port}`)).toEqual(failure('step_error', '403'));
    expect(seen).toEqual([['CONNECT', `shop.test:${port}`]]);
    expect(await get(`http://shop.test:${port}/407?a`)).toEqual(failure('step_error', 'Proxy Authentication'));
  });

  it('is sent nothing for a name with any internal address, or with none', async () => {
    expect(await get(`http://shop.test:${port}`, '')).toMatchObject(refused);
    expect(await get(`https://mixed.test:${port}`)).toMatchObject(refused);
    expect(await get(`http://hidden.test:${port}`)).toEqual(
      failure('step_error', 'add hidden.test to EDDY_HTTP_ALLOW'),
    );
    expect(seen).toEqual([]);
    expect((await get(`http://hidden.test:${port}`, 'hidden.test')).output.body).toBe('proxied');
  });

  it('is not sent the target of a redirect that is internal', async () => {
    expect(await get(`http://shop.test:${port}/302?http://mixed.test:${port}`)).toMatchObject(refused);
    expect(seen).toHaveLength(1);
  });

  it('is passed by for loopback and NO_PROXY, which stay guarded', async () => {
    const [named, exception] = [`http://shop.test:${port}`, { NO_PROXY: 'shop.test' }];
    expect((await get(target)).output.body).toBe('direct');
    expect((await get(named, undefined, exception)).output.body).toBe('direct');
    expect(await get(named, '', exception)).toMatchObject(refused);
    expect(seen).toEqual([]);
  });

  it('that is no URL fails the step without being quoted', async () => {
    const result = await get(`http://shop.test:${port}`, undefined, { HTTP_PROXY: 'http://me:hunter2@a b' });
    expect(result).toEqual(failure('step_error', 'HTTP_PROXY must be a URL'));
    expect(JSON.stringify(result)).not.toContain('hunter2');
  });
});
