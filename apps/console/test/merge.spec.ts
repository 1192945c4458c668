import fc from 'fast-check';
import { parse, stringify } from 'yaml';
import { mergeFlows } from '../src/editor/text/merge-flows.js';

const BASE = `# A flow.
nodes:
  - {id: start, type: start}
  - {id: a, type: step, handler: echo, params: {x: 1, y: 2}}   # first
  - {id: b, type: step, handler: echo}
edges:
  - start -> a -> b
`;

const withNode = (node: string, edges: string) =>
  BASE.replace('edges:', `  ${node}\nedges:`).replace('start -> a -> b', edges);

function merge(ours: string, theirs: string, base = BASE) {
  const { text, clashes } = mergeFlows(base, ours, theirs)!;
  return { text, clashes, ...parse(text) };
}

it('merges two fields of one line, and keeps the comments of both sides', () => {
  const ours = BASE.replace('x: 1', 'x: 5').replace('edges:', '# Mine.\nedges:');
  const { text, clashes, nodes } = merge(ours, BASE.replace('y: 2', 'y: 6').replace('# A flow.', '# Theirs.'));
  expect([clashes, nodes[1].params]).toEqual([[], { x: 5, y: 6 }]);
  expect(text.match(/#.*/g)).toEqual(['# Theirs.', '# first', '# Mine.']);
});

it('names a field that both changed, and keeps ours there', () => {
  const { clashes, nodes } = merge(BASE.replace('x: 1', 'x: 5'), BASE.replace('x: 1, y: 2', 'x: 6, y: 7'));
  expect([clashes, nodes[1].params]).toEqual([['nodes › a › params › x'], { x: 5, y: 7 }]);
});

it('keeps a node from each side, also under one id', () => {
  const { clashes, nodes, edges, text } = merge(
    withNode('- {id: wait_1, type: wait, duration: 1} # mine', 'start -> wait_1 -> a -> b'),
    withNode('- {id: wait_1, type: wait, duration: 2} # theirs', 'start -> a -> b -> wait_1'),
  );
  expect(clashes).toEqual([]);
  expect(nodes.slice(3)).toMatchObject([
    { id: 'wait_2', duration: 1 },
    { id: 'wait_1', duration: 2 },
  ]);
  expect(edges).toEqual(['start -> wait_2 -> a -> b', 'b -> wait_1']);
  expect(text).toMatch(/# mine\n.*# theirs/);
});

it('does not guess the order of two nodes that were put on one edge', () => {
  const on = (id: string) => withNode(`- {id: ${id}, type: wait, duration: 1}`, `start -> a -> ${id} -> b`);
  expect(merge(on('x'), on('y')).clashes).toEqual(['edges › a.success']);
});

it('lets a node be deleted that the other side only moved, but not one that it edited', () => {
  const deleted = BASE.replace(/.*id: b.*\n/, '').replace(' -> b', '');
  const changed = (field: string) => BASE.replace('id: b,', `id: b, ${field},`);
  expect(merge(changed('position: {x: 1, y: 1}'), deleted)).toMatchObject({ clashes: [], nodes: { length: 2 } });
  expect(merge(changed('label: Mine'), deleted)).toMatchObject({ clashes: ['nodes › b'], nodes: { length: 3 } });
});

it('merges the entries of a nested flow, and names a place where both added one', () => {
  const flow = (...entries: string[]) =>
    `do:\n  - repeat: 2\n    do:\n${entries.map((one) => `      - ${one}\n`).join('')}`;
  const base = flow('wait: 1', 'wait: 2');
  const first = flow('step: log', 'wait: 1', 'wait: 2');
  expect(merge(first, flow('wait: 1', 'wait: 2', 'fail: x'), base)).toMatchObject({
    clashes: [],
    text: flow('step: log', 'wait: 1', 'wait: 2', 'fail: x'),
  });
  expect(merge(first, flow('step: echo', 'wait: 1', 'wait: 2'), base).clashes).toEqual(['do › 1 › do']);
});

it('gives nothing for a text that cannot be read', () => {
  expect(mergeFlows(BASE, 'nodes: [', BASE)).toBeUndefined();
});

it('keeps every change of both sides, when they change different fields', () => {
  const keys = [0, 1, 2].flatMap((node) => ['x', 'y', 'z'].map((field) => [node, field] as const));
  const change = fc.record({ isOurs: fc.boolean(), before: fc.option(fc.nat(2)), after: fc.option(fc.nat(2)) });
  const changes = fc.array(change, { minLength: keys.length, maxLength: keys.length });
  const property = fc.property(changes, fc.constantFrom('any', 'flow' as const), (all, collectionStyle) => {
    const flowWith = (applies: (isOurs: boolean) => boolean) => {
      const nodes = [0, 1, 2].map((node): any => ({ id: `n${node}`, type: 'step' }));
      for (const [index, [node, field]] of keys.entries()) {
        const { isOurs, before, after } = all[index]!;
        nodes[node][field] = (applies(isOurs) ? after : before) ?? undefined;
      }
      return stringify({ nodes }, { collectionStyle: collectionStyle as 'any' });
    };
    const merged = merge(
      flowWith((isOurs) => isOurs),
      flowWith((isOurs) => !isOurs),
      flowWith(() => false),
    );
    expect([merged.clashes, merged.nodes]).toEqual([[], parse(flowWith(() => true)).nodes]);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});
