import { serveHere, spawnServer } from '../../apps/server/test/support.js';
import { conformance, PYTHON } from '../conformance/suite.js';
import { pythonWorker } from './support.js';

describe.each([
  ['plain functions', {}],
  ['async functions', { CONFORMANCE_ASYNC: '1' }],
])('%s', (_, env) => {
  conformance('the Python worker', async () => {
    const server = await serveHere();
    await pythonWorker({ url: server.url, apiKey: await server.keyOf('worker') }, PYTHON, env);
    return server;
  });

  conformance("the server's child process", () => spawnServer({ args: ['--handlers', PYTHON], env }));
});
