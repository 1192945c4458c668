import { copyFileSync, readdirSync, rmSync } from 'node:fs';
import { spawnServer } from '../../apps/server/test/support.js';
import { chain, Sandbox } from '../support/eddy.js';
import { HANDLERS } from './runs.js';

it('copies a busy server, and the copy has every run that was answered before', async () => {
  const box = new Sandbox();
  const args = ['--handlers', HANDLERS];
  const { client, stop } = await spawnServer({ data: box.data, args });
  await client.secrets.set('TOKEN', 'nine long');
  const sign = { id: 'sign', handler: 'measure', params: { text: "{{ secret('TOKEN') }}" } };
  const flow = { ...chain({ id: 'nap', type: 'wait', duration: 0.2 }, sign), outputs: { length: 'sign.length' } };
  await client.flows.commit('sign', flow);
  const started: string[] = [];
  const start = async () => started.push((await client.runs.start('sign')).id);
  while (started.length < 20) await start();

  const answered = [...started];
  const backup = box.spawn(['backup', 'copy']);
  while (backup.child.exitCode === null) await start();
  expect((await backup.ended).code).toBe(0);
  await stop('SIGKILL');
  expect(readdirSync(box.path('copy')).sort()).toEqual(['.gitignore', 'events.db']);

  const data = box.path('copy');
  const wrongKey = { EDDY_ENCRYPTION_KEY: 'another key, which is just as long as that' };
  await expect(spawnServer({ data, args, env: wrongKey })).rejects.toThrow('wrong_encryption_key');
  const { runs } = (await spawnServer({ data, args })).client;
  const restored = (await runs.list({ limit: 1000 })).items.map(({ id }) => id);
  expect(restored).toEqual(expect.arrayContaining(answered));
  for (const id of restored) expect((await runs.get(id, { wait: 30 })).outputs).toEqual({ length: 9 });
});

it('backs up neither nothing nor over something', async () => {
  const box = new Sandbox();
  expect((await box.eddy(['backup', box.path('copy')])).stderr).toContain('nothing to back up');
  await box.eddy(['run', box.write('f.yaml', chain())]);
  expect((await box.eddy(['backup', box.path('copy')])).code).toBe(0);
  for (const folder of [box.path('copy'), box.data]) {
    const { code, stderr } = await box.eddy(['backup', folder]);
    expect([code, stderr]).toEqual([2, expect.stringContaining('exists already')]);
  }
});

describe('older events beside newer read models', () => {
  let box: Sandbox;
  const ids = async () => (await box.eddy(['runs', '--json'])).json.map(({ id }: { id: string }) => id).sort();
  const run = async (name: string, id: string, after = "''") => {
    const file = box.write(`${name}.yaml`, { ...chain(), outputs: { id: 'run.id', after } });
    return (await box.eddy(['run', file, '--run-id', id, '--json'])).json.outputs;
  };
  const previous = async () => (await run('f', 'last', 'run.previous.id | default(none)')).after;

  beforeEach(async () => {
    box = new Sandbox();
    await run('f', 'kept');
    await box.eddy(['backup', box.path('copy')]);
    await run('f', 'lost');
    expect(await ids()).toEqual(['kept', 'lost']);
    copyFileSync(box.path('copy/events.db'), box.path('data/events.db'));
  });

  it('are noticed at once', async () => {
    expect([await previous(), await ids()]).toEqual(['kept', ['kept', 'last']]);
  });

  it('are noticed after new runs have taken the lost positions', async () => {
    for (const id of ['a', 'b', 'c']) await run('other', id);
    expect([await ids(), await previous()]).toEqual([['a', 'b', 'c', 'kept'], 'kept']);
  });

  it('are noticed when there are none', async () => {
    rmSync(box.path('data/events.db'));
    expect([await ids(), await previous()]).toEqual([[], null]);
  });
});
