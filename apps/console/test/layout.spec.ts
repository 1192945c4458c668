import { compileFlow, outlineFlow, outlinePlan } from '#libs/flow';
import { autoLayout } from '../src/canvas/auto-layout.js';
import { writtenLayout } from '../src/canvas/placement.js';
import { isWithin, overlaps, shapesOf } from '../src/canvas/shapes.js';
import { EXAMPLES, outlineOf } from './support.js';

const FAULTY = `nodes:
  - {id: start, type: start}
  - {id: constructor, type: loop, loop_mode: count, scope_id: __proto__}
  - {id: __proto__, type: foreach, scope_id: constructor}
  - {id: end, type: loop_end, loop_ref: constructor}
  - {id: a, type: step}
  - {id: b, type: nonsense}
  - {id: out, type: end}
edges: [start -> constructor, constructor.iterate -> a -> end, a.failure -> out, b -> b, a -> nowhere]`;

describe.each([...EXAMPLES, ['a faulty flow', FAULTY]])('%s', (_, text) => {
  it.each([autoLayout, writtenLayout])('has no overlaps, and each body inside its frame, by %p', (layOut) => {
    const shapes = shapesOf(outlineOf(text));
    const boxes = layOut(shapes);
    for (const a of shapes.all.values()) {
      for (const b of shapes.all.values()) {
        expect([a.id, b.id, overlaps(boxes.get(a.id)!, boxes.get(b.id)!)]).toEqual([
          a.id,
          b.id,
          isWithin(a, b) || isWithin(b, a),
        ]);
      }
    }
  });
});

it('lays out a chain of 20,000 steps that comes round again, with the handler of all their failures below', () => {
  const ids = Array.from({ length: 20_000 }, (_, index) => `s${index}`);
  const nodes = [...ids, 'recover'].map((id) => ({ id, type: 'step' })).reverse();
  const edges = ids.flatMap((id, index) => [`${id} -> ${ids[index + 1] ?? 's0'}`, `${id}.failure -> recover`]);
  const flow = { nodes: [...nodes, { id: 'start', type: 'start' }], edges: ['start -> s0', ...edges] };
  const boxes = autoLayout(shapesOf(outlineFlow(flow)));
  const lefts = ids.map((id) => boxes.get(id)!.x);
  expect(lefts.findIndex((x, index) => x <= lefts[index - 1]!)).toBe(-1);
  expect(ids.filter((id) => boxes.get(id)!.y >= boxes.get('recover')!.y)).toEqual([]);
});

it('knows the bodies and breaks of a flow with errors', () => {
  const { nodes, edges } = outlineOf(FAULTY);
  expect(nodes.filter(({ owner }) => owner === 'constructor').map(({ id }) => id)).toEqual(['end', 'a']);
  expect(edges.filter(({ from }) => from === 'a').map(({ to, kind }) => [to, kind])).toEqual([
    ['end', 'return'],
    ['out', 'break'],
  ]);
});

it.each(EXAMPLES)('draws the same edges for the plan of %s as for its text', (_, text) => {
  const { entry, plans } = compileFlow(text, { unknownHandlers: 'warning' }).bundle!;
  // `*` stands for the outcomes of a handler that is not loaded, so a plan that can run has no such edge.
  const named = ({ edges }: ReturnType<typeof outlineOf>) => new Set(edges.filter(({ outcome }) => outcome !== '*'));
  expect(named(outlinePlan(plans[entry]!))).toEqual(named(outlineOf(text)));
});
