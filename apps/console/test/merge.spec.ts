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

describe('in a nested flow', () => {
  const flow = (...entries: string[]) =>
    `do:\n  - repeat: 2\n    do:\n${entries.map((one) => `      - ${one}\n`).join('')}`;
  const base = flow('wait: 1', 'wait: 2');

  it('keeps an entry from each side, also at one place and under one id', () => {
    expect(merge(flow('step: log', 'wait: 1', 'wait: 2'), flow('wait: 1', 'wait: 2', 'fail: x'), base)).toMatchObject({
      clashes: [],
      text: flow('step: log', 'wait: 1', 'wait: 2', 'fail: x'),
    });
    const adding = (entry: string) => flow('wait: 1', entry, 'wait: 2');
    expect(merge(adding('{id: s_1, step: log} # mine'), adding('{id: s_1, step: echo} # theirs'), base)).toMatchObject({
      clashes: [],
      text: flow('wait: 1', '{id: s_1, step: echo} # theirs', '{id: s_2, step: log} # mine', 'wait: 2'),
    });
  });

  it('gives an edit to the entry that was edited, though its default id has shifted', () => {
    const { clashes, text } = merge(flow('wait: 0', 'wait: 1', 'wait: 2'), flow('wait: 5', 'wait: 2'), base);
    expect([clashes, text]).toEqual([[], flow('wait: 0', 'wait: 5', 'wait: 2')]);
  });

  it('puts an entry after the wrapper of the entry that it was added after', () => {
    const wrapped = '{if: x, then: [wait: 1]}';
    const { text } = merge(flow('wait: 1', 'step: log', 'wait: 2'), flow(wrapped, 'wait: 2'), base);
    expect(parse(text)).toEqual(parse(flow(wrapped, 'step: log', 'wait: 2')));
  });

  it('follows the branch of a fork that has moved', () => {
    const fork = (branches: string) => `do: [{fork: [${branches}]}]`;
    const merged = merge(fork('[step: b]'), fork('[step: a], [step: b, step: c]'), fork('[step: a], [step: b]'));
    expect(merged).toMatchObject({ clashes: [], ...parse(fork('[step: b, step: c]')) });
  });

  it('names an entry that was added to a loop that the other side deleted, and keeps our choice', () => {
    const added = flow('wait: 1', 'wait: 2', 'step: log');
    expect(merge(added, 'do: []', base)).toMatchObject({
      clashes: ['log'],
      do: [{ repeat: 2, do: [{ step: 'log' }] }],
    });
    expect(merge('do: []', added, base)).toMatchObject({ clashes: ['log'], do: [] });
  });

  it('names two loops that were moved into each other', () => {
    const loop = (id: string, body = '') => `{id: ${id}, repeat: 1, do: [${body}]}`;
    const ours = `do: [${loop('a', loop('b'))}]`;
    const merged = merge(ours, `do: [${loop('b', loop('a'))}]`, `do: [${loop('a')}, ${loop('b')}]`);
    expect(merged).toMatchObject({ clashes: ['b', 'a'], ...parse(ours) });
  });

  it('does not mix a flow with its conversion to a graph', () => {
    expect(merge(BASE, flow('wait: 1'), base)).toMatchObject({
      text: BASE,
      clashes: [expect.stringContaining('form')],
    });
  });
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
