import { openSqliteHistory, prune, type History, type RunFilter } from '#libs/history';
import { World, type Process } from '../../runtime/test/world.js';

const ORG = 'default';
const WORK = { step: 'work' };
const THROWS = { id: 'ship', step: 'work', params: { throws: true } };
const labelled = (more = {}) => ({ labels: { customer: '{{ inputs.customer }}', kind: 'order' }, do: [WORK], ...more });

let world: World;
let process: Process;
let history: History;
beforeEach(() => {
  world = new World();
  process = world.boot();
  history = openSqliteHistory(undefined, world.store);
});

function run(id: string, flow: object, options: { inputs?: object; labels?: unknown; child?: object } = {}) {
  const { child = {}, ...given } = options;
  world.now += 1000;
  return process.settle(process.runtime.start(() => process.compile(flow, { child }), { id, ...given }));
}
const found = async (filter: RunFilter) => (await history.runs(ORG, filter)).items.map(({ id }) => id);

describe('labels', () => {
  it("come from the flow and from the start, whose labels replace the flow's", async () => {
    const { labels } = await run('a', labelled(), { inputs: { customer: 7 }, labels: { kind: 'rush', by: 'a=b\0' } });
    expect(labels).toEqual({ customer: '7', kind: 'rush', by: 'a=b\0' });
    expect((await history.runs(ORG, { label: 'by=a=b\0' })).items).toMatchObject([{ id: 'a', labels }]);
  });

  it('leave out a missing value, and cut a long one so that it is still found', async () => {
    expect((await run('a', labelled())).labels).toEqual({ kind: 'order' });
    const customer = `x${'😀'.repeat(500)}`;
    expect((await run('b', labelled(), { inputs: { customer } })).labels.customer).toBe(customer.slice(0, 255));
    expect(await found({ label: `customer=${customer}` })).toEqual(['b']);
  });

  it.each([[[]], [{ n: 1 }], [{ 'a=b': 'c' }], [{ a: '' }], [{ a: 'x'.repeat(257) }]])('refuse %j', async (labels) => {
    await expect(run('a', labelled(), { labels })).rejects.toMatchObject({ code: 'usage' });
  });

  it('pass to children and retries', async () => {
    const flow = labelled({ do: [{ id: 'pay', subflow: 'child' }] });
    const child = { labels: { kind: 'payment' }, do: [THROWS] };
    await run('a', flow, { inputs: { customer: 'c1' }, labels: { by: 'ada' }, child });
    world.now += 1000;
    await process.settle(process.runtime.retry('a', { id: 'b' }));
    expect(await found({ label: ['by=ada', 'customer=c1'] })).toEqual(['b', 'a']);
    expect(await found({ label: ['by=ada', 'kind=payment'], children: true })).toEqual(['b~pay', 'a~pay']);
    expect(await found({ label: 'by=ada', error_node: 'ship', children: true })).toEqual(['b~pay', 'a~pay']);
    expect(await found({ label: 'by=bo', error_node: 'pay' })).toEqual([]);
  });

  it('give pages in the order of starting, with a run that left a queue at its new place', async () => {
    const asks = labelled({ name: 'asks', concurrency: { limit: 1 }, do: [{ id: 'ask', approval: 'Go?' }] });
    for (const [id, flow] of Object.entries({ a: asks, b: asks, c: labelled() })) await run(id, flow);
    await run('d', { do: [WORK] });
    expect(await found({ label: 'kind=order' })).toEqual(['c', 'b', 'a']);
    world.now += 1000;
    await process.settle(process.approve('a', 'ask'));
    await process.runtime.watchRun(await process.runtime.resume('b'), {
      until: ({ phase }) => phase !== 'queued',
      read: () => 0,
    });
    const first = await history.runs(ORG, { label: 'kind=order', limit: 2 });
    expect(first.items.map(({ id }) => id)).toEqual(['b', 'c']);
    expect(await found({ label: 'kind=order', cursor: first.next_cursor! })).toEqual(['a']);
    expect((await history.runs('other', { label: 'kind=order' })).items).toEqual([]);
    await expect(found({ label: 'kind' })).rejects.toMatchObject({ code: 'usage' });
  });

  it('are pruned with their runs', async () => {
    await run('a', labelled({ do: [THROWS] }), { inputs: { customer: 'c1' } });
    await prune(history, world.store, { before: world.now + 1 });
    expect(await history.projection.database.selectFrom('run_labels').selectAll().execute()).toEqual([]);
  });
});

it('finds runs by what went wrong in them', async () => {
  const undoable = (params = {}) => ({ step: 'work', compensate: { handler: 'work', params } });
  const flows = {
    fine: { do: [undoable()] },
    undone: { do: [undoable(), THROWS] },
    stuck: { do: [undoable({ throws: true }), { id: 'stop', fail: 'No.' }] },
    items: { do: [{ for_each: [1], on_body_failure: 'continue', do: [THROWS] }] },
    poor: { max_credits: 1, do: [undoable(), { step: 'pricey' }, WORK] },
  };
  process = world.boot({ handlers: { pricey: { run: () => null, price: { per_call: 1 } } } });
  for (const [id, flow] of Object.entries(flows)) await run(id, flow);
  await process.settle(process.runtime.retry('undone', { id: 'again' }));

  expect(await found({ error_code: 'step_error' })).toEqual(['again', 'undone']);
  expect(await found({ error_node: 'stop' })).toEqual(['stuck']);
  expect(await found({ retried: true })).toEqual(['undone']);
  expect(await found({ status: 'failed', retried: false })).toEqual(['again', 'stuck']);
  expect(await found({ failed_items: true })).toEqual(['items']);
  expect(await found({ status: 'completed', failed_items: false })).toEqual(['fine']);
  expect(await found({ uncompensated: true })).toEqual(['poor', 'stuck']);
});
