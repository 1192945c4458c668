import { playOutage } from '../faults/outage.js';
import { API_KEY } from './services/eddy.js';
import type { EddyServer } from './services/index.js';
import { useServices } from './suite.js';
import { until } from './test-cluster.js';

const { clusterOn } = useServices();
const KEYS = { EDDY_ENCRYPTION_KEY: 'o'.repeat(32), EDDY_NEW_ENCRYPTION_KEY: 'n'.repeat(32) };
const TOKEN = 'the token of the webhook';

it('replies, emits, backfills, changes its key, deletes and prunes, through either server', async () => {
  const cluster = clusterOn('postgres', KEYS);
  const servers = (await cluster.start(2)) as [EddyServer, EddyServer];
  const [{ client }, { client: other }] = servers;
  await client.secrets.set('HOOK', TOKEN);
  expect(await other.secrets.changeKey()).toEqual({ secrets: 1 });

  await client.flows.commit('order', { do: [{ wait_event: 'paid', correlation: '7' }] });
  await client.flows.commit('hook', {
    start: { webhook: { sender: 'token', secret: 'HOOK', reply: { body: 'Thanks', timeout_seconds: 100 } } },
    do: [{ step: 'emit', params: { event: 'paid', correlation: 7 } }],
  });
  await client.runs.start('order', { id: 'order' });
  for (const { url } of servers) {
    const headers = { authorization: TOKEN, 'idempotency-key': 'once' };
    expect(await (await fetch(`${url}/hooks/default/hook`, { method: 'POST', headers })).text()).toBe('Thanks');
  }
  expect((await other.runs.get('order', { wait: 100 })).status).toBe('completed');
  expect(await other.runs.delete('order')).toMatchObject({ runs: 1 });
  await expect(client.runs.get('order')).rejects.toMatchObject({ status: 404 });
  expect((await client.runs.list()).items).toMatchObject([{ flow: 'hook' }]);

  await client.flows.commit('leap', { start: { schedules: [{ cron: '0 0 29 2 *' }] }, do: [{ step: 'echo' }] });
  const range = { from: '2012-01-01', to: '2020-12-31' };
  const [one, two] = await Promise.all([client, other].map(({ flows }) => flows.backfill('leap', range)));
  expect(two!.ticks.map(({ run_id }) => run_id)).toEqual(one!.ticks.map(({ run_id }) => run_id));
  await client.runs.get(one!.ticks[2]!.run_id!, { wait: 100 });
  await client.organisations.update('default', { retention_days: 1e-8 });
  await until(async () => (await other.runs.list({ flow: 'leap' })).items.length === 1);
  expect((await other.flows.backfill('leap', range)).ticks.filter(({ started }) => started)).toEqual([]);
  expect((await client.audit()).items.map(({ action }) => action)).toContain('change_encryption_key');
  await cluster.dispose();
});

it('ships each order once after an outage, through a bulk retry that is killed and given twice', async () => {
  const cluster = clusterOn('postgres');
  const servers = await cluster.start(2);
  const { url, client } = servers[0]!;
  const crash = () => Promise.all(servers.map((server) => server.restart('kill')));
  await playOutage({ url, apiKey: API_KEY, client, crash });
  await cluster.dispose();
});
