import { testFlow } from '#libs/sdk';
import { Sandbox } from '../../../test/support/eddy.js';
import { chain, serveHere, until } from './support.js';

const asking = (approvers: string[], more = {}) =>
  chain({ ask: { type: 'approval', approvers, timeout_seconds: 3600 }, ...more }, { outputs: { answer: 'ask' } });

it('takes an answer only from a named key, in a child too, and records for whom', async () => {
  const server = await serveHere();
  const { flows, runs, keys } = server.client;
  await flows.commit('child', asking(['bot', 'ada']));
  await flows.commit(
    'parent',
    chain({ sub: { type: 'subflow', flow: 'child' } }, { outputs: { answer: 'sub.answer' } }),
  );
  await runs.start('parent', { id: 'r' });
  const waiting = await until(async () => (await runs.get('r')).waiting[0]);
  const [listed] = (await server.client.approvals()).items;
  const deadline = new Date(Date.parse(listed!.since) + 3_600_000).toISOString();
  for (const entry of [waiting, listed]) expect(entry).toMatchObject({ deadline, approvers: ['bot', 'ada'] });

  for (const decision of ['approved', 'rejected'] as const)
    await expect(runs.answer('r', { key: 'sub/ask', decision, on_behalf_of: 'ada' })).rejects.toMatchObject({
      status: 403,
    });
  const env = { EDDY_API_KEY: (await keys.create('bot', 'run')).key };
  const args = ['resume', 'r', '--approve', 'sub/ask', '--on-behalf-of', 'Grace', '--server', server.url];
  expect((await new Sandbox().eddy([...args, '--by', 'ada'], { env })).code).toBe(2);
  await new Sandbox().eddy(args, { env });
  const answer = { decision: 'approved', payload: null, decided_by: 'bot', on_behalf_of: 'Grace' };
  expect((await runs.get('r', { wait: 30 })).outputs).toEqual({ answer });
  expect((await runs.replay('r~sub')).outputs).toEqual({ answer });
});

it('asks again in a retry only if whoever answered is no longer an approver', async () => {
  const box = new Sandbox();
  const failing = { a: { handler: 'merge', params: { branches: '{{ 1 }}' } } };
  const file = (name: string) => box.write(`${name}.yaml`, { name: 'f', ...asking([name], failing) });
  const status = async (...args: string[]) => (await box.eddy([...args, '--json'])).json.status;
  await box.eddy(['run', file('ada'), '--run-id', 'r']);
  expect((await box.eddy(['resume', 'r', '--approve', 'ask', '--by', 'eve'])).stderr).toContain('Only "ada" may');
  expect(await status('resume', 'r', '--approve', 'ask', '--by', 'ada')).toBe('failed');
  expect(await status('retry', 'r')).toBe('failed');
  expect(await status('retry', 'r', '--flow', file('grace'), '--run-id', 'changed')).toBe('waiting');
  expect(await status('replay', 'changed')).toBe('waiting');
});

it("answers a flow test's approval as its first approver", async () => {
  const approvals = { ask: { decision: 'approved', on_behalf_of: 'Grace' } } as const;
  const { run } = await testFlow(asking(['ada']) as never, { approvals });
  expect(run.outputs).toMatchObject({ answer: { decided_by: 'ada', on_behalf_of: 'Grace' } });
});

it('lets only a rejection be partial, and checks the fields that it has', async () => {
  const { flows, runs } = (await serveHere()).client;
  const payload_schema = { required: ['cents'], properties: { note: { type: 'string' } } };
  await flows.commit('asks', chain({ ask: { type: 'approval', payload_schema } }));
  await runs.start('asks', { id: 'r' });
  await until(async () => (await runs.get('r')).waiting[0]);
  const answer = { key: 'ask', decision: 'rejected', payload: { note: 'No.' }, partial: true } as const;
  for (const change of [{ decision: 'approved' as const }, { partial: false }, { payload: { note: 1 } }])
    await expect(runs.answer('r', { ...answer, ...change })).rejects.toMatchObject({ code: 'invalid_payload' });
  await runs.answer('r', answer);
  expect((await runs.step('r', 'ask')).output).toMatchObject({ payload: { note: 'No.' } });
  expect((await runs.replay('r')).status).toBe('failed');
});
