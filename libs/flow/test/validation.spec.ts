import { checkInputs, formatDiagnostic, payloadProblems } from '#libs/flow';
import { compile, found, nodesOf, planOf, sketch } from './support.js';

const LOOP = 'start -> l, l.iterate -> a -> l_end';
const reads = (expression: string) => ({ params: { v: `{{ ${expression} }}` } });
const messages = (source: string | object) => compile(source).diagnostics.map(({ message }) => message);

describe('fields', () => {
  it.each<[object, string]>([
    [{ retry: { attempts: 0 } }, '"attempts" must be at least 1, but is 0.'],
    [{ retry: 3 }, '"retry" must be a mapping (its keys are attempts,'],
    [{ timeout_seconds: '5s' }, 'must be a number, but is the text "5s"'],
    [{ continue_on_error: 'yes' }, 'must be true or false'],
    [{ trigger_limit: 1.5 }, 'must be a whole number'],
    [{ type: 'step', handlr: 'work' }, 'Did you mean "handler"?'],
    [{ type: 'stepp', handler: 'work' }, 'Did you mean "step"?'],
    [{ compensate: { handler: 'greet' } }, 'needs "user"'],
    [{ type: 'wait', duration: -1 }, 'must be at least 0'],
    [{ type: 'wait', duration: '5m' }, 'must be seconds'],
    [{ type: 'end', outcome: 'x', fail: 'y' }, 'has no effect here'],
    [{ type: 'approval', payload_schema: { type: 'objekt' } }, 'valid JSON Schema'],
    [{ type: 'set_vars', assignments: [{ name: 'a-b', expr: 1 }] }, 'letters, digits'],
    [{ type: 'set_vars', assignments: [{ name: 'a', expr: [] }] }, 'an expression in quotes'],
  ])('%j is one schema error', (a, says) => {
    const flow = sketch('start -> a', { a });
    expect(found(flow)).toEqual(['schema a']);
    expect(messages(flow)[0]).toContain(says);
  });

  it.each([
    { loop_mode: 'while' },
    { loop_mode: 'whle', condition: true },
    { loop_mode: 'while', conditon: true },
    { loop_mode: 'while', condition: true, max_parallel_iterations: 2 },
    { loop_mode: 'count', count: 1, condition: true },
    { loop_mode: 'count', count: 1, max_failures: 1 },
    { loop_mode: 'for_each', items: 'inputs.list' },
    { loop_mode: 'for_each', items: [], items_expr: 'inputs.list' },
  ])('the loop %j is one schema error', (fields) => {
    expect(found(sketch(LOOP, { l: { type: 'loop', ...fields }, a: reads('loop.index') }))).toEqual(['schema l']);
  });

  it.each([{ cron: '0 2 * * *' }, { trigger: 'schedule' }, { trigger: 'schedule', cron: 'daily' }])(
    'the start %j is one schema error',
    (start) => expect(found(sketch('start -> END', { start }))).toEqual(['schema start']),
  );

  it('checks cases against the mode and each other', () => {
    const branch = (pick: object) => found(sketch('start -> pick, pick.else -> END, pick.case:y -> END', { pick }));
    expect(branch({ cases: [{ id: 'y', equals: 1 }] })).toEqual(['schema pick']);
    expect(branch({ cases: 'y' })).toEqual(['schema pick']);
    expect(branch({ cases: Array(2).fill({ id: 'y', when: 1 }) })).toEqual(['duplicate_id pick']);
    expect(branch({ branch_mode: 'value', value_expr: 1, cases: [{ id: 'y', equals: null }] })).toEqual([]);
  });

  it('a faulty node hides no fault of the graph and causes none', () => {
    const fields = { f: { type: 'forech', items: [] }, a: { ...reads('loop.item'), retry: 1 }, lost: {} };
    expect(found(sketch('start -> f, f.loop -> a -> f', fields))).toEqual(['schema a', 'schema f', 'unreachable lost']);
  });
});

describe('what people type', () => {
  const withEdges = (...edges: unknown[]) => ({ ...sketch('start -> a -> b'), edges });

  it('edges without spaces, in chains, or twice', () => {
    expect(planOf(withEdges('start->a', ' a.success  ->b', 'a -> b'))).toEqual(planOf(withEdges('start -> a -> b')));
  });

  it('an edge twice to a node that may run twice', () => {
    const { start } = nodesOf(sketch('start -> a, start -> a', { a: { trigger_limit: 2 } }));
    expect(start.edges.success).toEqual(['a', 'a']);
  });

  it.each(['a => b', 'a b', { from: 'a', target: 'b' }, { 'a.case': 'y -> b' }, ['a', 'b']])(
    'the edge %j is refused alone',
    (edge) => {
      expect(new Set(compile(withEdges('start -> a', edge)).diagnostics.map(({ code }) => code))).toEqual(
        new Set(['schema']),
      );
    },
  );

  it('a wrong name for the way into a body', () => {
    const flow = sketch('start -> f, f.iterate -> a -> f', { a: reads('loop.item') });
    expect(found(flow)).toEqual(['unknown_outcome f', 'unwired_outcome f']);
  });

  it('braces round a whole expression, but not inside one', () => {
    const outputs = (x: string) => sketch('start -> END', {}, { outputs: { x } });
    expect(planOf(outputs('{{ inputs.a > 1 }}')).outputs).toEqual({ x: 'inputs.a > 1' });
    expect(messages(outputs('{{ inputs.a }} > {{ 1 }}'))).toEqual([expect.stringContaining('leave out {{ and }}')]);
  });

  it('keys with nothing after them', () => {
    const plan = planOf('inputs:\n  x:\noutputs:\nedges:\nnodes:\n  - id: start\n    type: start\n    trigger:\n');
    expect(plan.inputs).toEqual({ x: { type: 'any', required: false } });
  });
});

describe('scope', () => {
  const NESTED = 'start -> f1, f1.loop -> a -> f2, f2.loop -> b -> f2, f2.done -> f1, f1.done -> c';
  const heads = { f1: { as: 'team' }, f2: { as: 'person' } };

  it.each<[Record<string, object>, string[]]>([
    [{ a: reads('[team, loop, loops.f1, start, steps.start, run.id, vars.x, range(2)]') }, []],
    [{ b: reads('[person, loops.f1.item, loops.f2.item]') }, []],
    [{ f2: { type: 'foreach', as: 'p', items_expr: 'team', collect: '[p, loops.f2]' } }, []],
    [{ a: { params: { v: '{% for x in team %}{{ x }}{{ loop.index }}{% endfor %}' } } }, []],
    [{ b: reads('team') }, ['out_of_scope b']],
    [{ a: reads('loops.f2.index') }, ['out_of_scope a']],
    [{ a: reads('loops.c.index') }, ['out_of_scope a']],
    [{ a: reads('loops.ghost') }, ['unknown_node a']],
    [{ c: reads('loop.index') }, ['out_of_scope c']],
    [{ c: reads('input.x') }, ['out_of_scope c']],
    [{ f1: { type: 'foreach', items_expr: 'loop.item' } }, ['out_of_scope f1']],
    [{ f2: { collect: 'team' } }, ['out_of_scope f2']],
    [{ f2: { as: 'inputs' } }, ['out_of_scope f2']],
    [{ f2: { as: 'c' } }, []],
    [{ c: { ...reads("env('A')"), compensate: { handler: 'work', ...reads("secret('A')") } } }, []],
    [{ c: { type: 'approval', notify: { handler: 'work', ...reads("secret('A')") } } }, []],
    [{ c: { type: 'approval', prompt: "{{ secret('A') }}" } }, ['banned_helper c']],
    [{ c: { type: 'wait', duration: 1, data: { a: ["{{ file('a') }}"] } } }, ['banned_helper c']],
    [{ c: reads('1 | nofilter') }, ['bad_expression c']],
    [{ f1: { items: ['{{ not a template'] } }, []],
  ])('%j gives %j', (fields, codes) => expect(found(sketch(NESTED, { ...heads, ...fields }))).toEqual(codes));

  it('outputs are at the root', () => {
    expect(found(sketch(LOOP, {}, { outputs: { a: 'loop.index', b: 'l.results' } }))).toEqual(['out_of_scope']);
  });

  it('only a parallel body warns of a replaced variable', () => {
    const a = { type: 'set_vars', assignments: [{ name: 'x', expr: 1 }] };
    const wide = { a, l: { max_parallel_iterations: 2 } };
    expect(found(sketch(LOOP, { a }))).toEqual([]);
    expect(found(sketch(LOOP, wide))).toEqual(['write_conflict a']);
    expect(found(sketch(LOOP, wide, { state: { x: { reducer: 'add' } } }))).toEqual([]);
  });
});

describe('places', () => {
  const head =
    'edges: [start -> a]\nnodes:\n  - {id: start, type: start}\n  - id: a\n    type: step\n    handler: work\n';

  it('are at the key, with the caret inside the expression', () => {
    const source = `${head}    params:\n      v: 'it''s {{ steps.ghost }}'\n    zzz: 1\n`;
    const [first, second] = compile(source, { file: 'a.yaml' }).diagnostics;
    expect(formatDiagnostic(first!).split('\n')).toEqual([
      'a.yaml:8:7: error unknown_node (a): "steps.ghost" names no node. Use the id of a node.',
      "          v: 'it''s {{ steps.ghost }}'",
      '                       ^',
    ]);
    expect(second).toMatchObject({ code: 'schema', line: 9, column: 5 });
  });

  it('follow an expression to a later line', () => {
    const [diagnostic] = compile(`${head}outputs:\n  x: >-\n    1 +\n    2 + ghost\n`).diagnostics;
    expect(diagnostic).toMatchObject({ line: 8, column: 3, excerpt: '    2 + ghost\n        ^' });
  });

  it('cut a long line', () => {
    const text = JSON.stringify(sketch('start -> a', { a: { label: 'x'.repeat(9000), zzz: 'y'.repeat(9000) } }));
    const [{ column, excerpt }] = compile(text).diagnostics as any;
    const [line, caret] = excerpt.split('\n');
    expect(column).toBe(text.indexOf('"zzz"') + 1);
    expect([line.length, line.slice(caret.length - 1, caret.length + 4)]).toEqual([122, '"zzz"']);
  });

  it('are null for an object', () => {
    expect(compile({ nodes: [] }).diagnostics).toMatchObject([{ code: 'no_start', line: null, column: null }]);
  });
});

describe('handlers', () => {
  it('one that is unknown may be a warning, and then has any outcome', () => {
    const result = compile(sketch('start -> a, a.odd -> END', { a: { handler: 'x' } }), { unknownHandlers: 'warning' });
    expect(result).toMatchObject({ ok: true, diagnostics: [{ severity: 'warning', code: 'unknown_handler' }] });
  });
});

describe('subflows', () => {
  const calls = (flow: string, params = {}, edge = 'sub -> END') =>
    sketch(`start -> sub, ${edge}`, { sub: { type: 'subflow', flow, params } });
  const flows: Record<string, string | object> = {
    child: sketch(
      'start -> stop',
      { stop: { outcome: 'odd' } },
      { inputs: { n: { type: 'integer', required: true } } },
    ),
    self: calls('self'),
    broken: 'nodes: []',
  };
  const findFlow = (name: string) =>
    flows[name] ? { key: name, source: flows[name], file: `${name}.yaml` } : undefined;

  it("have their child's outcomes", () => {
    expect(found(calls('child', { n: 1 }, 'sub.odd -> END'), { findFlow })).toEqual([]);
    expect(found(calls('child', { n: 1 }, 'sub.ok -> END'), { findFlow })).toEqual(['unknown_outcome sub']);
    expect(found(calls('ghost', {}, 'sub.odd -> END'), { findFlow })).toEqual(['unknown_flow sub']);
  });

  it.each([
    [{ n: '{{ inputs.n }}' }, []],
    [{}, ['invalid_input sub']],
    [{ n: 'one' }, ['invalid_input sub']],
    [{ n: 1, m: 1 }, ['invalid_input sub']],
  ])('the params %j give %j', (params, codes) => expect(found(calls('child', params), { findFlow })).toEqual(codes));

  it("report a child's errors in its file", () => {
    const result = compile(calls('broken'), { findFlow });
    expect(result).toMatchObject({ ok: false, diagnostics: [{ code: 'no_start', file: 'broken.yaml', line: 1 }] });
  });

  it('may recurse, and never take the place of the entry', () => {
    const spy = jest.fn(findFlow);
    const { bundle } = compile({ ...calls('self'), description: 'entry' }, { name: 'self', findFlow: spy });
    expect(spy.mock.calls).toEqual([
      ['self', undefined],
      ['self', 'self'],
    ]);
    expect([bundle!.plans[bundle!.entry]!.description, bundle!.plans.self!.description]).toEqual(['entry', undefined]);
  });
});

describe('inputs', () => {
  const inputs = { n: { type: 'integer', required: true }, tags: { type: 'array', default: ['a'] } };
  const plan = planOf(sketch('start -> a', { a: { handler: 'greet' } }, { inputs }));

  it('get their defaults', () => {
    expect(checkInputs(plan, { n: 1, a_user: 'x' })).toEqual({ inputs: { n: 1, a_user: 'x', tags: ['a'] } });
  });

  it('take an integer that was kept as text', () => {
    expect(checkInputs(plan, { n: '12345678901234567890', a_user: 'x' })).toHaveProperty('inputs');
  });

  it.each<[unknown, string]>([
    [{ a_user: 'x' }, '"n" is required'],
    [{ n: 1.5, a_user: 'x' }, 'must be a whole number'],
    [{ n: '1', a_user: 'x' }, 'must be a whole number'],
    [{ n: 1 }, '"a_user" is required'],
    [{ n: 1, a_user: 'x', tag: [] }, 'Did you mean "tags"?'],
    [{ n: 1, a_user: 'x', constructor: 1 }, 'no input "constructor"'],
    [{ n: NaN }, 'JSON cannot hold'],
    [[], 'must be a mapping'],
  ])('%j is refused', (given, says) => {
    const diagnostics = [{ code: 'invalid_input', message: expect.stringContaining(says) }];
    expect(checkInputs(plan, given)).toMatchObject({ diagnostics });
  });

  it('a default must have its type', () => {
    expect(found(sketch('start -> END', {}, { inputs: { n: { type: 'number', default: 'x' } } }))).toEqual(['schema']);
  });
});

describe('payloadProblems', () => {
  it.each([{}, { $schema: 'https://json-schema.org/draft/2020-12/schema' }, { $async: true }])('with %j', (extra) => {
    const schema: any = { ...extra, required: ['constructor'], properties: { n: { type: 'number' } } };
    expect(payloadProblems(schema, { constructor: 1 } as any)).toEqual([]);
    expect(payloadProblems(schema, { n: 'x' })).toEqual([
      "payload must have required property 'constructor'",
      'payload/n must be number',
    ]);
  });
});

it.each([
  ['add', [0, 1.5], ['0', null, []]],
  ['max', [0, 'a', null], [true, [], {}]],
  ['min', [0, 'a', null], [false]],
  ['append', [[], [1]], [0, '', null, {}]],
  ['union', [[1]], ['a']],
  ['merge', [{}], [[], null]],
  ['last', [null, [], 'a'], []],
])('takes only an initial value that %s can write to', (reducer, good, bad) => {
  const check = (initial: unknown) => found(sketch('start -> a', {}, { state: { x: { reducer, initial } } }));
  expect(good.flatMap(check)).toEqual([]);
  expect(bad.map(check)).toEqual(bad.map(() => ['schema']));
});
