import { openSqliteStore } from '#libs/event-store';
import { Sandbox } from '../../../test/support/eddy.js';
import { chain, graph, Shop, subflow, undoable, work } from './shop.js';

const ask = { type: 'approval', prompt: 'Go?' };
const paid = { type: 'wait_event', event: 'paid', correlation: 'A-1' };
const [book, ship] = [undoable('book'), work('ship')];

/** Gives a run whatever it waits for, until it ends. */
async function answerAll({ engine }: Shop, id: string) {
  for (let run = await engine.resume(id); ; run = await engine.resume(id)) {
    const [entry] = run.waiting;
    if (!entry) return run;
    if ('prompt' in entry) await engine.approve(id, entry.key);
    else if ('event' in entry) await engine.emit(entry.event, { correlation: entry.correlation });
  }
}

describe.each([
  ['an approval', ask],
  ['an event', paid],
])('%s', (_, gate) => {
  const flows = { gated: chain({ gate }), books: chain({ book }), whole: chain({ gate, book, ship }) };
  async function failed(flow: object) {
    const shop = new Shop({ flows });
    await shop.run(flow, ['ship']);
    expect((await answerAll(shop, 'r1')).status).toBe('failed');
    return shop;
  }

  describe.each([
    ['in its own frame', 'gate', flows.whole],
    ['in a later child', 'gate', chain({ gate, sub: subflow('books'), ship })],
    ["in its child's parent", 'sub/gate', chain({ sub: subflow('gated'), book, ship })],
    ['in the same child', 'sub/gate', chain({ sub: subflow('whole') })],
  ])('after which a step %s was undone', (_, key, flow) => {
    it('is asked for again', async () => {
      const shop = await failed(flow);
      const retry = await shop.retry('r1', { runId: 'r2' });
      expect(retry).toMatchObject({ status: 'waiting', waits_again: [key], waiting: [{ key }], called: [] });
      expect((await answerAll(shop, 'r2')).status).toBe('completed');
      expect(shop.called).toEqual(['book', 'ship', 'undo book', 'book', 'ship']);
    });

    it('is reused with keep, also after a retry that waited was cancelled', async () => {
      const shop = await failed(flow);
      await shop.retry('r1', { runId: 'r2' });
      await shop.engine.cancel('r2');
      const kept = await shop.retry('r1', { keep: [key] });
      expect(kept).toMatchObject({ status: 'completed', waits_again: [], called: ['book', 'ship'], sameKey: ['ship'] });
    });

    it('is withdrawn again when a retry that kept it is undone too', async () => {
      const shop = await failed(flow);
      await shop.retry('r1', { keep: [key], broken: ['ship'] });
      expect(await shop.retry('r1')).toMatchObject({ status: 'waiting', waits_again: [key] });
    });
  });

  it('is reused when only a step before it was undone', async () => {
    const shop = await failed(chain({ book, gate, ship }));
    expect(await shop.retry('r1')).toMatchObject({ status: 'completed', waits_again: [], called: ['book', 'ship'] });
  });

  it('is asked for again only by the item that failed', async () => {
    const taken = gate === ask ? 'approved' : 'received';
    const nodes = {
      first: gate,
      each: { type: 'foreach', items: [1, 2, 3], on_item_error: 'collect' },
      gate,
      book: undoable('book {{ loop.item }}'),
      ship: work('ship {{ loop.item }}'),
    };
    const edges = [`start -> first.${taken} -> each.loop -> gate.${taken} -> book -> ship -> each`];
    const shop = new Shop();
    await shop.run(graph(nodes, [...edges, 'each.completed_with_errors -> END']), ['ship 2']);
    await answerAll(shop, 'r1');
    expect(await shop.retry('r1', { runId: 'r2' })).toMatchObject({ waits_again: ['gate#2'], called: [] });
    shop.calls.length = 0;
    await answerAll(shop, 'r2');
    expect(shop.called).toEqual(['book 2', 'ship 2']);
  });

  it.each(['book', 'nothing', 'gate/deeper'])('is not kept by the key %s, which makes no run', async (key) => {
    const shop = await failed(flows.whole);
    await expect(shop.retry('r1', { keep: [key] })).rejects.toMatchObject({ code: 'usage' });
    expect(await shop.engine.runs()).toHaveLength(1);
  });
});

describe('a completed child', () => {
  const tax = (rate: number) => chain({ look: work('look'), rate: work(rate) }, { outputs: { rate: 'rate' } });
  const invoice = chain({ mid: subflow('mid'), bill: work('bill {{ mid.rate }}') });
  const mid = chain({ own: work('own'), tax: subflow('tax') }, { outputs: { rate: 'tax.rate' } });

  it('is redone when a flow below it has changed, and reuses its own steps', async () => {
    const flows = { mid, tax: tax(19) };
    const shop = new Shop({ flows });
    await shop.run(invoice);
    expect((await shop.retry('r1', { flow: invoice })).called).toEqual([]);
    flows.tax = tax(21);
    expect((await shop.retry('r1', { flow: invoice })).called).toEqual([21, 'bill 21']);
    expect((await shop.retry('r1')).called).toEqual([]);
  });

  it('is redone if it has left a step standing, until that step is settled', async () => {
    const nodes = {
      each: { type: 'foreach', items: [1, 2], on_item_error: 'collect' },
      book: undoable('book {{ loop.item }}'),
      ship: work('ship {{ loop.item }}'),
    };
    const items = graph(nodes, ['start -> each.loop -> book -> ship -> each.completed_with_errors -> END']);
    const shop = new Shop({ flows: { items } });
    const broken = ['ship 2', 'undo book 2'];
    const standing = { uncompensated: ['sub/book#2'] };
    expect(await shop.run(chain({ sub: subflow('items') }), broken)).toMatchObject(standing);
    expect(await shop.retry('r1', { broken })).toMatchObject({ ...standing, called: broken });
    expect(await shop.retry('r1')).toMatchObject({ uncompensated: [], called: ['ship 2'] });
  });

  it('is not retried by itself while its parent holds its compensations', async () => {
    const shop = new Shop({ flows: { books: chain({ book }), plain: chain({ ship }) } });
    await shop.run(chain({ books: subflow('books'), plain: subflow('plain') }));
    const refusal = { code: 'conflict', message: expect.stringContaining('Retry r1') };
    await expect(shop.retry('r1~books')).rejects.toMatchObject(refusal);
    expect((await shop.retry('r1~plain')).status).toBe('completed');
  });

  it('is undone under the key of its step when a retry that reused it fails', async () => {
    const shop = new Shop({ flows: { books: chain({ book }) } });
    await shop.run(chain({ sub: subflow('books'), ship }));
    expect((await shop.retry('r1', { from: 'ship', broken: ['ship'] })).called).toEqual(['ship', 'undo book']);
    expect(shop.calls.at(-1)!.undoes).toBe(shop.calls[0]!.key);
    expect(await shop.retry('r1')).toMatchObject({ called: ['book', 'ship'], sameKey: ['ship'] });
  });
});

describe('from', () => {
  const [a, b, c] = [work('a'), work('b'), work('c')];

  it('names an execution of the run given, although the retry goes on from a later run', async () => {
    const shop = new Shop();
    await shop.run(chain({ a, b, c }), ['b']);
    await shop.retry('r1', { runId: 'r2' });
    await expect(shop.retry('r1', { from: 'c' })).rejects.toThrow('Run r1 has no execution with the key c.');
    expect(await shop.retry('r1', { from: 'b' })).toMatchObject({ retry_of: 'r2', called: ['b', 'c'], sameKey: [] });
  });

  it('means the place that the key had in that run', async () => {
    const flow = (when: string) =>
      graph(
        {
          each: { type: 'foreach', items: [1, 2, 3] },
          pick: { type: 'branch', cases: [{ id: 'yes', when }] },
          post: work('{{ loop.item }}'),
        },
        ['start -> each.loop -> pick.case:yes -> post -> each', 'pick.else -> each'],
      );
    const shop = new Shop();
    await shop.run(flow('loop.item > 1'));
    expect((await shop.retry('r1', { flow: flow('true') })).called).toEqual([1]);
    expect((await shop.retry('r1', { from: 'post#2' })).called).toEqual([3]);
  });
});

describe('a source that is missing', () => {
  async function without(stream: string) {
    const { data } = new Sandbox();
    const options = { data, flows: { child: chain({ a: work('a'), ship }) } };
    const first = new Shop(options);
    await first.run(chain({ b: work('b'), sub: subflow('child') }), ['ship']);
    await first.retry('r1', { runId: 'r2', broken: ['ship'] });
    await first.engine.close();
    const store = openSqliteStore(data);
    await store.delete([stream]).finally(() => store.close());
    return new Shop(options);
  }

  it('refuses the retry as pruned', async () => {
    const shop = await without('run-r1');
    await expect(shop.retry('r2')).rejects.toMatchObject({ code: 'pruned' });
    expect(shop.calls).toEqual([]);
  });

  it('fails the retry at the child that has lost it, and calls nothing', async () => {
    const shop = await without('run-r1~sub');
    const error = { code: 'subflow_failed', message: expect.stringContaining('r1~sub is gone') };
    expect(await shop.retry('r2')).toMatchObject({ status: 'failed', error, called: [] });
    expect(await shop.retry('r2')).toMatchObject({ status: 'failed', error, called: [] });
  });
});
