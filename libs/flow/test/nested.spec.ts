import Ajv from 'ajv';
import { flowJsonSchema, outlineFlow, outlinePlan, parseData, toGraph, toMermaid, writeYaml } from '#libs/flow';
import { parseJson } from '#libs/json';
import { compile, found, planOf } from './support.js';

const valueOf = (text: string) => (parseData(text) as any).value;

describe('a fault in a nested flow', () => {
  // Each fault is on the line that is marked.
  it.each([
    ['- step: work\n  wait: 5 #!', 'schema', 'one kind'],
    ['- stpe: work #!', 'schema', 'Did you mean "step"?'],
    ['- step: work\n- params: {} #!', 'schema', 'has no kind'],
    ['- step: work\n  handler: work #!', 'schema', '"step" holds the handler'],
    ['- step: work\n  if: #!', 'schema', '"if" must be given a value'],
    ['- step: work\n  if: inputs.x == #!', 'bad_expression work', 'Expected a value'],
    ['- id: f\n  fork: [[step: work]]\n  if: nope #!', 'out_of_scope f', '"nope"'],
    ['- step: work\n  if: true\n  else: [] #!', 'schema', 'only skips the entry'],
    ['- set:\n    a: 1\n    b: [] #!', 'schema set_vars', '"b" must be an expression'],
    ['- label: x\n  wait: soon #!', 'schema wait', '"wait" must be seconds'],
    ['- label: x\n  wait_until: soon #!', 'schema wait', '"wait_until" must be a time'],
    ['- do: [step: work]\n  until: nope #!', 'out_of_scope until_loop', '"nope"'],
    ['- repeat: 2\n  do:\n    - step: work\n    - step: wrok #!', 'unknown_handler wrok', 'Did you mean "work"?'],
    ['- repeat: 2\n  do: [] #!', 'empty_body', 'empty'],
    ['- repeat: 2\n  do:\n    - end: x #!', 'end_in_body', 'use fail'],
    ['- repeat: 2\n  do: [step: work]\n  on:\n    failure: [] #!', 'unknown_outcome count_loop', 'of done, max_it'],
    ['- step: route\n  on:\n    no: []\n    yess: [] #!', 'unknown_outcome route', 'Did you mean "yes"?'],
    ['- step: work\n  on:\n    "*":\n      - step: log #!', 'unreachable log', 'has no other outcome'],
    ['- branch:\n    - {when: 1, then: []}\n    - {when: 1 +, then: []} #!', 'bad_expression branch', 'Expected'],
    ['- fork:\n    - [step: work]\n    - step: work #!', 'schema', 'Branch 2 of "fork"'],
    ['- step: work\n- break_if: true #!', 'unsafe_break', 'must be in a loop'],
    ['- fail: no\n- step: work #!', 'unreachable', 'Every path has ended'],
    ['- {id: a, step: work}\n- {id: a, wait: 1} #!', 'duplicate_id a', 'Rename one'],
    ['- {id: a, step: work, if: true}\n- fail: "{{ a_if }}" #!', 'out_of_scope fail', 'nothing named "a_if"'],
  ])('is reported at its line in %j', (entries, said, words) => {
    const text = `do:\n${entries.replace(/^/gm, '  ')}\n`;
    const line = text.split('\n').findIndex((written) => written.endsWith('#!')) + 1;
    expect(found(text)).toEqual([said]);
    expect(compile(text).diagnostics).toMatchObject([{ line, message: expect.stringContaining(words) }]);
  });

  it('is reported for a flow that has both forms', () => {
    expect(compile('do: []\nnodes: []').diagnostics).toMatchObject([{ code: 'schema', line: 2 }]);
  });
});

describe('the defaults of a nested flow', () => {
  const wide = (width: number, ...entries: object[]) => ({ repeat: 2, max_parallel_iterations: width, do: entries });
  const step = { step: 'work' };

  it('are the ceilings, unless the flow sets others', () => {
    expect(planOf({ do: [step] })).toMatchObject({ budget: 10_000_000, max_vars_bytes: 64 * 1024 * 1024 });
    const own = { max_total_node_executions: 9, max_vars_bytes: 5, max_parallelism: 2, do: [wide(50, step)] };
    expect(planOf(own)).toMatchObject({ budget: 9, max_vars_bytes: 5, max_parallelism: 2 });
    expect(found({ max_vars_bytes: 64 * 1024 * 1024 + 1, do: [] })).toEqual(['schema']);
  });

  it.each([
    [20, [wide(8, step)]],
    [50, [wide(30, step), wide(50, step)]],
    [48, [wide(6, wide(8, step))]],
    [70, [{ fork: [[wide(30, step)], [wide(40, step)]] }]],
    [40, [{ if: true, then: [wide(30, step)], else: [wide(40, step)] }]],
    [1000, [wide(100, wide(100, step))]],
  ])('allow %i calls at once for %j', (calls, entries) => expect(planOf({ do: entries }).max_parallelism).toBe(calls));
});

describe('a drawing of a nested flow', () => {
  const flow = {
    do: [
      { id: 'a', step: 'work', if: 'inputs.a' },
      { id: 'race', mode: 'any', if: 'inputs.b', fork: [[{ id: 'b', wait: 1 }], [{ id: 'c', fail: 'no' }]] },
      { id: 'each', repeat: 2, do: [{ id: 'out', break_if: true }] },
    ],
  };

  it('has the entries that were written, and the end of each loop', () => {
    for (const { kind, nodes, edges } of [outlineFlow(flow as any), outlinePlan(planOf(flow))]) {
      expect([kind, ...nodes.map(({ id }) => id)]).toEqual([
        'nested',
        'a',
        'b',
        'c',
        'race',
        'each',
        'out',
        'each_end',
      ]);
      expect(edges.map(({ from, outcome, to }) => `${from}.${outcome} ${to}`).sort()).toEqual([
        'a.if false b',
        'a.if false c',
        'a.success b',
        'a.success c',
        'b.success race',
        'each.done END',
        'each.iterate out',
        'out.case:break END',
        'out.else each_end',
        'race.if false each',
        'race.success each',
      ]);
    }
  });

  it('knows where each entry is written', () => {
    expect(outlineFlow(flow as any).nodes.find(({ id }) => id === 'c')!.path).toEqual(['do', 1, 'fork', 1, 0]);
  });

  it('names no added node in Mermaid, and leads no edge to one', () => {
    const drawn = toMermaid(planOf(flow));
    expect(drawn).not.toMatch(/start|_if|_fork|_end|never/);
    const declared = drawn.match(/^ +n\d+(?=[[({])/gm)!.map((name) => name.trim());
    expect(new Set(drawn.match(/\bn\d+\b/g))).toEqual(new Set(declared));
  });
});

describe('a converted flow', () => {
  it('keeps every value as it was', () => {
    const params = parseJson(
      '{"<<": {"a": 1}, "__proto__": "x", "id": 9007199254740993, "text": ["a\\tb", " a\\n\\nb\\n\\n", "\\u202e", "1.0", "no"]}',
    );
    const graph = toGraph({ do: [{ step: 'route', params, on: { ' a -> b': [] } }] });
    expect(JSON.stringify(valueOf(writeYaml(graph)))).toBe(JSON.stringify(graph));
    expect((graph as any).edges).toContainEqual({ from: 'route', outcome: ' a -> b', to: 'END' });
  });

  it('is left as it is by a second conversion', () => {
    const graph = toGraph({ do: [{ step: 'work' }] });
    expect(toGraph(graph)).toBe(graph);
  });
});

it.each([
  [{ step: 'work', wait: 1 }],
  [{ repeat: 2 }],
  [{ if: true, then: [{ stpe: 'work' }] }],
  [{ fail: 'x', on: {} }],
])('is refused by the JSON Schema for the entry %j', (entry) => expect(fits({ do: [entry] })).toBe(false));

const fits = new Ajv({ strictTypes: false }).compile(flowJsonSchema());
