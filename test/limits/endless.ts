import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline, Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { chain } from '../support/eddy.js';

const TEXT = Buffer.alloc(64 * 1024, 'x');

export const ENDLESS = [
  ['/plain', /5 MiB/],
  ['/gzip', /5 MiB/],
  ['/redirect', /redirect/],
  ['/drip', /2 s/],
] as const;

export function* forever(chunk: Buffer = TEXT) {
  for (;;) yield chunk;
}

/** A site, for the rest of the test file, none of whose answers ends. */
export function endlessSite() {
  const server = createServer(({ url }, response) => {
    if (url === '/redirect') response.writeHead(302, { location: url }).end();
    else if (url === '/drip') response.write('x');
    else if (url === '/plain') pipeline(Readable.from(forever()), response, () => {});
    else pipeline(Readable.from(forever(gzipSync(TEXT))), response.setHeader('content-encoding', 'gzip'), () => {});
  });
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => server.close().closeAllConnections());
  const host = () => `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const flowFor = (path: string) =>
    chain({
      id: 'get',
      handler: 'http',
      params: { url: `http://${host()}${path}` },
      timeout_seconds: path === '/drip' ? 2 : 50,
    });
  return { host, flowFor };
}
