import { serveHere } from './support.js';

const FLOW = 'labels: {customer: "{{ inputs.customer }}"}\ndo: [{id: check, fail: No., if: inputs.customer == "c2"}]\n';

it('labels runs, and finds them over REST and with the typed client', async () => {
  const eddy = await serveHere();
  const { flows, runs } = eddy.client;
  await flows.commit('order', FLOW);
  const start = (id: string, labels?: object) =>
    runs.start('order', { id, inputs: { customer: id }, labels } as object, { wait: 30 });
  expect((await start('c1', { shop: 'a&b, c' })).labels).toEqual({ customer: 'c1', shop: 'a&b, c' });
  await start('c2', { shop: 'a&b, c' });
  await expect(start('c3', { shop: 3 })).rejects.toMatchObject({ status: 400 });

  expect((await eddy.call('GET /v1/runs?label=customer=c1')).json.items).toMatchObject([{ id: 'c1' }]);
  expect((await runs.list({ label: ['shop=a&b, c', 'customer=c2'] })).items).toMatchObject([
    { id: 'c2', labels: { customer: 'c2' }, error_node: 'check', failed_items: false, uncompensated: false },
  ]);
  expect((await eddy.call('GET /v1/runs?error_node=check&retried=false')).json.items).toMatchObject([{ id: 'c2' }]);
  expect((await eddy.call('GET /v1/runs?label=customer')).status).toBe(400);
});
