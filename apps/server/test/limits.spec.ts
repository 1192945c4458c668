import { LimitChanges } from '../src/flows/limit-changes.js';
import { chain, serveHere, until, type TestServer } from './support.js';

let eddy: TestServer;

beforeAll(async () => {
  eddy = await serveHere({ env: { EDDY_GRPC_PORT: 'off' } });
});

const commit = (name: string, limit?: number) => {
  const concurrency = limit && { key: "{{ inputs.key | default('') }}", limit };
  return eddy.client.flows.commit(name, chain({ ask: { type: 'approval', prompt: '?' } }, { concurrency }));
};
/** An id's first letter is its key. */
async function start(name: string, ids: string, version?: number) {
  for (const id of ids.split(' '))
    await eddy.client.runs.start(name, { id: `${name}-${id}`, inputs: { key: id[0] }, version });
}
async function queued(flow: string) {
  const { items } = await eddy.client.runs.list({ flow, status: 'queued' });
  return items.map(({ id }) => id.slice(flow.length + 1)).sort();
}
async function queuedOnceDownTo(flow: string, count: number) {
  return until(async () => {
    const ids = await queued(flow);
    return ids.length <= count && ids;
  });
}

it('admits the queue of every key in order when a version raises the limit, and all when one removes it', async () => {
  await commit('raised', 1);
  await start('raised', 'a1 a2 a3 a4 b1 b2 b3');
  await commit('raised', 2);
  expect(await queuedOnceDownTo('raised', 3)).toEqual(['a3', 'a4', 'b3']);
  await commit('raised');
  expect(await queuedOnceDownTo('raised', 0)).toEqual([]);
});

it('keeps the latest limit for a retry and for a start of an old version', async () => {
  await commit('old', 1);
  await start('old', 'a1');
  await eddy.client.runs.cancel('old-a1');
  await eddy.client.runs.get('old-a1', { wait: 10 });
  await commit('old', 3);
  await start('old', 'a2');
  await eddy.client.runs.retry('old-a1', { id: 'old-a3' });
  await start('old', 'a4 a5 b1 b2', 1);
  expect(await queued('old')).toEqual(['a5']);
});

it("admits a subflow's queued runs when its limit is raised", async () => {
  await commit('child', 1);
  await eddy.client.flows.commit('parent', chain({ sub: { type: 'subflow', flow: 'child' } }));
  await start('parent', 'a1 a2');
  await until(async () => (await eddy.client.runs.list({ flow: 'child', status: 'queued', children: true })).items[0]);
  await commit('child', 2);
  const asked = async () => (await eddy.client.approvals()).items.filter(({ flow }) => flow === 'child');
  await until(async () => (await asked()).length > 1);
  expect(await asked()).toHaveLength(2);
});

it('finishes for a server that stopped just after the commit', async () => {
  await commit('late', 1);
  await start('late', 'a1 a2 a3');
  const stopped = jest.spyOn(LimitChanges.prototype, 'apply').mockImplementation(() => {});
  await commit('late', 2);
  await eddy.server.close();
  stopped.mockRestore();
  eddy = await serveHere({ flags: { data: eddy.data }, env: { EDDY_GRPC_PORT: 'off' } });
  expect(await queuedOnceDownTo('late', 1)).toEqual(['a3']);
});
