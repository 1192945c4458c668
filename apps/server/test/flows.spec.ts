import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { chain, serveHere, temporaryFolder, until, type TestServer } from './support.js';

const giving = (value: number, rest = {}) => stringify(chain({}, { outputs: { value }, ...rest }));
const calling = (flow: string, before = {}) =>
  chain({ ...before, sub: { type: 'subflow', flow } }, { outputs: { value: 'sub.value' } });
const valueOf = async ({ client }: TestServer, flow: string, version?: number) =>
  (await client.runs.start(flow, { version }, { wait: 30 })).outputs?.value;

let eddy: TestServer;
beforeAll(async () => (eddy = await serveHere()));

it('keeps each version as it was written, under the name in the route', async () => {
  const { flows, runs } = eddy.client;
  const first = `# A comment\n${giving(1, { name: 'other', description: 'One' })}`;
  expect(await flows.commit('my flow', first)).toMatchObject({ ok: true, name: 'my flow', version: 1, changed: true });
  expect(await flows.commit('my flow', first)).toMatchObject({ version: 1, changed: false });
  await flows.commit('my flow', giving(2));

  expect(await flows.export('my flow', 1)).toBe(first);
  expect(await flows.get('my flow', 1)).toMatchObject({ description: 'One', committed_by: 'admin', triggers: [] });
  expect((await flows.diff('my flow', 1, 2)).diff).toMatch(/-# A comment[^]*\+ {2}value: 2/);
  const page = await flows.versions('my flow', { limit: 1 });
  const last = await flows.versions('my flow', { cursor: page.next_cursor! });
  expect([page, last]).toMatchObject([{ items: [{ version: 2 }] }, { items: [{ version: 1 }], next_cursor: null }]);
  expect([await valueOf(eddy, 'my flow', 1), await valueOf(eddy, 'my flow')]).toEqual([1, 2]);
  expect((await runs.list({ flow: 'my flow' })).items).toHaveLength(2);
});

it('describes inputs and outcomes', async () => {
  await eddy.client.flows.commit(
    'ends',
    chain({ e: { type: 'end', outcome: 'empty' } }, { inputs: { n: { required: true } } }),
  );
  expect(await eddy.client.flows.get('ends')).toMatchObject({
    outcomes: ['empty'],
    inputs_schema: { required: ['n'] },
  });
});

it('refuses an invalid flow with 422, whatever its first error', async () => {
  for (const [flow, code] of [
    [calling('nope'), 'unknown_flow'],
    ['nodes: [', 'syntax'],
  ] as const) {
    await expect(eddy.client.flows.commit('bad', flow)).rejects.toMatchObject({ status: 422 });
    const { ok, diagnostics } = await eddy.client.flows.validate(flow);
    expect([ok, diagnostics[0]!.code]).toEqual([false, code]);
  }
  await expect(eddy.client.flows.get('bad')).rejects.toMatchObject({ status: 404 });
});

it('gives each of many commits at once a version of its own, across servers, and one alone a base', async () => {
  const servers = [eddy, await serveHere({ flags: { data: eddy.data } })];
  const race = (from: number, base?: number) =>
    Promise.allSettled([0, 1, 2, 3].map((n) => servers[n % 2]!.client.flows.commit('raced', giving(from + n), base)));
  const ends = (results: Awaited<ReturnType<typeof race>>) =>
    results.map((result) => (result.status === 'fulfilled' ? result.value.version : result.reason.status)).sort();
  expect(ends(await race(0, 0))).toEqual([1, 412, 412, 412]);
  expect(ends(await race(10))).toEqual([2, 3, 4, 5]);
  expect(ends(await race(20, 5))).toEqual([412, 412, 412, 6]);
  await servers[1]!.server.close();
});

it('pins the latest version of each subflow when a run starts', async () => {
  const { flows, runs } = eddy.client;
  await flows.commit('child', giving(1));
  await flows.commit('parent', calling('child', { ask: { type: 'approval', prompt: '?' } }));
  const early = await runs.start('parent');
  await flows.commit('child', giving(2));
  const late = await runs.start('parent');
  for (const [index, { id }] of [early, late].entries()) {
    await runs.answer(id, { key: 'ask', decision: 'approved' });
    expect((await runs.get(id, { wait: 30 })).outputs).toEqual({ value: index + 1 });
  }
});

it('archives and restores', async () => {
  const { flows, runs } = eddy.client;
  const names = async (archived?: boolean) => (await flows.list({ archived })).items.map(({ name }) => name);
  await flows.commit('old', giving(1));
  const { id } = await runs.start('old', {}, { idempotencyKey: 'k' });
  await flows.archive('old');
  expect([(await names()).includes('old'), await names(true)]).toEqual([false, ['old']]);
  await expect(runs.start('old')).rejects.toMatchObject({ status: 409, code: 'archived' });
  expect((await runs.start('old', {}, { idempotencyKey: 'k' })).id).toBe(id);
  await flows.restore('old');
  expect(await valueOf(eddy, 'old')).toBe(1);
  const { items, next_cursor } = await flows.list({ limit: 1 });
  expect([...items, ...(await flows.list({ cursor: next_cursor! })).items].map(({ name }) => name)).toEqual(
    await names(),
  );
});

it('commits a folder in any order, follows it, and keeps the last good version of a broken file', async () => {
  const folder = temporaryFolder();
  const write = (name: string, text: string) => writeFileSync(join(folder, name), text);
  write('a.json', JSON.stringify(calling('z')));
  write('z.yaml', giving(1, { name: 'last' }));
  write('a.test.yaml', 'flow: a.json\ncases: []');
  write('orders.yaml', 'orders: [{id: a}]');
  const served = await serveHere({ flags: { flows: folder } });
  const errors = () => served.log.filter(({ problems }) => problems).map(({ file }) => file);
  expect((await served.client.flows.list()).items.map(({ name }) => name)).toEqual(['a', 'last']);
  expect([await valueOf(served, 'a'), errors()]).toEqual([1, []]);

  write('z.yaml', giving(2, { name: 'last' }));
  await until(async () => (await valueOf(served, 'a')) === 2);

  write('z.yaml', 'nodes: [');
  write('b.json', JSON.stringify(calling('z')));
  await until(async () => (await served.call('GET /v1/flows/b')).status === 200);
  expect([await valueOf(served, 'b'), new Set(errors())]).toEqual([2, new Set([join(folder, 'z.yaml')])]);
});

it('keeps a version from the API across restarts, until the file changes', async () => {
  const folder = temporaryFolder();
  const write = (value: number) => writeFileSync(join(folder, 'f.yaml'), giving(value));
  write(1);
  let served = await serveHere({ flags: { flows: folder } });
  const restart = async (written?: number) => {
    await served.server.close();
    if (written) write(written);
    served = await serveHere({ flags: { flows: folder, data: served.data } });
    return valueOf(served, 'f');
  };
  await served.client.flows.commit('f', giving(2));
  expect(await restart()).toBe(2);

  // A file that only caught up with the API makes no version, and still counts as committed.
  expect(await restart(2)).toBe(2);
  await served.client.flows.commit('f', giving(3));
  expect([await restart(), await restart(1)]).toEqual([3, 1]);
});
