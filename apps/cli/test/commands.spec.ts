import { existsSync, readFileSync } from 'node:fs';
import { chain, Sandbox } from '../../../test/support/eddy.js';
import { USAGE } from '../src/usage.js';

let box: Sandbox;
beforeEach(() => void (box = new Sandbox()));

it.each(Object.keys(USAGE))('has help with examples for %s', async (name) => {
  const { code, stdout } = await box.eddy([...name.split(' '), '--help']);
  expect([code, stdout]).toEqual([0, expect.stringContaining(`Examples:\n  eddy ${name}`)]);
});

it('starts a project that runs and passes its test, and never overwrites', async () => {
  expect((await box.eddy(['init', box.path('new')])).code).toBe(0);
  const handlers = ['--handlers', box.path('new/handlers.mjs'), '--json'];
  expect((await box.eddy(['run', box.path('new/flow.yaml'), ...handlers])).json.outputs).toEqual({
    greetings: ['Hello, Ada!', 'Hello, Grace!', 'Hello, Edsger!'],
    letters: 14,
  });
  const tested = await box.eddy(['test', box.path('new/flow.test.yaml'), ...handlers]);
  expect(tested.json).toMatchObject({ ok: true, passed: 2, failed: 0 });
  expect(readFileSync(box.path('new/flow.schema.json'), 'utf8')).toBe((await box.eddy(['schema'])).stdout);

  box.write('handlers.mjs', 'mine');
  expect((await box.eddy(['init', box.folder])).code).toBe(2);
  expect([readFileSync(box.path('handlers.mjs'), 'utf8'), existsSync(box.path('flow.yaml'))]).toEqual(['mine', false]);
});

it('exits 1 and shows the difference when a flow test fails', async () => {
  box.write('f.yaml', { ...chain(), outputs: { n: '41' } });
  const test = box.write('t.yaml', { flow: 'f.yaml', cases: [{ name: 'answer', expect: { outputs: { n: 42 } } }] });
  const { code, stdout } = await box.eddy(['test', test]);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/✗ answer\n.*outputs\.n.*42.*41.*\n0 passed, 1 failed/)]);
});

it('validates and draws a flow without its handlers, and stores nothing', async () => {
  const flow = box.write('f.yaml', chain({ id: 'a', handler: 'mine' }));
  expect((await box.eddy(['--json', 'validate', flow])).json).toEqual({
    ok: true,
    estimate: 2,
    diagnostics: [expect.objectContaining({ severity: 'warning', code: 'unknown_handler' })],
  });
  expect((await box.eddy(['graph', flow])).stdout).toMatch(/^flowchart TD\n.*"a: mine"/s);
  expect(existsSync(box.data)).toBe(false);
});

it('converts a nested flow to a graph that gives the same outputs, in YAML or JSON', async () => {
  const entries = [
    { id: 'l', for_each: [1, 2], as: 'n', collect: 'echo.v', do: [{ step: 'echo', params: { v: '{{ n }}\t\n' } }] },
  ];
  const flow = box.write('f.yaml', { do: entries, outputs: { r: 'l.results' } });
  const { outputs } = (await box.eddy(['run', flow, '--json'])).json;
  expect(outputs).toEqual({ r: ['1\t\n', '2\t\n'] });
  for (const flags of [[], ['--json']]) {
    const { stdout } = await box.eddy(['convert', flow, ...flags]);
    expect(stdout).toContain('l.iterate -> echo');
    expect((await box.eddy(['run', box.write('g.yaml', stdout), '--json'])).json.outputs).toEqual(outputs);
  }
  expect((await box.eddy(['convert', box.write('b.yaml', { do: [{ wait: 'soon' }] })])).code).toBe(2);
  expect((await box.eddy(['convert', box.write('p.yaml', { pipeline: [{ service: 'echo' }] })])).code).toBe(2);
});

it("mentions a flow's warnings when it is run", async () => {
  const flow = box.write('f.yaml', { ...chain({ id: 'a', handler: 'echo' }), max_total_node_executions: 2 });
  expect(await box.eddy(['run', flow])).toMatchObject({ code: 0, stderr: expect.stringContaining('budget_near') });
});

it('keeps shared variables, with their 64-bit ids', async () => {
  await box.eddy(['vars', 'set', 'id', '9007199254740993']);
  await box.eddy(['vars', 'set', '__proto__', '-5']);
  expect((await box.eddy(['vars', '--json'])).stdout).toBe('{"id":"9007199254740993","__proto__":-5}\n');
  expect((await box.eddy(['vars', '--json', 'get', 'id'])).json).toBe('9007199254740993');
  expect((await box.eddy(['vars', 'delete', 'id', '--json'])).json.deleted).toBe(true);
  expect((await box.eddy(['vars', 'get', 'id'])).code).toBe(2);
});

it('lists runs and events, and replays part of a run', async () => {
  await box.eddy(['run', box.write('good.yaml', chain({ id: 'a', handler: 'echo' })), '--run-id', 'good']);
  await box.eddy(['run', box.write('bad.yaml', chain({ id: 'a', type: 'end', fail: 'no' })), '--run-id', 'bad']);
  expect((await box.eddy(['runs', '--status', 'failed', '--json'])).json).toMatchObject([{ id: 'bad' }]);
  expect((await box.eddy(['runs'])).stdout).toMatch(/^bad +bad +\S+ +failed \(ended_with_failure\)$/m);

  const events = (await box.eddy(['events', 'good', '--json'])).json;
  expect([events[0].type, events.at(-1).type]).toEqual(['run_started', 'run_ended']);
  expect((await box.eddy(['events', 'good', '--after', `${events.length}`, '--json'])).json).toEqual([]);
  const partial = await box.eddy(['replay', 'good', '--to', '2', '--steps', '--json']);
  expect([partial.code, partial.json]).toMatchObject([0, { status: 'running', steps: [{ key: 'start' }] }]);
});

it('leaves compensations for later when cancel has no handlers', async () => {
  const flow = chain(
    { id: 'book', handler: 'echo', compensate: { handler: 'log', params: { message: 'undone' } } },
    { id: 'ask', type: 'approval', prompt: '?' },
  );
  await box.eddy(['run', box.write('f.yaml', flow), '--run-id', 'r']);
  const cancelled = await box.eddy(['cancel', 'r']);
  expect([cancelled.code, cancelled.stderr]).toEqual([0, expect.stringContaining('compensations are left')]);
  const resumed = await box.eddy(['resume', 'r', '--json']);
  expect([resumed.code, resumed.json.status, resumed.stderr]).toEqual([1, 'cancelled', '[book:undo] undone\n']);
});

it("passes on the operator's permissions and ceilings", async () => {
  const params = { all: `{{ [env('A'), env('B'), file('${box.write('note', 'three')}')] }}` };
  const reads = box.write('reads.yaml', { ...chain({ id: 'a', handler: 'echo', params }), outputs: { all: 'a.all' } });
  const allow = ['--allow-env', 'A', '--allow-env', 'B', '--allow-read', box.folder];
  const env = { A: 'one', B: 'two' };
  expect((await box.eddy(['run', reads, ...allow, '--json'], { env })).json.outputs.all).toEqual([
    'one',
    'two',
    'three',
  ]);
  expect((await box.eddy(['run', reads, '--json'], { env })).json.error.code).toBe('expression_error');

  const params600 = { handler: 'echo', params: { v: 'x'.repeat(600) } };
  const big = box.write('big.yaml', chain(...['a', 'b', 'c'].map((id) => ({ id, ...params600 }))));
  expect((await box.eddy(['run', big, '--max-bytes-held', '1000', '--json'])).json.error.code).toBe('run_too_large');
});
