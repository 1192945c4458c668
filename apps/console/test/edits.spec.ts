import fc from 'fast-check';
import { parse } from 'yaml';
import { BigInteger } from '#libs/json';
import { compileFlow, parseData, type Outline } from '#libs/flow';
import { shapesOf } from '../src/canvas/shapes.js';
import { copyNodes, pasteNodes } from '../src/editor/text/clipboard.js';
import { connect, disconnect } from '../src/editor/text/edge-edits.js';
import { addNode, removeNodes, setMode, withContents } from '../src/editor/text/node-edits.js';
import { park, unpark } from '../src/editor/text/parking.js';
import { renameItem, renameKey, renameNodes } from '../src/editor/text/rename.js';
import { YamlEdit } from '../src/editor/text/yaml-edit.js';
import { EXAMPLES, outlineOf } from './support.js';

function edited(text: string, change: (yaml: YamlEdit, outline: Outline) => unknown): string {
  const yaml = new YamlEdit(text);
  change(yaml, outlineOf(text));
  return yaml.text;
}

const errorsIn = (text: string) =>
  compileFlow(text, { unknownHandlers: 'warning' }).diagnostics.filter(({ severity }) => severity === 'error');

const CHAIN = `nodes:
  - {id: start, type: start}
  - {id: a, type: step, handler: echo}
  - {id: b, type: step, handler: echo}
edges:
  - start -> a -> b # the way
  - {from: a, outcome: failure, to: END}
  - {from: start, output: body, to: b, input: x}
`;

describe('a YAML edit', () => {
  it.each(EXAMPLES)('changes one line of %s for one value', (_, text) => {
    const lines = edited(text, (yaml) => yaml.set(['name'], 'other')).split('\n');
    expect(lines.filter((line, index) => line !== text.split('\n')[index])).toEqual(['name: other']);
  });

  it('writes any text so that it reads back the same, wherever it stands', () => {
    const text = 'a: plain # note\nb: {c: "quoted", d: 1}\ne: >-\n  folded\n  text\nf: |\n  kept\n';
    const paths = fc.constantFrom<string[]>(['a'], ['b', 'c'], ['b', 'd'], ['e'], ['f'], ['g', '__proto__']);
    const values = fc.oneof(
      fc.string({ unit: fc.constantFrom(...' \n#:,{}"\'-1a') }),
      fc.constantFrom('true', 'null', '1e3'),
    );
    fc.assert(
      fc.property(paths, values, (path, value) => {
        const result = edited(text, (yaml) => yaml.set(path, value));
        expect(path.reduce((inner, key) => inner[key], (parseData(result) as any).value)).toBe(value);
        expect(result).toContain('# note');
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  it('keeps JSON as JSON, and the digits of a big integer', () => {
    expect(JSON.parse(edited('{\n  "a": 1\n}', (yaml) => yaml.set(['b', 'c'], 'x')))).toEqual({ a: 1, b: { c: 'x' } });
    expect(edited('a: {id: 12345678901234567891}\n', (yaml) => yaml.set(['a', 'b'], 1))).toBe(
      'a: {id: 12345678901234567891, b: 1}\n',
    );
  });

  it('changes only the one user of an anchor, and keeps the others when the anchor goes', () => {
    const text = 'a: &shared {n: 1}\nb: *shared\n';
    expect(parse(edited(text, (yaml) => yaml.set(['b', 'n'], 2)))).toEqual({ a: { n: 1 }, b: { n: 2 } });
    expect(parse(edited(text, (yaml) => yaml.set(['a'], undefined)))).toEqual({ b: { n: 1 } });
  });

  it('puts a retyped field back in its place, with its comments', () => {
    const text = 'a:\n  # above\n  n: 3 # beside\n  m: 1\n';
    const yaml = new YamlEdit(text);
    yaml.set(['a', 'n'], undefined);
    expect(parse(yaml.text)).toEqual({ a: { m: 1 } });
    yaml.set(['a', 'n'], 45);
    expect(yaml.text).toBe(text.replace('3', '45'));
  });

  it('starts a flow in an empty text', () => {
    expect(edited('', (yaml) => yaml.insert(['nodes'], { id: 'a' }))).toBe('nodes:\n  - id: a\n');
  });
});

describe('an edit to the graph', () => {
  const edgesAfter = (change: Parameters<typeof edited>[1]) => parse(edited(CHAIN, change)).edges;

  it('takes one edge out of a chain', () => {
    expect(edited(CHAIN, (yaml) => disconnect(yaml, [{ from: 'a', outcome: 'success', to: 'b' }]))).toBe(
      CHAIN.replace(' -> b #', ' #'),
    );
  });

  it('connects in place of END, never twice, and as a mapping where the short form would be misread', () => {
    expect(edgesAfter((yaml) => connect(yaml, { from: 'a', outcome: 'failure', to: 'b' }))[1].to).toBe('b');
    expect(edgesAfter((yaml) => connect(yaml, { from: 'a', outcome: 'success', to: 'b' }))).toHaveLength(3);
    const odd = { from: 'a', outcome: 'case:x -> y', to: 'b' };
    expect(edgesAfter((yaml) => connect(yaml, odd))[3]).toEqual(odd);
  });

  it('puts a node in the middle of an edge, and closes the gap that one leaves', () => {
    const after = { from: 'a', outcome: 'success', to: 'b' };
    expect(edgesAfter((yaml, outline) => addNode(yaml, shapesOf(outline), { type: 'approval' }, { after }))[0]).toBe(
      'start -> a -> approval_1.approved -> b',
    );
    expect(edgesAfter((yaml, outline) => removeNodes(yaml, shapesOf(outline), outline.nodes, new Set(['a'])))).toEqual([
      'start -> b',
      { from: 'start', output: 'body', to: 'b', input: 'x' },
    ]);
  });

  it('removes the fields that a new mode has no use for', () => {
    const text = 'nodes: [{id: l, type: loop, loop_mode: count, count: 3, max_parallel_iterations: 4, collect: x}]';
    const { nodes } = parse(edited(text, (yaml, outline) => setMode(yaml, outline.nodes[0]!, 'loop_mode', 'while')));
    expect(nodes).toEqual([{ id: 'l', type: 'loop', loop_mode: 'while', collect: 'x' }]);
  });

  it('renames references, and not text that only looks like one', () => {
    const text = `${CHAIN}outputs: {x: "{{ a.a ~ 'a' ~ steps.a.output ~ steps['a'].error ~ b.a }}"}`;
    const renamed = (name: string) =>
      parse(edited(text, (yaml, outline) => renameNodes(yaml, outline, new Map([['a', name]])))).outputs.x;
    expect(renamed('z')).toBe("{{ z.a ~ 'a' ~ steps.z.output ~ steps['z'].error ~ b.a }}");
    expect(renamed('loop')).toContain('{{ steps.loop.output.a ~');
  });

  it('parks a loose node with those that are wired to it, and unparks them', () => {
    const loose = '  - {id: l, type: loop, loop_mode: count, count: 1}\n  - {id: e, type: loop_end, loop_ref: l}\n';
    const text = CHAIN.replace('edges:', `${loose}  - {id: w, type: wait, duration: 1}\nedges:\n  - w -> l.done -> b`);
    const parked = edited(text, (yaml, outline) => park(yaml, outline, ['l']));
    expect([errorsIn(parked), parked.match(/parked/g)]).toEqual([[], ['parked', 'parked', 'parked']]);
    expect(edited(parked, (yaml, outline) => unpark(yaml, outline, 'w'))).toBe(text);
  });

  describe.each(EXAMPLES.filter(([, text]) => outlineOf(text).kind === 'graph'))('of %s', (_, text) => {
    const ids = outlineOf(text).nodes.map(({ id }) => id);

    it('stays valid when every node is renamed', () => {
      const renamed = edited(text, (yaml, outline) =>
        renameNodes(yaml, outline, new Map(ids.map((id) => [id, `new_${id}`]))),
      );
      expect(errorsIn(renamed)).toEqual([]);
      expect(renamed.match(/#.*/g)).toEqual(text.match(/#.*/g));
    });

    it('pastes a copy that has the same edges under new ids', () => {
      const outline = outlineOf(text);
      const copied = copyNodes(text, outline, withContents(shapesOf(outline), ids), new Map());
      const { nodes, edges } = outlineOf(edited(text, (yaml) => pasteNodes(yaml, outline, copied, { x: 0, y: 0 })));
      const copyOf = (id: string) => (id === 'END' ? id : nodes[ids.length + ids.indexOf(id)]!.id);
      expect(nodes).toHaveLength(2 * ids.length);
      expect(edges.slice(outline.edges.length).map(({ from, outcome, to }) => [from, outcome, to])).toEqual(
        outline.edges.map(({ from, outcome, to }) => [copyOf(from), outcome, copyOf(to)]),
      );
    });
  });
});

describe('a rename', () => {
  const text = `inputs: {n: {}, other: {}}
state: {total: {reducer: add}}
start: {schedules: [{cron: '@daily', inputs: {n: 1}}]}
do:
  - {id: a, step: echo, params: {x: "{% for y in inputs.n %}{{ y }}{% endfor %} inputs.n {{ inputs.other.n }}"}}
  - for_each: inputs['n']
    as: item
    do:
      - {id: sum, set: {total: "a.x + item.a + inputs.get('n') + vars.total"}}
      - {step: echo, if: run.vars.total > sum.before.total, params: {x: "{% for y in item %}{{ a.x }}{% endfor %}"}}
outputs: {all: '{{ run.vars.total + a.x }}', last: run.previous.all}
`;
  const key = (path: string[], name: string) => edited(text, (yaml, outline) => renameKey(yaml, outline, path, name));
  const node = (flow: string, id: string, name: string) =>
    edited(flow, (yaml, outline) => renameNodes(yaml, outline, new Map([[id, name]])));

  it('of an input, a variable or an output takes its uses along, and nothing else', () => {
    expect(key(['inputs', 'n'], 'size')).toBe(text.replace(/(?<=inputs: \{|in inputs\.|')n\b/g, 'size'));
    expect(key(['inputs', 'n'], 'a b')).toContain("for y in inputs['a b'] %}");
    expect(key(['state', 'total'], 'cents')).toBe(text.replace(/(?<! vars\.)total/g, 'cents'));
    expect(key(['outputs', 'all'], 'every')).toBe(text.replaceAll('all', 'every'));
  });

  it("of a loop's item takes the body along, but not a loop that has an item of the same name", () => {
    const loops = `do:
  - id: outer
    for_each: [[1]]
    as: row
    collect: row
    do:
      - {for_each: row, as: row, do: [{set: {a: row}}]}
      - {for_each: row, as: cell, do: [{set: {b: 'row + [cell]'}}]}
`;
    const item = (name?: string) =>
      parse(edited(loops, (yaml, outline) => renameItem(yaml, outline, 'outer', name))).do[0];
    expect(item('cell')).toMatchObject({
      as: 'cell',
      collect: 'cell',
      do: [
        { for_each: 'cell', do: [{ set: { a: 'row' } }] },
        { for_each: 'cell', do: [{ set: { b: 'loops.outer.item + [cell]' } }] },
      ],
    });
    expect([item().as, item().collect]).toEqual([undefined, 'loops.outer.item']);
  });

  it("of a node uses the long form wherever an item or a template's variable would hide the short one", () => {
    const renamed = node(text, 'a', 'item');
    expect(renamed).toContain('"steps.item.output.x + item.a +');
    expect(renamed).toContain('{{ run.vars.total + item.x }}');
    expect(node(renamed, 'item', 'z')).toContain('"steps.z.output.x + item.a +');
    expect(node(text, 'a', 'y')).toContain('{% for y in item %}{{ steps.y.output.x }}');
  });
});

it.each(['a: 9007199254740993\n', '{\n  "a": 9007199254740993\n}\n'])('keeps big integers as numbers in %j', (text) => {
  const big = BigInteger.of(9007199254740993n);
  const yaml = new YamlEdit(text);
  yaml.set(['b'], [big, '9007199254740993']);
  yaml.insert(['b'], big);
  const id = 9007199254740993n;
  expect(parse(yaml.text, { intAsBigInt: true })).toEqual({ a: id, b: [id, String(id), id] });
});
