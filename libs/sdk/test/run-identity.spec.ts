import { setTimeout as sleep } from 'node:timers/promises';
import { chain, graph, set, Shop, subflow, work } from './shop.js';

const charge = (ref: string) => work('charge', { ref: `{{ ${ref} }}` });
const each = (items_expr: string, more = {}) => ({ type: 'foreach', items_expr, ...more });
const ship = work('ship');
const flows = {
  pay: chain({ charge: charge('inputs.ref'), ship }),
  twice: chain({
    a: set({ ref: 'inputs.ref' }),
    b: set({ ref: "run.vars.ref ~ '!'" }),
    charge: charge('run.vars.ref'),
    ship,
  }),
  own: chain({ charge: charge('run.id'), ship }),
  relay: chain({ pay: subflow('pay', { ref: 'via {{ inputs.ref }}' }) }),
  named: chain({ look: work('look') }, { outputs: { ref: "'child ' ~ run.id" } }),
};

describe.each<[string, object]>([
  ['run.id', chain({ charge: charge("'order ' ~ run.id"), ship })],
  ['a function of run.id', chain({ charge: charge('run.id | upper | reverse'), ship })],
  ["the run's times", chain({ charge: charge('[run.started_at, run.scheduled_at]'), ship })],
  ['a variable', chain({ a: set({ ref: 'run.id' }), charge: charge('run.vars.ref'), ship })],
  [
    'a variable made from another',
    chain({ a: set({ id: 'run.id', ref: "run.vars.id ~ '!'" }), charge: charge('run.vars'), ship }),
  ],
  [
    'a variable that is written twice',
    chain({ a: set({ ref: 'run.id' }), b: set({ ref: "run.vars.ref ~ '!'" }), charge: charge('run.vars.ref'), ship }),
  ],
  [
    'a variable whose other sources have moved on',
    chain({ a: set({ n: '1', ref: 'run.id ~ run.vars.n' }), b: set({ n: '2' }), charge: charge('run.vars.ref'), ship }),
  ],
  [
    'a variable with a reducer',
    chain(
      { a: set({ refs: 'run.id' }), charge: charge('run.vars.refs'), ship },
      { state: { refs: { initial: [], reducer: 'append' } } },
    ),
  ],
  [
    'the output of a set_vars',
    chain({ a: set({ ref: 'run.id' }), charge: charge('[a.after.ref, steps.a.output.after]'), ship }),
  ],
  ["a wait's data", chain({ a: { type: 'wait', duration: 0, data: '{{ run.id }}' }, charge: charge('a.data'), ship })],
  [
    'an item',
    graph({ each: each('[run.id]', { as: 'it' }), charge: charge('[it, loop.item, loops.each.item]'), ship }, [
      'start -> each.loop -> charge -> each.done -> ship',
    ]),
  ],
  [
    "a variable made from an outer loop's item",
    graph(
      {
        outer: each('[7]'),
        a: set({ ref: 'run.id ~ loop.item' }),
        inner: each('[8]'),
        charge: charge('run.vars.ref'),
        ship,
      },
      ['start -> outer.loop -> a -> inner.loop -> charge -> inner.done -> outer.done -> ship'],
    ),
  ],
  [
    "a loop's results",
    graph(
      {
        each: each('[1]', { collect: 'run.id ~ loop.item' }),
        a: set({ n: '1' }),
        charge: charge('each.results'),
        ship,
      },
      ['start -> each.loop -> a -> each.done -> charge -> ship'],
    ),
  ],
  ["a child's input", chain({ pay: subflow('pay', { ref: '{{ run.id }}' }) })],
  ["a variable made from a child's input", chain({ pay: subflow('twice', { ref: '{{ run.id | upper }}' }) })],
  ["a grandchild's input", chain({ relay: subflow('relay', { ref: '{{ run.started_at }}' }) })],
  ["a child's own id", chain({ pay: subflow('own') })],
  ["a child's output", chain({ named: subflow('named'), charge: charge('named.ref'), ship })],
])('parameters that differ only through %s', (_, flow) => {
  it('are reused after a success, in a retry of a retry too', async () => {
    const shop = new Shop({ flows });
    await shop.run(flow, ['ship']);
    await sleep(2);
    expect((await shop.retry('r1', { runId: 'second', broken: ['ship'] })).called).toEqual(['ship']);
    expect(await shop.retry('r1')).toMatchObject({ status: 'completed', called: ['ship'] });
  });

  it('keep their key after a failure', async () => {
    const shop = new Shop({ flows });
    await shop.run(flow, ['charge']);
    await sleep(2);
    expect((await shop.retry('r1', { runId: 'second', broken: ['charge'] })).sameKey).toEqual(['charge']);
    expect(await shop.retry('r1')).toMatchObject({ called: ['charge', 'ship'], sameKey: ['charge'] });
  });
});

it('calls a step again whose parameters differ in more than the id', async () => {
  const flow = (cents: number) => chain({ a: set({ ref: `run.id ~ ${cents}` }), charge: charge('run.vars.ref'), ship });
  const shop = new Shop();
  await shop.run(flow(1), ['ship']);
  expect(await shop.retry('r1', { flow: flow(2) })).toMatchObject({ called: ['charge', 'ship'], sameKey: ['ship'] });
});

it('calls a step again whose variable changes just as the id does, but was not made from it', async () => {
  const flow = (version: string) =>
    chain({ a: set({ id: 'run.id', version: `'${version}'` }), charge: charge('run.vars.version'), ship });
  const shop = new Shop();
  await shop.run(flow('r1'), ['ship']);
  expect((await shop.retry('r1', { flow: flow('r2'), runId: 'r2' })).called).toEqual(['charge', 'ship']);
});

it('undoes a reused step with the id that the step was called with', async () => {
  const shop = new Shop();
  const hold = { ...work('hold {{ run.id }}'), compensate: work('release {{ run.id }} {{ run.vars.ref }}') };
  await shop.run(chain({ a: set({ ref: 'run.id' }), b: set({ ref: "run.vars.ref ~ '!'" }), hold, ship }));
  const { called } = await shop.retry('r1', { from: 'ship', broken: ['ship'] });
  expect(called).toEqual(['ship', 'release r1 r1!']);
});
