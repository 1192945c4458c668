import { setTimeout as sleep } from 'node:timers/promises';
import { Sandbox } from '../../../test/support/eddy.js';
import { chain, graph, Shop, subflow, undoable, work } from './shop.js';

it.each([
  ['a step', work('{{ loop.item }}')],
  ["a child's step", subflow('pay', { n: '{{ loop.item }}' })],
])('gives %s the same key in a restored backup, where the items come in another order', async (_, pay) => {
  const nodes = {
    ask: { type: 'approval' },
    each: { type: 'foreach', items: [0, 1, 2], max_parallel_iterations: 3 },
    look: { handler: 'look', params: { n: '{{ loop.item }}' } },
    pay,
  };
  const flow = graph(nodes, ['start -> ask.approved -> each.loop -> look -> pay -> each']);
  const open = (data: string, order: number[]) => {
    const look = async ({ n }: any) => {
      while (order[shop.calls.length] !== n) await sleep(1);
    };
    const shop: Shop = new Shop({
      data,
      handlers: { look },
      flows: { pay: chain({ pay: work('{{ inputs.n }}') }) },
    });
    return shop;
  };
  const box = new Sandbox();
  const original = open(box.data, [0, 1, 2]);
  await original.run(flow);
  await original.engine.close();
  await box.eddy(['backup', box.path('copy')]);

  const [first, restored] = [open(box.data, [0, 1, 2]), open(box.path('copy'), [2, 1, 0])];
  for (const { engine } of [first, restored]) await engine.approve('r1', 'ask');
  expect(restored.calls.toReversed()).toEqual(first.calls);
  expect(new Set(first.calls.map(({ key }) => key)).size).toBe(3);
});

it('keeps keys distinct and under 128 characters, with long names deep in loops and children', async () => {
  const long = (name: string) => name.padEnd(64, '_x');
  const nested = (inner: object) => {
    const heads = ['a', 'b', 'c', 'd'].map(long);
    const loops = heads.map((id, depth) => [id, { type: 'foreach', items: depth === 0 ? [1, 2] : [1] }]);
    const [down, up] = [heads.map((id) => `${id}.loop`), heads.map((id) => `${id}.done`).reverse()];
    const edge = ['start', ...down, long('inner'), ...up, 'END'].join(' -> ');
    return graph({ ...Object.fromEntries(loops), [long('inner')]: inner }, [edge]);
  };
  const shop = new Shop({ flows: { child: nested(subflow('leaf')), leaf: nested(undoable('book')) } });
  const ask = { type: 'approval', notify: work('notify') };
  const runId = long('run');
  await shop.engine.run(chain({ sub: subflow('child'), [long('ask')]: ask }), { runId });
  await shop.engine.cancel(runId);
  const keys = shop.calls.map(({ key }) => key);
  expect([keys.length, new Set(keys).size]).toEqual([9, 9]);
  expect(Math.max(...keys.map(({ length }) => length))).toBeLessThan(128);
});
