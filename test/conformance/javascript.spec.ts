import { createWorker, loadHandlers, type EddyWorker } from '#libs/sdk';
import { serveHere } from '../../apps/server/test/support.js';
import { conformance, JAVASCRIPT } from './suite.js';

let worker: EddyWorker | undefined;
afterAll(() => worker?.abort());

conformance("the server's own process", async () => serveHere({ handlers: await loadHandlers(JAVASCRIPT) }));

conformance('the TypeScript worker', async () => {
  const server = await serveHere();
  const [apiKey, handlers] = [await server.keyOf('worker'), await loadHandlers(JAVASCRIPT)];
  worker = createWorker({ url: server.url, apiKey, handlers, log: () => {} });
  await worker.connected;
  return server;
});
