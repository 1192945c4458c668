import { parse } from 'yaml';
import type { CompileOptions } from '#libs/flow';
import { compile, handlers as plain, sketch } from './support.js';

const closed = (properties: object, more = {}) => ({
  type: 'object',
  properties,
  additionalProperties: false,
  ...more,
});
const [TEXT, WHOLE] = [{ type: 'string' }, { type: 'integer' }];
const LINE = closed({ sku: TEXT, qty: { ...WHOLE, minimum: 1 } }, { required: ['sku'] });
const declared = (fields: object): any => ({ outcomes: [], required: [], ...fields });
const handlers = new Map([
  ...plain,
  ['reserve', declared({ returns: closed({ rid: TEXT, lines: { type: 'array', items: LINE } }) })],
  ['loose', declared({ returns: { type: 'object', properties: { rid: TEXT } } })],
  ['poll', declared({ outcomes: ['pending'], returns: closed({ url: TEXT }) })],
  ['tree', declared({ returns: closed({ name: TEXT, children: { type: 'array', items: { $ref: '#' } } }) })],
  ['ship', declared({ params: closed({ to: TEXT, lines: { type: 'array', items: LINE } }, { required: ['to'] }) })],
  ['either', declared({ params: { anyOf: [closed({ a: WHOLE, b: TEXT }), closed({ a: TEXT, b: WHOLE })] } })],
  ['zod', declared({ params: { properties: { cents: WHOLE }, required: ['cents'], 'x-checked-by': 'zod' } })],
]);

const check = (flow: string | object, options?: CompileOptions) => compile(flow, { handlers, ...options }).diagnostics;
const said = (flow: string | object, options?: CompileOptions) =>
  check(flow, options).map(({ severity, code, message }) => `${severity} ${code}: ${message}`);

/** `error X` and `warning X` stand for one `unknown_field` whose message holds X, and '' for no diagnostic. */
function expectOne(diagnostics: string[], wanted: string, code = 'unknown_field') {
  if (wanted === '') return expect(diagnostics).toEqual([]);
  const [, severity, text] = /^(\w+) ?(.*)/.exec(wanted)!;
  expect(diagnostics).toEqual([expect.stringContaining(text!)]);
  expect(diagnostics[0]).toMatch(new RegExp(`^${severity} ${code}:`));
}

describe('unknown_field', () => {
  const FLOW = parse(`
    inputs:
      nums: { type: array }
      name: { type: string }
      order: { type: object, properties: { id: { type: string } }, additionalProperties: false }
      open: { type: object, properties: { email: { type: string } } }
    state: { total: { reducer: add }, seen: { reducer: append } }
    do:
      - { step: reserve }
      - { step: loose }
      - { step: tree }
      - { step: greet }
      - { step: work }
      - { id: save, set: { note: 1, seen: reserve } }
      - { id: each, for_each: reserve.lines, as: line, collect: "{'line': line, 'r': again}", do: [{ id: again, step: reserve }] }
      - { id: laps, until: true, do: [{ step: nothing }] }
      - { id: ask, approval: ok, payload_schema: { properties: { cents: {} }, additionalProperties: false } }
      - { id: child, subflow: child }
      - { id: both, fork: [[{ id: nap, wait: 1 }], [{ id: paid, wait_event: paid }]] }
  `);
  const CHILD = { do: [{ step: 'reserve' }], outputs: { booking: 'reserve' } };
  const findFlow = (key: string) => ({ key, source: CHILD });
  const reading = (template: string, more = {}) => ({
    ...FLOW,
    do: [...FLOW.do, { id: 'reader', step: 'echo', params: { v: template } }],
    ...more,
  });

  it.each([
    ['inputs.nmus', 'error Did you mean "nums"?'],
    ["inputs['nmus']", 'error Did you mean "nums"?'],
    ['inputs.elsewhere', 'error Declare it under "inputs"'],
    ['inputs.greet_user', ''],
    ['inputs[inputs.name].anything', ''],
    ['inputs.nums[0].anything', ''],
    ['inputs.nums.length', 'error | length'],
    ['inputs.order.di', 'error It has id.'],
    ['inputs.open.emial', 'warning Did you mean "email"?'],
    ['inputs.open.phone', ''],
    ['inputs.name.upper()', ''],
    ['inputs.items()', ''],
    ['run.vars.totl', 'error Did you mean "total"?'],
    ['run.vars.note', ''],
    ['run.vars.seen[0].ridd', 'warning Did you mean "rid"?'],
    ['run.total', 'error Did you mean run.vars.total?'],
    ['run.startedat', 'error Did you mean "started_at"?'],
    ['run.previous.anything', ''],
    ['vars.anything', ''],
    ['start.boddy', 'error Did you mean "body"?'],
    ['steps.reserve.rid', 'error steps.reserve.output.rid'],
    ['steps.reserve.output.ridd', 'error Did you mean "rid"?'],
    ['reserve.ridd', 'error Did you mean "rid"?'],
    ['reserve.lines[0].skew', 'error "reserve.lines[0]" has no field "skew"'],
    ["reserve.lines | map(attribute='suk') | list", 'error Did you mean "sku"?'],
    ["(reserve.lines | selectattr('qty') | first).suk", 'error Did you mean "sku"?'],
    ['loose.ridd', 'warning Did you mean "rid"?'],
    ['loose.extra', ''],
    ['work.anything.at.all', ''],
    ['tree.children[0].children[1].nmae', 'error Did you mean "name"?'],
    ['each.reslts', 'error Did you mean "results"?'],
    ['each.results[0].line.suk', 'error Did you mean "sku"?'],
    ['each.results[-1].r.ridd', 'error Did you mean "rid"?'],
    ['each.errors[0].item.suk', 'error Did you mean "sku"?'],
    ['laps.count', 'error has no field "count"'],
    ['save.after.note', ''],
    ['ask.payload.cent', 'error Did you mean "cents"?'],
    ['child.boking', 'error Did you mean "booking"?'],
    ['child.booking.ridd', 'error Did you mean "rid"?'],
    ['both.arived', 'error Did you mean "arrived"?'],
    ['paid.body', 'error It has data.'],
    ['inputs.nmus | default([])', 'warning Did you mean "nums"?'],
    ['reserve.ridd.more | default(1)', 'warning Did you mean "rid"?'],
    ["inputs.get('nmus')", 'warning Did you mean "nums"?'],
    ['run.vars.totl is defined', 'warning Did you mean "total"?'],
    ['1 | default(inputs.nmus)', 'error Did you mean "nums"?'],
  ])('%s: %s', (expression, wanted) => expectOne(said(reading(`{{ ${expression} }}`), { findFlow }), wanted));

  it.each([
    ['{% for line in reserve.lines %}{{ line.suk }}{% endfor %}', 'error Did you mean "sku"?'],
    ['{% for inputs in work %}{{ inputs.x }}{{ loop.index0 }}{% endfor %}', ''],
  ])('follows the names of a template: %s', (template, wanted) =>
    expectOne(said(reading(template), { findFlow }), wanted),
  );

  it.each([
    reading('{{ inputs.old if inputs.old is defined else 0 }}'),
    reading("{% if 'old' in inputs %}{{ inputs.old }}{% endif %}"),
    reading('{{ inputs.old }}', { missing_values: 'empty' }),
    { inputs: {}, do: [{ if: 'inputs.old is defined', then: [{ step: 'echo', params: { v: '{{ inputs.old }}' } }] }] },
  ])('only warns of a read that the flow guards (%#)', (flow) => {
    expect(new Set(check(flow, { findFlow }).map(({ severity }) => severity))).toEqual(new Set(['warning']));
  });

  it('only warns in a stored flow, which compiles', () => {
    const { ok, diagnostics } = compile(reading('{{ inputs.nmus }}'), { handlers, findFlow, stored: true });
    expect([ok, diagnostics]).toMatchObject([true, [{ severity: 'warning', code: 'unknown_field' }]]);
  });

  it('allows any input when none is declared, and those that a handler that is not loaded may need', () => {
    expect(said({ do: [{ step: 'echo', params: { v: '{{ inputs.any }}' } }] })).toEqual([]);
    const flow = { inputs: {}, do: [{ step: 'send_mail' }], outputs: { a: 'inputs.send_mail_to', b: 'inputs.to' } };
    expect(check(flow, { unknownHandlers: 'warning' }).map(({ code }) => code)).toEqual([
      'unknown_handler',
      'unknown_field',
    ]);
  });

  it('points at the field in the line that the author wrote', () => {
    const flow = 'inputs: {nums: {}}\ndo:\n  - step: echo\n    if: inputs.nmus\n';
    expect(check(flow)).toMatchObject([
      { node: 'echo', line: 4, column: 5, excerpt: expect.stringMatching(/\n {15}\^/) },
    ]);
  });

  it.each([
    ['for_each: [{a: 1}, {b: 2}], as: row', 'row.a ~ row.b ~ loop.item.a ~ loops.l.is_last', ''],
    ['for_each: [{name: 1}], as: row', 'row.nmae', 'error Did you mean "name"?'],
    ['for_each: [], as: row', 'row.anything', ''],
    ['for_each: inputs.rows, as: reserve', 'reserve.anything', ''],
    ['repeat: 2', 'loop.item', 'error "l" is a count loop'],
    ['until: true', 'loops.l.is_last', 'error has no field "is_last"'],
    ['repeat: 2', 'loop.indx', 'error Did you mean "index"?'],
  ])('in the body of %s, %s', (head, expression, wanted) => {
    expectOne(said(`do: [{step: reserve}, {id: l, ${head}, do: [{set: {v: "${expression}"}}]}]`), wanted);
  });

  it('warns of a write that is near a declared variable', () => {
    expectOne(said('{state: {total: {}}, do: [{set: {totl: 1, other: 2}}]}'), 'warning Did you mean "total"?');
  });

  it('checks the path of a data edge', () => {
    const flow = (params: object) => {
      const { edges, ...rest } = sketch('start -> a, a -> b', { a: { handler: 'reserve' }, b: { params } });
      return { ...rest, edges: [...edges, { from: 'a', output: 'lines.0.suk', to: 'b', input: 'v' }] };
    };
    expectOne(said(flow({})), 'error "a.lines.0" has no field "suk"');
    expectOne(said(flow({ v: 1 })), 'warning Did you mean "sku"?');
  });

  describe('`returns` describes only a success', () => {
    const READ = '{set: {v: a.reason}}';
    it.each([
      [`[{id: a, step: reserve, on: {failure: [${READ}]}}]`, ''],
      [`[{id: a, step: reserve, on: {failure: [{step: work}]}}, ${READ}]`, ''],
      [`[{id: a, step: reserve, on: {failure: [{fail: no}]}}, ${READ}]`, 'error'],
      [`[{id: a, step: reserve, continue_on_error: true}, ${READ}]`, ''],
      [`[{id: a, step: reserve, retry: {attempts: 2, when: a.reason}}]`, ''],
      [`[{id: a, step: reserve, compensate: {handler: work, params: {v: "{{ a.reason }}"}}}]`, 'error'],
      [`[{id: a, step: poll, on: {pending: [${READ}]}}]`, ''],
      [`[{id: a, step: poll, on: {success: [${READ}]}}]`, 'error'],
      [`[{fork: [[{id: a, step: reserve}]], on_failure: ignore_failures}, ${READ}]`, ''],
      [`[{fork: [[{fork: [[{id: a, step: reserve}]]}]], on: {failure: [${READ}]}}]`, ''],
      [`[{fork: [[{id: a, step: reserve}]]}, ${READ}]`, 'error'],
      [`[{until: a.reason, on_body_failure: continue, do: [{id: a, step: reserve}]}]`, ''],
      [
        `[{until: true, on_body_failure: continue, do: [{until: true, do: [{id: a, step: reserve}]}, ${READ}]}]`,
        'error',
      ],
    ])('%s: %s', (entries, wanted) => expectOne(said(`do: ${entries}`), wanted));
  });
});

describe("a handler's params", () => {
  it.each([
    ['ship', "{to: x, lines: [{sku: a, qty: '{{ inputs.n }}'}, '{{ inputs.line }}']}", '', ''],
    ['ship', '{to: x, lnies: []}', 'unknown_field', 'error Did you mean "lines"?'],
    ['ship', '{to: x, lines: [{suk: a}]}', 'unknown_field', 'error "params.lines[0]" of the handler "ship"'],
    ['ship', "{lines: '{{ inputs.lines }}'}", 'schema', 'error params.to is required'],
    ['ship', "{to: '{{ inputs.to }}', lines: [{sku: a, qty: 0}]}", 'schema', 'error params.lines[0].qty must be >= 1'],
    ['either', "{a: '{{ inputs.a }}', b: text}", '', ''],
    ['zod', "{cents: '12', other: 1}", '', ''],
    ['zod', '{}', 'schema', 'warning needs "cents"'],
  ])('%s with %s', (handler, params, code, wanted) => {
    expectOne(said(`do: [{step: ${handler}, params: ${params}}]`), wanted, code);
  });

  it('may come by a data edge, and are checked in a compensation', () => {
    const { edges, ...rest } = sketch('start -> a', { a: { handler: 'ship', compensate: { handler: 'ship' } } });
    const flow = { ...rest, edges: [...edges, { from: 'start', output: 'body', to: 'a', input: 'to' }] };
    expectOne(said(flow), 'error params.to is required', 'schema');
  });
});

describe('not_yet_run', () => {
  const reads = (expression: string) => ({ params: { v: `{{ ${expression} }}` } });

  it.each([
    ['[{set: {v: work}}, {step: work}]', 'warning cannot have run yet'],
    ['[{step: work, params: {v: "{{ steps.work.output }}"}}]', 'warning its own result'],
    ['[{if: inputs.x, then: [{step: work}], else: [{set: {v: work}}]}]', 'warning cannot have run yet'],
    ['[{if: inputs.x, then: [{step: echo}], else: [{step: work}]}, {set: {v: work | default(echo)}}]', ''],
    ['[{for_each: [1], do: [{step: work, params: {v: "{{ work.v | default(0) }}"}}]}]', 'warning never sees'],
    ['[{id: l, repeat: 2, do: [{set: {v: l.results}}]}]', 'warning until the whole loop has ended'],
    ['[{id: l, until: l.results | length > 2, do: [{step: work}]}]', 'warning until the whole loop has ended'],
    ['[{for_each: work.rows, do: [{step: work}]}]', 'warning has not begun'],
    ['[{while: work.more, do: [{step: work}]}]', 'warning Use until'],
    ['[{while: work.more | default(true), do: [{step: work}]}]', ''],
    ['[{while: loop.is_first or work.more, do: [{step: work}]}]', ''],
    ['[{until: work.done, collect: work, do: [{set: {v: work | default(0)}}, {step: work}]}]', ''],
    ['[{until: true, do: [{repeat: 1, do: [{set: {v: work | default(0)}}]}, {step: work}]}]', ''],
    ['[{fork: [[{set: {v: work | default(0)}}], [{step: work}]]}]', ''],
    ['[{fork: [[{set: {v: work}}], [{step: echo}]]}, {step: work}]', 'warning cannot have run yet'],
    ['[{for_each: [1], as: work, do: [{set: {v: work}}]}, {step: work}]', ''],
  ])('%s', (entries, wanted) => expectOne(said(`do: ${entries}`), wanted, 'not_yet_run'));

  it('follows the written order of edges, and allows for cycles', () => {
    expect(said(sketch('start -> a, start -> b', { b: reads('a') }))).toEqual([]);
    expectOne(said(sketch('start -> a, start -> b', { a: reads('b') })), 'warning', 'not_yet_run');
    const codes = check(sketch('start -> a, a -> b, b.again -> a', { a: reads('b') })).map(({ code }) => code);
    expect(codes).toEqual(['cycle']);
  });
});

describe('missing_join', () => {
  it.each([
    ['start -> b -> d, start -> c -> d', 'warning "d" runs before "c"'],
    ['start -> split, split -> b -> d, split -> c -> d', 'warning put a join before "d"'],
    ['start -> split, split -> b -> meet, split -> c -> meet, meet -> d', ''],
    ['start -> pick, pick.case:y -> b, b -> d, pick.else -> c, c -> d', ''],
    ['start -> b, start -> c, b.failure -> d, c.failure -> d', ''],
    ['start -> b -> stop, start -> c -> stop', ''],
  ])('%s', (edges, wanted) => expectOne(said(sketch(edges)), wanted, 'missing_join'));

  it('is silent if the node may run twice', () => {
    expect(said(sketch('start -> b -> d, start -> c -> d', { d: { trigger_limit: 2 } }))).toEqual([]);
  });
});
