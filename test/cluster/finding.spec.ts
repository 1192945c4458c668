import type { EddyServer } from './services/index.js';
import { useServices } from './suite.js';

const { clusterOn } = useServices();

it('finds runs by labels and by what went wrong, in read models on PostgreSQL', async () => {
  const cluster = clusterOn('postgres');
  const [{ client }, { client: other }] = (await cluster.start(2)) as [EddyServer, EddyServer];
  await client.flows.commit('child', { do: [{ id: 'check', fail: 'No.', if: 'inputs.bad' }] });
  await client.flows.commit('order', {
    labels: { customer: '{{ inputs.customer }}' },
    concurrency: { limit: 5 },
    do: [{ id: 'pay', subflow: 'child', params: { bad: "{{ inputs.customer == 'c2' }}" } }],
  });
  // So many labels are too large for a message of the topic.
  const labels = Object.fromEntries(Array.from({ length: 32 }, (_, n) => [`n${n}`, `\0${'界'.repeat(255)}`]));
  for (const id of ['c1', 'c2'])
    await client.runs.start('order', { id, inputs: { customer: id }, labels }, { wait: 100 });
  await client.runs.retry('c2', { id: 'again' }, { wait: 100 });

  const found = async (query: Parameters<typeof other.runs.list>[0]) =>
    (await other.runs.list(query)).items.map(({ id }) => id);
  expect(await found({ label: [`n31=${labels.n31}`] })).toEqual(['again', 'c2', 'c1']);
  expect(await found({ label: ['customer=c1', `n0=${labels.n0}`], children: true })).toEqual(['c1~pay', 'c1']);
  expect(await found({ error_node: 'pay', retried: false, uncompensated: false })).toEqual(['again']);
  expect(await found({ label: ['customer=c2'], retried: true })).toEqual(['c2']);

  const { nodes } = await other.stats({ flow: 'order', version: 1 });
  expect(nodes).toMatchObject([{ node: 'pay', version: 1, count: 3, failed: 2, outcomes: { success: 1, failure: 2 } }]);
  expect(nodes[0]!.causes.flatMap(({ latest }) => latest.map(({ run_id }) => run_id)).sort()).toEqual(['again', 'c2']);
  expect((await other.stats({ node: 'check', interval: 'day' })).nodes).toMatchObject([{ causes: [{ count: 2 }] }]);
  await client.runs.delete('c2');
  expect((await other.stats({ flow: 'order' })).nodes).toMatchObject([{ count: 1, failed: 0, causes: [] }]);
  await cluster.dispose();
});
