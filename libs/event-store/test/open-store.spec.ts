import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { inspect } from 'node:util';
import { openStore, StoreError } from '#libs/event-store';
import { parseAddress } from '../src/store-address.js';

const server = createServer((socket) => socket.destroy());
beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => void server.close());

it.each([
  ['postgres://me:hunter2@HOST/db', true, /store at postgres:\/\/127.0.0.1:\d+\/db: /],
  ['postgresql://me@HOST/db?password=hunter2', true, /store at postgresql:/],
  ['esdb://me:hunter2@HOST?tls=false', true, /store at esdb:\/\/127.0.0.1:\d+: /],
  ['kurrentdb://me:hunter2@HOST?tlsVerifyCert=false', false, /tlsCAFile=PATH/],
  ['esdb://me:hunter2@HOST?tls=maybe', false, /true or false/],
  ['esdb://me:hunter2@HOST?tlsCAFile=missing.pem', false, /certificate file/],
  ['esdb://me:hunter2@HOST?namespace=A-b', false, /namespace/],
  ['postgres://me:hunter2/x@HOST/db', false, /percent-encode/],
  ['postgres://me:12?a=hunter2@HOST/db', false, /percent-encode/],
  ['esdb://me:hunter2#@HOST', false, /percent-encode/],
  ['me:hunter2@HOST', false, /malformed/],
  ['mysql://me:hunter2@HOST', false, /not mysql/],
])('fails to open %s without showing the password', async (url, transient, message) => {
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const error = await openStore(url.replace('HOST', host)).catch((error) => error);
  expect(error).toBeInstanceOf(StoreError);
  expect(error).toMatchObject({ transient, message: expect.stringMatching(message) });
  expect(inspect(error, { depth: null })).not.toContain('hunter2');
});

it('reads a URL with several hosts and an awkward password', () => {
  expect(parseAddress(' ESDB://me:p%2F:@s@a:1,[::1]:2?namespace=team&tls=false\n')).toEqual({
    scheme: 'esdb',
    place: 'esdb://a:1,[::1]:2',
    url: 'esdb://me:p%2F%3A%40s@a:1,[::1]:2?tls=false',
    credentials: { username: 'me', password: 'p/:@s' },
    namespace: 'team',
  });
});
