import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { parse } from 'yaml';
import { createEngine, testFlow, type Engine, type EngineOptions, type FlowDocument } from '#libs/sdk';

const TOKEN = 'pelican-marmalade-4417';
const SECRETS = {
  EDDY_SECRET_USER: 'postgres',
  EDDY_SECRET_ACCOUNT: '12345678',
  EDDY_SECRET_PIN: '4417',
  EDDY_SECRET_TOKEN: TOKEN,
};
const ROW = {
  image: 'postgres:16',
  id: 7,
  note: '***',
  markdown: 'a ***bold*** claim',
  invoice: 9123456780,
  pin: '4417',
  by_name: { postgres: 1, redis: 2 },
  rows: [
    { id: 1, image: 'postgres:16' },
    { id: 2, image: 'redis:7' },
  ],
  file: { base64: btoa('FROM postgres:16'), content_type: 'text/plain' },
};

const root = mkdtempSync(join(tmpdir(), 'eddy-secrets-'));
const engines: Engine[] = [];
let handed: any[] = [];
beforeEach(() => void (handed = []));
afterEach(() => Promise.all(engines.splice(0).map((engine) => engine.close())));
afterAll(() => rmSync(root, { recursive: true }));

const handlers = {
  connect: () => 'ok',
  fetch: () => ROW,
  recall: () => `k=${TOKEN}`,
  use: ({ v }: any) => void handed.push(v),
  fails: () => Promise.reject(new Error('no postgres here')),
  hangs: () => new Promise(() => handed.push('hanging')),
};

function open(options: EngineOptions = {}) {
  engines.push(createEngine({ data: ':memory:', handlers, environment: SECRETS, ...options }));
  return engines.at(-1)!;
}

/** Each call gives an engine that knows only what the ones before it stored. */
function restarts(options: EngineOptions = {}) {
  const data = mkdtempSync(join(root, 'data-'));
  return async (more: EngineOptions = {}) => {
    await engines.pop()?.close();
    return open({ data, ...options, ...more });
  };
}

const flow = (nodes: string[], edges: string, rest = ''): FlowDocument =>
  parse(`name: f\nnodes: [{id: start, type: start}, ${nodes.join()}]\nedges: [${edges}]\n${rest}`);
const step = (id: string, handler: string, fields = '') => `{id: ${id}, type: step, handler: ${handler}, ${fields}}`;
const given = (template: string) => `params: {v: ${JSON.stringify(template)}}`;
const use = (expression: string) => step('use', 'use', given(`{{ ${expression} }}`));
const keep = (expression: string) =>
  `{id: keep, type: set_vars, assignments: [{name: x, expr: ${JSON.stringify(expression)}}]}`;
const READS = given("{{ secret('USER') }} {{ secret('ACCOUNT') }} {{ secret('PIN') }}");
const CONNECT = step('connect', 'connect', READS);
const FETCH = step('a', 'fetch');
const ASK = '{id: ask, type: approval, prompt: go}';
const SUB = '{id: sub, type: subflow, flow: child}';
/** The nodes come after `a`, whose result is masked. */
const after = (nodes: string[], edges: string, rest = '') =>
  flow([CONNECT, FETCH, ...nodes], `start -> connect -> a, ${edges}`, rest);
const naming = (secret: string) => expect.stringContaining(`the secret ${secret} was masked`);
const imageIn = async (engine: Engine, id: string) =>
  ((await engine.show(id, { steps: true })).steps!.find(({ key }) => key === 'a')!.output as any).image;

describe('a step that would be handed masked text', () => {
  it.each([
    ['a', 'USER'],
    ['a.image', 'USER'],
    ['a.image | length', 'USER'],
    ['a.image[-2:]', 'USER'],
    ["1 if a.image == 'postgres:16' else 2", 'USER'],
    ["a.rows | selectattr('image', 'eq', 'postgres:16') | list", 'USER'],
    ['a.rows | tojson | length', 'USER'],
    ['a.invoice + 1', 'ACCOUNT'],
    ['a.pin', 'PIN'],
    ['a.by_name.postgres | default(0)', 'USER'],
    ['a.by_name | length', 'USER'],
    ['a.file', 'USER'],
    ["secret('TOKEN') ~ a.rows[0].image | length", 'USER'],
    ["[secret('TOKEN'), a.rows[0]]", 'USER'],
  ])('fails on %s, and names %s', async (expression, secret) => {
    const engine = open();
    const { id, error } = await engine.run(after([use(expression)], 'a -> use'));
    expect(error).toMatchObject({ node: 'use', code: 'expression_error', message: naming(secret) });
    expect(handed).toEqual([]);
    await engine.replay(id);
  });

  const each = (fields: string) => `{id: each, type: foreach, ${fields}}`;
  const loop = 'a -> each, each.loop -> b -> each, each.done -> use';
  it.each<[string, string[], string]>([
    ['a variable', [keep('a.image'), use('run.vars.x')], 'a -> keep -> use'],
    ['a number worked out from it', [keep('a.image | length'), use('run.vars.x')], 'a -> keep -> use'],
    ["a loop's items", [each('items_expr: a.rows'), use('loop.item')], 'a -> each, each.loop -> use -> each'],
    ["a loop's results", [each('items: [1], collect: b.image'), step('b', 'fetch'), use('each.results')], loop],
    [
      "a wait's data",
      ["{id: w, type: wait, duration: 0, data: {i: '{{ a.image }}'}}", use('w.data.i')],
      'a -> w -> use',
    ],
    ['a data edge', [step('use', 'use')], 'a -> use, {from: a, output: image, to: use, input: v}'],
    ['a data edge through a key', [use('1')], 'a -> use, {from: a, output: by_name.postgres, to: use, input: v}'],
    ['an error', [step('b', 'fails'), use('steps.b.error')], 'a -> b, b.failure -> use'],
  ])('fails when it comes by %s', async (_, nodes, edges) => {
    const engine = open();
    const { id, error } = await engine.run(after(nodes, edges, 'state: {x: {reducer: append}}'));
    expect(error).toMatchObject({ node: 'use', message: naming('USER') });
    expect(handed).toEqual([]);
    await engine.replay(id);
  });

  it.each([
    [`{id: n, type: branch, cases: [{id: x, when: "a.image == 'postgres:16'"}]}`, '"n.case:x -> END", n.else -> END'],
    [
      '{id: n, type: branch, branch_mode: value, value_expr: a.image, cases: [{id: x, equals: y}]}',
      '"n.case:x -> END", n.else -> END',
    ],
    ["{id: n, type: wait_event, event: e, correlation: '{{ a.image }}'}", 'n.received -> END'],
    ["{id: n, type: wait, duration: '{{ a.image | length }}'}", 'n -> END'],
    [`{id: n, type: foreach, items_expr: "a.image.split(':')"}, ${use('1')}`, 'n.loop -> use -> n'],
    ["{id: n, type: subflow, flow: child, params: {i: '{{ a.image }}'}}", 'n -> END'],
    ['{id: n, type: set_vars, assignments: [{name: seen, expr: a.rows}]}', 'n -> END'],
    ['{id: n, type: set_vars, assignments: [{name: all, expr: a.by_name}]}', 'n -> END'],
  ])('is like any node that it would steer: %s', async (node, edges) => {
    const engine = open({ flows: { child: flow([use('1')], 'start -> use') } });
    const { error } = await engine.run(
      after([node], `a -> n, ${edges}`, 'state: {seen: {reducer: union}, all: {reducer: merge}}'),
    );
    expect(error).toMatchObject({ node: 'n', message: naming('USER') });
  });

  it("fails on a child's outputs, a reused result and the previous run's outputs", async () => {
    const child = after([], 'a -> END', 'outputs: {image: a.image, id: a.id}');
    const engine = await restarts({ flows: { child } })();
    const parent = await engine.run(
      flow([SUB, step('ok', 'use', given('{{ sub.id }}')), use('sub.image')], 'start -> sub -> ok -> use'),
    );
    const retried = await engine.retry(parent.id);
    expect((await engine.run(child)).outputs).toEqual({ image: '***:16', id: 7 });
    const next = await engine.run(flow([use('run.previous.image')], 'start -> use'));
    for (const { error } of [parent, retried, next])
      expect(error).toMatchObject({ node: 'use', message: naming('USER') });
    expect(handed).toEqual([7]);
  });

  it('is not called as a compensation or a notice', async () => {
    const call = `{handler: use, ${given('{{ a.image }}')}}`;
    const nodes = [
      step('b', 'connect', `compensate: ${call}`),
      `{id: ask, type: approval, prompt: '{{ a.image }}?', notify: ${call}}`,
    ];
    const engine = open();
    const { id, waiting } = await engine.run(after(nodes, 'a -> b -> ask, ask.approved -> END'));
    expect(waiting).toMatchObject([{ prompt: '***:16?' }]);
    expect((await engine.cancel(id)).uncompensated).toEqual(['b']);
    const errors = [];
    for await (const event of engine.events(id)) if ('error' in event) errors.push(event.error!.message);
    expect([errors, handed]).toEqual([[naming('USER'), naming('USER')], []]);
  });

  it.each([
    [{ id: 'a', service: 'relay' }, 'use'],
    [{ id: 'a', service: 'relay', stop_if: { verdict: TOKEN } }, 'a'],
  ])('fails in a pipeline: %j', async (first, node) => {
    const relay = () => ({ verdict: TOKEN, payload: { type: 'text', value: TOKEN } });
    const pipeline = { pipeline: [first, { id: 'use', service: 'use' }] };
    const { error } = await open({ handlers: { ...handlers, relay } }).run(pipeline, {
      inputs: { type: 'text', value: '' },
    });
    expect(error).toMatchObject({ node, message: naming('TOKEN') });
  });

  it('fails in a flow test', async () => {
    const expected = { status: 'failed', error: { node: 'use' } } as const;
    const testCase = { real: ['connect', 'a'], mocks: { use: {} }, expect: expected };
    const { run } = await testFlow(after([use('a.image')], 'a -> use'), testCase, { handlers, environment: SECRETS });
    expect(run.error!.message).toEqual(naming('USER'));
  });

  it('either gets what it would with no secret, or fails', async () => {
    const leaf = fc.constantFrom(
      'a',
      'a.image',
      'a.id',
      'a.note',
      'a.invoice',
      'a.rows',
      'a.rows[1]',
      'a.by_name',
      'a.by_name.redis',
    );
    const forms = [
      'X | tojson',
      'X | string | length',
      '[X, Y]',
      '[X, Y][0]',
      "{'k': X, 'l': Y}",
      'X == Y',
      'X if Y else 0',
      'X ~ Y',
      '[X, Y] | unique | list | length',
      "X | map(attribute='id') | list",
      'X.image | default(1)',
      "'postgres' in X",
    ];
    const { expression } = fc.letrec<{ expression: string }>((tie) => ({
      expression: fc.oneof(
        { maxDepth: 2 },
        leaf,
        fc
          .tuple(fc.constantFrom(...forms), tie('expression'), tie('expression'))
          .map(([form, x, y]) => form.replace('X', `(${x})`).replace('Y', `(${y})`)),
      ),
    }));
    const [masking, plain] = [
      open(),
      open({ environment: { EDDY_SECRET_USER: 'x', EDDY_SECRET_ACCOUNT: 'x', EDDY_SECRET_PIN: 'x' } }),
    ];
    const seen = new Set<string>();
    const reads = fc.constantFrom('run.vars.x', 'run.vars.x.k', 'run.vars.x[1]', 'run.vars.x | length');
    await fc.assert(
      fc.asyncProperty(expression, reads, async (kept, read) => {
        const document = after([keep(kept), use(read)], 'a -> keep -> use');
        handed = [];
        const { error, status } = await masking.run(document);
        const got = handed.splice(0);
        const truth = await plain.run(document);
        if (truth.error) expect(got).toEqual([]);
        else if (error) expect(error.message).toMatch(/the secret \w+ was masked/);
        else expect(got).toEqual(handed);
        seen.add(`${truth.status} ${status}`);
      }),
      { seed: 1, numRuns: 200 },
    );
    expect([...seen]).toEqual(expect.arrayContaining(['completed completed', 'completed failed']));
  });
});

describe('what masking has not changed', () => {
  it.each([
    ['[a.id, a.note, a.markdown]', [7, '***', 'a ***bold*** claim']],
    ["a.rows | map(attribute='id') | list", [1, 2]],
    ["a.rows | selectattr('id', 'eq', 2) | first", { id: 2, image: 'redis:7' }],
    ['a.by_name.redis', 2],
    ['run.vars.x.id', 7],
    ["secret('PIN') ~ a.rows[0].id", '44171'],
  ])('passes: %s', async (expression, value) => {
    await open().run(after([keep("{'id': a.id, 'image': a.image}"), use(expression)], 'a -> keep -> use'));
    expect(handed).toEqual([value]);
  });

  it('includes a long secret echoed to the step that was given it, and to no other', async () => {
    const echo = step('e', 'echo', given("Bearer {{ secret('TOKEN') }}"));
    const nodes = [echo, step('ok', 'use', given('{{ e.v }}')), step('r', 'recall'), use('r')];
    const { error } = await open().run(flow(nodes, 'start -> e -> ok -> r -> use'));
    expect([handed, error!.message]).toEqual([['Bearer ***'], naming('TOKEN')]);
  });
});

it('shows masked text, and what is worked out from it, as *** and nothing more', async () => {
  const engine = open();
  const outputs = 'outputs: {image: a.image, size: a.image | length, keys: a.by_name}';
  const run = await engine.run(
    after([keep('a.image'), step('b', 'fails')], 'a -> keep -> b, b.failure -> END', outputs),
  );
  expect(run).toMatchObject({ outputs: { image: '***:16', size: '***', keys: { '***': 1 } }, vars: { x: '***:16' } });
  const shown: unknown[] = [await engine.show(run.id, { steps: true })];
  for await (const event of engine.events(run.id)) shown.push(event);
  expect(JSON.stringify(shown)).not.toMatch(/[\ufdd0\ufdd1]|postgres/);
});

describe('a short secret', () => {
  const fetches = flow([FETCH], 'start -> a');

  it('is not masked in other runs, before it is read, or where its step is passed by', async () => {
    const engine = open();
    const pick = "{id: pick, type: branch, cases: [{id: x, when: 'false'}]}";
    const flows = [
      flow([FETCH, CONNECT], 'start -> a -> connect'),
      fetches,
      flow([pick, CONNECT, FETCH], 'start -> pick, "pick.case:x -> connect", pick.else -> a'),
    ];
    for (const each of flows) expect(await imageIn(engine, (await engine.run(each)).id)).toBe('postgres:16');
  });

  it.each([
    ['the run', CONNECT],
    ['the run under a computed name', step('connect', 'connect', given("{{ secret('US' ~ inputs.rest) }}"))],
    ['a child', '{id: connect, type: subflow, flow: reads}'],
    ["a child's child", '{id: connect, type: subflow, flow: calls}'],
  ])('read by %s is masked after a restart, in a child and in a retry of a retry', async (_, reader) => {
    const reads = flow([CONNECT], 'start -> connect');
    const calls = flow(['{id: sub, type: subflow, flow: reads}'], 'start -> sub');
    const restart = restarts({ flows: { reads, calls, child: fetches } });
    const document = flow([reader, ASK, FETCH, SUB], 'start -> connect -> ask, ask.approved -> a -> sub');
    const { id } = await (await restart()).run(document, { inputs: { rest: 'ER' } });
    let engine = await restart();
    await engine.approve(id, 'ask');
    expect([await imageIn(engine, id), await imageIn(engine, `${id}~sub`)]).toEqual(['***:16', '***:16']);

    const retry = await (await restart()).retry(id, { flow: flow([ASK], 'start -> ask, ask.approved -> END') });
    engine = await restart();
    expect(await imageIn(engine, (await engine.retry(retry.id, { flow: fetches })).id)).toBe('***:16');
  });

  it('is masked in a child that was waiting when its parent read it', async () => {
    const restart = restarts({ flows: { child: flow([ASK, FETCH], 'start -> ask, ask.approved -> a') } });
    const edges = 'start -> split, split -> sub, split -> ask, ask.approved -> connect';
    const { id } = await (await restart()).run(flow(['{id: split, type: fork}', SUB, ASK, CONNECT], edges));
    await (await restart()).approve(id, 'ask');
    const engine = await restart();
    await engine.approve(id, 'sub/ask');
    expect(await imageIn(engine, `${id}~sub`)).toBe('***:16');
  });

  it('is masked when the attempt that read it never ended', async () => {
    const restart = restarts();
    const reads = step('connect', 'hangs', `${READS}, on_interrupt: fail`);
    const { id } = await (await restart()).start(flow([reads, FETCH], 'start -> connect, connect.failure -> a'));
    expect(handed).toEqual(['hanging']);
    const engine = await restart();
    await engine.wait(id);
    expect(await imageIn(engine, id)).toBe('***:16');
  });
});

it('masks a long secret in a run that names none, in a process that never read it', async () => {
  const { outputs } = await open().run(flow([step('r', 'recall')], 'start -> r', 'outputs: {r: r}'));
  expect(outputs).toEqual({ r: 'k=***' });
});

it('checks required parameters against the handlers as they are now, and charges nothing', async () => {
  const ship = (name: string) => ({
    ...handlers,
    ship: { required: [name], price: { per_call: 5 }, run: handlers.use },
  });
  const call = 'handler: ship, params: {v: 1}, retry: {attempts: 3}';
  const nodes = [
    step('b', 'connect', `compensate: {${call}}`),
    ASK,
    `{id: tell, type: approval, prompt: go, notify: {${call}}}`,
    `{id: c, type: step, ${call}}`,
  ];
  const restart = restarts();
  const { id } = await (
    await restart({ handlers: ship('v') })
  ).run(flow(nodes, 'start -> b -> ask, ask.approved -> tell, tell.approved -> c'));
  const engine = await restart({ handlers: ship('to') });
  await engine.approve(id, 'ask');
  expect(await engine.approve(id, 'tell')).toMatchObject({
    error: { node: 'c', message: expect.stringContaining('"to"') },
    uncompensated: ['b'],
    usage: { credits: 0 },
  });
  const attempts = [];
  for await (const event of engine.events(id))
    if (event.type === 'attempt_ended' && event.error) attempts.push(event.key);
  expect([attempts, handed]).toEqual([['tell:notify', 'c', 'b:undo'], []]);
});
