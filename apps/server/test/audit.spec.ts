import { Sandbox } from '../../../test/support/eddy.js';
import { AuditTrail } from '../src/core/audit-trail.js';
import { API_KEY, chain, serveHere } from './support.js';

it('lists who did what, newest first, without refusals, values or other organisations', async () => {
  const server = await serveHere();
  const { id, key } = await server.client.keys.create('ada', 'admin');
  const { flows, runs, secrets } = server.as(key);
  await flows.commit('f', chain({ ask: { type: 'approval' } }));
  await runs.start('f', { id: 'r' });
  await runs.cancel('r');
  await runs.get('r', { wait: 30 });
  await runs.retry('r', { id: 'again' });
  await expect(runs.cancel('absent')).rejects.toMatchObject({ status: 404 });
  await secrets.set('DB', 'the value');
  await secrets.delete('DB');
  await server.client.keys.revoke(id);
  await server.as((await server.client.organisations.create('acme')).key).secrets.set('THEIRS', 'x');
  await server.server.close();

  const again = await serveHere({ flags: { data: server.data } });
  const lines: string[] = [];
  for (let cursor: string | undefined | null; cursor !== null;) {
    const page = await again.client.audit({ cursor, limit: 2 });
    lines.push(...page.items.map(({ by, action, subject, result }) => [by, action, subject, result].join(' ').trim()));
    cursor = page.next_cursor;
  }
  expect(lines).toEqual([
    'admin create_organisation acme',
    `admin revoke_key ${id}`,
    'ada delete_secret DB',
    'ada set_secret DB',
    'ada retry r again',
    'ada cancel r',
    'ada commit f 1',
    `admin create_key ada ${id}`,
  ]);
  const args = ['audit', '--limit', '1', '--server', again.url];
  const { stdout } = await new Sandbox().eddy(args, { env: { EDDY_API_KEY: API_KEY } });
  expect(stdout).toMatch(/^\S+Z {2}admin {2}create_organisation {2}acme\n$/);
});

it('keeps an action during which the server failed, as uncertain', async () => {
  const { server, client } = await serveHere();
  const caller = { organisation: 'default', name: 'ada', role: 'admin' } as const;
  const failing = () => Promise.reject(new Error('lost'));
  const recorded = server.app.get(AuditTrail).record(caller, { action: 'cancel', subject: 'r' }, failing, String);
  await expect(recorded).rejects.toThrow('lost');
  expect((await client.audit()).items).toMatchObject([{ by: 'ada', action: 'cancel', certain: false }]);
});
