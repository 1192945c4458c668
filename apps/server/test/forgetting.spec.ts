import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Sandbox } from '../../../test/support/eddy.js';
import { API_KEY, serveHere, until, type TestServer } from './support.js';

const CHILD = { do: [{ step: 'echo', params: { copy: '{{ inputs.who }}-child' } }] };
const ORDER = {
  do: [
    { id: 'child', subflow: 'child', params: { who: '{{ inputs.who }}' } },
    { id: 'paid', wait_event: 'paid', correlation: '{{ run.id }}', if: 'inputs.pays' },
    { fail: 'Declined', if: 'inputs.pays' },
  ],
};
const PLAIN = { do: [{ step: 'echo' }] };
const MOMENT_DAYS = 1e-8;
let server: TestServer;

const remote = (args: string[], io = {}) =>
  new Sandbox().eddy([...args, '--server', server.url], { env: { EDDY_API_KEY: API_KEY }, ...io });
const idsIn = async (client = server.client) =>
  (await client.runs.list({ children: true })).items.map(({ id }) => id).sort();
const isOnDisk = (text: string) =>
  readdirSync(server.data, { recursive: true, encoding: 'utf8' })
    .map((name) => join(server.data, name))
    .some((path) => statSync(path).isFile() && readFileSync(path).includes(text));
async function runAll(flow: string, source: object, ids: string[], client = server.client) {
  await client.flows.commit(flow, source);
  for (const id of ids) await client.runs.start(flow, { id }, { wait: 30 });
}

beforeEach(async () => {
  server = await serveHere();
});
afterEach(() => server.server.close());

it('erases a run with its children, its retries and its events, once all have ended', async () => {
  const { flows, runs } = server.client;
  await flows.commit('child', CHILD);
  await flows.commit('order', ORDER);
  await runs.start('order', { id: 'kept', inputs: { who: 'Kept', pays: false } }, { wait: 30 });
  await runs.start('order', { id: 'gone', inputs: { who: 'Gone', pays: true } });
  await expect(runs.delete('gone')).rejects.toThrow('has not ended');
  await server.client.emit({ event: 'paid', correlation: 'gone', data: 'Gone-event' });
  await runs.get('gone', { wait: 30 });
  await runs.retry('gone', { id: 'again', from: 'child' }, { wait: 0 });
  await expect(runs.delete('gone')).rejects.toThrow('has not ended');
  await runs.cancel('again');
  await runs.get('again', { wait: 30 });
  await expect(runs.delete('gone~child')).rejects.toThrow('goes only with gone');
  expect(['Gone-child', 'Gone-event'].map(isOnDisk)).toEqual([true, true]);

  expect((await remote(['delete', 'again', '--json'])).json).toMatchObject({ ok: true, runs: 2 });
  expect([await idsIn(), isOnDisk('Gone'), isOnDisk('Kept')]).toEqual([['kept', 'kept~child'], false, true]);
  await expect(runs.get('gone')).rejects.toMatchObject({ status: 404 });
  await expect(runs.delete('gone')).rejects.toMatchObject({ status: 404 });
  expect((await server.client.audit()).items[0]).toMatchObject({ action: 'delete', subject: 'again' });
});

it('asks before it deletes the run that run.previous reads', async () => {
  await runAll('marks', { ...PLAIN, outputs: { n: '(run.previous.n | default(0)) + 1' } }, ['m1', 'm2', 'm3', 'm4']);
  await runAll('plain', PLAIN, ['p']);
  for (const id of ['m1', 'p']) expect((await remote(['delete', id])).code).toBe(0);
  expect(await remote(['delete', 'm4'])).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
  expect((await remote(['delete', 'm4'], { confirm: () => Promise.resolve(true) })).code).toBe(0);
  const box = new Sandbox();
  expect((await box.eddy(['delete', 'm3', '--data', server.data])).code).toBe(2);
  expect((await box.eddy(['delete', 'm3', '--data', server.data, '--yes'])).stdout).toBe('Deleted 1 run.\n');
  expect((await server.client.runs.start('marks', {}, { wait: 30 })).outputs).toEqual({ n: 3 });
});

it("prunes through the server, and only the caller's organisation", async () => {
  const theirs = server.as((await server.client.organisations.create('acme')).key);
  for (const client of [server.client, theirs]) await runAll('plain', PLAIN, ['a', 'b'], client);
  expect((await remote(['prune', '--older-than', '1h'])).stdout).toContain('Deleted 0 runs');
  expect((await remote(['prune', '--older-than', '0s', '--dry-run'])).stdout).toContain('Would delete 1 run');
  expect((await remote(['prune', '--older-than', '0s', '--json'])).json).toMatchObject({ runs: 1, kept: 1 });
  expect([await idsIn(), await idsIn(theirs)]).toEqual([['b'], ['a', 'b']]);
});

it("prunes by itself past a flow's retention, or else its organisation's, and otherwise never", async () => {
  const theirs = server.as((await server.client.organisations.create('acme')).key);
  await runAll('plain', PLAIN, ['p1', 'p2']);
  await runAll('short', PLAIN, ['s1', 's2']);
  await runAll('plain', PLAIN, ['p1', 'p2'], theirs);
  await runAll('long', { ...PLAIN, retention_days: 30 }, ['l1', 'l2'], theirs);
  await server.client.flows.commit('short', { ...PLAIN, retention_days: MOMENT_DAYS });
  const changed = await server.client.organisations.update('acme', { retention_days: MOMENT_DAYS });
  expect(changed.retention_days).toBe(MOMENT_DAYS);
  await until(async () => (await idsIn()).length + (await idsIn(theirs)).length <= 6);
  expect([await idsIn(), await idsIn(theirs)]).toEqual([
    ['p1', 'p2', 's2'],
    ['l1', 'l2', 'p2'],
  ]);
});
