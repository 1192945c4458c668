import { Sandbox } from '../../../test/support/eddy.js';
import { API_KEY, serveHere } from './support.js';

it('says which node is failing, for each version, over REST and in the command', async () => {
  const server = await serveHere();
  const { client, url } = server;
  for (const id of ['c1', 'c2', 'c3']) {
    const fail = id === 'c1' ? 'No.' : 'No stock for {{ run.id }}.';
    if (id !== 'c3') await client.flows.commit('order', { do: [{ id: 'check', fail }] });
    await client.runs.start('order', { id }, { wait: 30 });
  }
  expect((await client.stats()).nodes).toMatchObject([
    { flow: 'order', version: 2, node: 'check', failed: 2, causes: [{ count: 2, message: 'No stock for c3.' }] },
    { version: 1, failed: 1 },
  ]);
  expect((await server.call('GET /v1/stats?version=1&interval=day')).json.nodes).toMatchObject([{ version: 1 }]);
  expect((await server.call('GET /v1/stats?since=2999-01-01')).status).toBe(400);

  const box = new Sandbox();
  const eddy = (...more: string[]) => box.eddy(['stats', '--server', url, ...more], { env: { EDDY_API_KEY: API_KEY } });
  const { stdout } = await eddy('--since', '2h', '--flow-version', '2');
  expect(stdout).toMatch(/order v2 check +2 +2 .*failure 2\n {2}2 × \w+: No stock for c3\.\n.*in run c3\n$/);
  expect((await eddy('--since', 'yesterday')).stderr).toContain('--since takes an age');
});
