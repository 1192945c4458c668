import type { EddyServer } from './services/index.js';
import { ASK, chainFlow, range, STORES, useServices } from './suite.js';
import type { TestCluster } from './test-cluster.js';

const { clusterOn } = useServices();
const WAIT = { wait: 60 };

describe.each(STORES)('on %s', (store) => {
  let cluster: TestCluster;
  let clients: EddyServer['client'][];

  beforeAll(async () => {
    cluster = clusterOn(store);
    clients = (await cluster.start(2)).map(({ client }) => client);
  });
  afterAll(() => cluster.dispose());

  it('lets in one of the retries that race through two servers', async () => {
    const { flows, runs } = clients[0]!;
    await flows.commit('asks', chainFlow([ASK]));
    const { id } = await runs.start('asks');
    await runs.cancel(id);
    await runs.get(id, WAIT);
    const ends = await Promise.all(
      range(6).map((n) => clients[n % 2]!.runs.retry(id).catch(({ problem }) => problem.code)),
    );
    expect(ends.filter((end) => end === 'conflict')).toHaveLength(5);
    const retried_by = ends.find((end) => end.id).id;
    expect((await runs.list({ flow: 'asks' })).items).toMatchObject([{ id: retried_by }, { id, retried_by }]);
    for (const client of clients) expect(await client.runs.get(id)).toMatchObject({ retried_by });
  });

  it("changes a paused run's breakpoints through either server", async () => {
    const { flows, runs } = clients[0]!;
    await flows.commit('pauses', chainFlow(['a', 'b', 'c'].map((id) => ({ id, type: 'step', handler: 'echo' }))));
    const { id } = await runs.start('pauses', { breakpoints: ['a', 'b'] });
    for (const [n, breakpoints] of [['c'], []].entries())
      expect(await clients[n]!.runs.setBreakpoints(id, breakpoints)).toMatchObject({ status: 'paused', breakpoints });
    await runs.resume(id);
    expect((await runs.get(id, WAIT)).status).toBe('completed');
  });

  it("keeps each key's watermark through a retry and a prune", async () => {
    const { flows, runs } = clients[0]!;
    const outputs = { saw: 'run.previous.mark | default(0)', mark: 'inputs.mark' };
    const concurrency = { key: '{{ inputs.tenant }}', limit: 1 };
    await flows.commit('sync', chainFlow([{ id: 'a', type: 'step', handler: 'echo' }], { outputs, concurrency }));
    const sync = (tenant: string, mark: number) => runs.start('sync', { inputs: { tenant, mark } }, WAIT);
    await sync('a', 1);
    const { id } = await sync('a', 2);
    await sync('a', 3);
    expect((await sync('b', 4)).outputs!.saw).toBe(0);
    expect((await clients[1]!.runs.retry(id, {}, WAIT)).outputs).toEqual({ saw: 1, mark: 2 });
    const pruned = await cluster.eddy('prune', '--older-than', '0s', '--flow', 'sync', '--history', cluster.history);
    expect(pruned).toMatchObject({ runs: 3, kept: 2 });
    expect((await sync('a', 5)).outputs!.saw).toBe(3);
  });
});
