import { AddressPolicy, guardedDispatcher, HandlerRegistry } from '#libs/handlers';
import { attempt, failure, serve } from './support.js';

describe('the policy, with no connection made', () => {
  const allows = (list: string, address: string, host = address, port = 80) =>
    new AddressPolicy(list).allows(host, address, port);

  it.each(
    `0.0.0.0 127.0.0.1 127.255.0.9 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
    255.255.255.255 :: ::1 0:0:0:0:0:0:0:1 fe80::1 fe80::1%eth0 fc00::1 fd12::1 ff02::1 ::ffff:127.0.0.1 ::FFFF:a00:1
    ::127.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1:: 2001::1`.split(/\s+/),
  )('refuses %s', (address) => expect(allows('', address)).toBe(false));

  it.each('8.8.8.8 172.15.255.255 172.32.0.0 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808'.split(' '))(
    'allows %s',
    (address) => expect(allows('', address)).toBe(true),
  );

  it.each([
    ['10.1.0.0/16', '10.1.2.3', 'a', 80, true],
    ['10.1.0.0/16', '::ffff:10.1.2.3', 'a', 80, true],
    ['10.1.0.0/16', '10.2.0.1', 'a', 80, false],
    ['x, Intranet.Example', '10.0.0.1', 'intranet.example.', 443, true],
    ['intranet.example', '10.0.0.1', 'a.intranet.example', 80, false],
    ['db:80', '10.0.0.1', 'db', 80, true],
    ['db:80', '10.0.0.1', 'db', 81, false],
    ['[::1]:81 fd00::/8', '::1', 'a', 81, true],
    ['[::1]:81 fd00::/8', '::1', 'a', 80, false],
    ['::1', '::1', 'a', 80, true],
  ])('with %j, %s as %s:%d is allowed: %s', (list, address, host, port, allowed) =>
    expect(allows(list, address, host, port)).toBe(allowed),
  );

  it.each(['*', 'http://db', '10.0.0.0/33', 'db/8', 'db:99999', '8080', '10.1', '10.0.0.256', 'a@b'])(
    'refuses a list with %s',
    (entry) => expect(() => guardedDispatcher(`ok,${entry}`)).toThrow(`EDDY_HTTP_ALLOW holds "${entry}"`),
  );
});

describe('the guard, against servers on loopback', () => {
  const refused = { ...failure('step_failed', 'EDDY_HTTP_ALLOW'), retryable: false };
  const get = (allow: string, url: string) =>
    attempt(new HandlerRegistry({}, { dispatcher: guardedDispatcher(allow) }), 'http', { url });

  it.each(['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]'])('refuses %s', async (host) => {
    let calls = 0;
    const url = await serve((_, response) => response.end(String(++calls)));
    expect(await get('', url.replace('127.0.0.1', host))).toMatchObject(refused);
    expect(calls).toBe(0);
  });

  it.each(['localhost', '127.0.0.1', '127.0.0.0/8'])('connects by name when %s is listed', async (allow) => {
    const url = await serve((_, response) => response.end('hello'));
    expect((await get(allow, url.replace('127.0.0.1', 'localhost'))).output.body).toBe('hello');
  });

  it('judges each redirect', async () => {
    const inner = await serve((_, response) => response.end('inner'));
    const outer = await serve((_, response) => response.writeHead(302, { location: inner }).end());
    expect(await get(new URL(outer).host, outer)).toMatchObject(refused);
    expect((await get(`${new URL(outer).host},${new URL(inner).host}`, outer)).output.body).toBe('inner');
  });
});
