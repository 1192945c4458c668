import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { Refusal, testFlow, testFlowFile, type FlowCase, type FlowDocument } from '#libs/sdk';

const flow = (nodes: string, edges: string, rest = ''): FlowDocument =>
  parse(`name: f\nnodes: [{id: start, type: start}, ${nodes}]\nedges: [${edges}]\n${rest}`);
const step = (id: string, fields = '') => `{id: ${id}, type: step, handler: ${id}, ${fields}}`;
const secondsTaken = ({ run }: Awaited<ReturnType<typeof testFlow>>) =>
  (Date.parse(run.ended_at!) - Date.parse(run.started_at)) / 1000;

it("lets the built-in emit wake a wait, and wants a mock for a user's handler of that name", async () => {
  const emitting = flow(
    `${step('emit', 'params: {event: e, correlation: c}')}, {id: w, type: wait_event, event: e, correlation: c}`,
    'start -> emit -> w',
  );
  await testFlow(emitting, { expect: { status: 'completed' } });
  await expect(testFlow(emitting, {}, { handlers: { emit: () => 1 } })).rejects.toThrow('no mock');
});

describe('the virtual clock', () => {
  it('passes waits, loop delays and retry delays', async () => {
    const result = await testFlow(
      flow(
        `{id: day, type: wait, duration: 86400}, {id: l, type: loop, loop_mode: count, count: 3, delay_seconds: 600},
         ${step('a', 'retry: {attempts: 3, delay_seconds: 10}')}, {id: e, type: loop_end, loop_ref: l}`,
        'start -> day -> l, l.iterate -> a -> e',
      ),
      { mocks: { a: [{ error: 'no' }, { error: 'no' }, {}] }, expect: { status: 'completed', calls: { a: 5 } } },
    );
    expect(secondsTaken(result)).toBe(86400 + 2 * 600 + 10 + 20);
  });

  it('times out a slow mock, and halts at max_ms', async () => {
    const slow = (rest?: string) => flow(step('a', 'timeout_seconds: 60'), 'start -> a', rest);
    const mocks = { a: { seconds: 61 } };
    const timedOut = await testFlow(slow(), { mocks, expect: { status: 'failed', error: { code: 'step_timeout' } } });
    const halted = await testFlow(slow('max_ms: 5000'), { mocks, expect: { halted_reason: 'max_ms' } });
    expect([timedOut, halted].map(secondsTaken)).toEqual([60, 5]);
  });

  const monitored = (approval: string) =>
    flow(
      `{id: f, type: fork}, ${step('probe', 'until_join: {every_seconds: 60}')},
       {id: ask, type: approval, ${approval}}, {id: j, type: join, fork_ref: f}`,
      'start -> f, f -> probe -> j, f -> ask, ask.approved -> j',
    );

  it('samples a monitor until an approval expires', async () => {
    const { run, calls } = await testFlow(monitored('timeout_seconds: 630'), {
      mocks: { probe: {} },
      expect: { status: 'failed' },
    });
    expect([run.error?.code, calls.length]).toEqual(['expired', 11]);
  });

  it('ends as waiting when only a monitor would go on, also in a subflow', async () => {
    const parent = flow('{id: sub, type: subflow, flow: child}', 'start -> sub');
    const { run } = await testFlow(
      parent,
      { mocks: { probe: {} }, expect: { status: 'waiting' } },
      { flows: { child: monitored('') } },
    );
    expect(run).toMatchObject({ status: 'waiting', waiting: [{ key: 'sub/ask' }] });
  });

  it('reaches a deadline inside a subflow', async () => {
    const parent = flow('{id: sub, type: subflow, flow: child}', 'start -> sub');
    const flows = { child: monitored('timeout_seconds: 90') };
    const result = await testFlow(parent, { mocks: { probe: {} }, expect: { status: 'failed' } }, { flows });
    expect(secondsTaken(result)).toBe(90);
  });

  it('stands still while a real handler works', async () => {
    const race = flow(
      `{id: f, type: fork}, ${step('a')}, {id: w, type: wait, duration: 0.001}, {id: j, type: join, fork_ref: f, mode: any}`,
      'start -> f, f -> w -> j, f -> a -> j',
    );
    const { run } = await testFlow(race, { real: ['a'] }, { handlers: { a: () => sleep(30, 'done') } });
    expect(run.steps.find(({ key }) => key === 'w')?.status).toBe('cancelled');
  });
});

describe('mocks', () => {
  it('go to parallel iterations and their retries in one order', async () => {
    const wide = flow(
      `{id: l, type: foreach, items: [a, b, c, d, e, f], max_parallel_iterations: 6, collect: steps.a.output},
       ${step('a', 'retry: {attempts: 2}')}`,
      'start -> l, l.loop -> a -> l',
      'outputs: {all: l.results}',
    );
    const order = [1, 2, 3, 4, 5, 6];
    const mocks = { a: [...order.map(() => ({ error: 'busy' })), ...order.map((output) => ({ output }))] };
    expect((await testFlow(wide, { mocks })).run.outputs).toEqual({ all: order });
  });

  it('need no handler and no secret', async () => {
    const { calls } = await testFlow(
      flow(step('a', `params: {k: "{{ secret('K') }}", n: "{{ 1 + 1 }}"}`), 'start -> a'),
      {
        mocks: { a: {} },
      },
    );
    expect(calls).toEqual([
      { node: 'a', key: 'a', attempt: 1, handler: 'a', params: { k: "{{ secret('K') }}", n: 2 } },
    ]);
  });

  it.each([
    [{ error: 'no' }, 'step_error'],
    [{ error: 'no', output: 1 }, 'step_failed'],
    [{ outcome: 'failure' }, 'step_failed'],
  ])('%j fails with %s', async (a, code) => {
    const { run } = await testFlow(flow(step('a'), 'start -> a'), { mocks: { a }, expect: { status: 'failed' } });
    expect(run.error?.code).toBe(code);
  });

  it('cover compensations, notices and subflows', async () => {
    const child = flow(`${step('a')}, ${step('b')}`, 'start -> a -> b');
    const parent = flow(
      `${step('a', 'compensate: {handler: back}')}, {id: ask, type: approval, notify: {handler: mail}},
       {id: l, type: foreach, items: [1, 2]}, {id: sub, type: subflow, flow: child}`,
      'start -> a -> ask, ask.approved -> l, l.loop -> sub -> l',
    );
    const { calls } = await testFlow(
      parent,
      {
        mocks: { a: {}, 'a:undo': {}, 'ask:notify': {}, 'sub/a': { output: 7 }, b: [{}, { error: 'no' }] },
        approvals: { ask: 'approved' },
        expect: {
          status: 'failed',
          calls: { a: 1, 'sub/a': 2, b: 2, 'sub/b': 2 },
          steps: { 'sub#2/a': { output: 7 } },
        },
      },
      { flows: { child } },
    );
    expect(calls.map(({ key }) => key)).toEqual(['a', 'ask:notify', 'sub/a', 'sub/b', 'sub#2/a', 'sub#2/b', 'a:undo']);
  });

  it('cannot be shown to be unused by a key that no step could have', async () => {
    const parent = flow('{id: sub, type: subflow, flow: child}', 'start -> sub');
    const flows = { child: flow(step('a'), 'start -> a') };
    await expect(testFlow(parent, { expect: { steps: { a: null } } }, { flows })).rejects.toThrow('is in a subflow');
  });

  it('are demanded even where an edge would take the failure, and the real handler is not called', async () => {
    const a = jest.fn();
    const guarded = flow(step('a'), 'start -> a, a.failure -> END');
    await expect(testFlow(guarded, {}, { handlers: { a } })).rejects.toThrow('a: called "a" with no mock.');
    expect(a).not.toHaveBeenCalled();
  });

  it('take the outcomes that the handler declares, or else those that are wired', async () => {
    const polling = flow(step('a'), 'start -> a, a.again -> END');
    const taking = (outcome: string): FlowCase => ({
      mocks: { a: { outcome } },
      expect: { steps: { a: { outcome } } },
    });
    await testFlow(polling, taking('again'));
    await testFlow(polling, taking('gone'), { handlers: { a: { outcomes: ['again', 'gone'], run: () => 0 } } });
    await expect(testFlow(polling, taking('agian'))).rejects.toThrow('not an outcome of a. Did you mean "again"?');
  });
});

describe('the outside', () => {
  const asking = flow(
    `{id: l, type: foreach, items: [1, 2, 3], max_parallel_iterations: 3, collect: ask},
     {id: ask, type: approval, payload_schema: {type: [integer, "null"]}}`,
    'start -> l, l.loop -> ask, ask.approved -> l, ask.rejected -> l',
    'outputs: {all: l.results}',
  );

  it('answers an approval by its key before its node', async () => {
    const approvals = { ask: 'approved', 'ask#1': 'rejected', 'ask#3': { decision: 'approved', payload: 5 } } as const;
    expect((await testFlow(asking, { approvals })).run.outputs?.all).toEqual([
      { decision: 'rejected', payload: null, decided_by: 'test' },
      { decision: 'approved', payload: null, decided_by: 'test' },
      { decision: 'approved', payload: 5, decided_by: 'test' },
    ]);
  });

  it('fails a case whose payload does not fit', async () => {
    const approvals = { ask: { decision: 'approved', payload: 'x' } } as const;
    await expect(testFlow(asking, { approvals })).rejects.toThrow('invalid_payload: The payload for ask');
  });

  it('leaves out an approval that an earlier answer cancelled', async () => {
    const either = flow(
      '{id: f, type: fork}, {id: a, type: approval}, {id: b, type: approval}, {id: j, type: join, fork_ref: f, mode: any}',
      'start -> f, f -> a, f -> b, a.approved -> j, b.approved -> j',
    );
    const { run } = await testFlow(either, { approvals: { a: 'approved', b: 'approved' } });
    expect(run.steps.find(({ key }) => key === 'b')?.status).toBe('cancelled');
  });

  it('gives each event to one waiter, however late that comes', async () => {
    const waiting = flow(
      `{id: month, type: wait, duration: 2592000}, {id: l, type: foreach, items: [1, 2, 3], collect: paid.data},
       {id: paid, type: wait_event, event: paid, correlation: "42", timeout_seconds: 5}`,
      'start -> month -> l, l.loop -> paid, paid.received -> l',
    );
    const events = [
      { event: 'paid', correlation: 42, data: 'first' },
      { event: 'paid', correlation: 43 },
      { event: 'paid', correlation: '42', data: 'second' },
    ];
    const { run } = await testFlow(waiting, { events, expect: { status: 'failed', error: { code: 'expired' } } });
    const outputs = run.steps.filter(({ node }) => node === 'paid').map(({ output }) => output);
    expect(outputs.slice(0, 2)).toEqual([{ data: 'first' }, { data: 'second' }]);
  });

  it('sets shared variables, the previous outputs and the time', async () => {
    const { run } = await testFlow(
      flow('', 'start -> END', 'outputs: {all: "[vars.v, run.previous.p, run.started_at]"}'),
      {
        vars: { v: 1 },
        previous: { p: 2 },
        started_at: '2031-05-06T07:00:00+02:00',
      },
    );
    expect(run.outputs).toEqual({ all: [1, 2, '2031-05-06T05:00:00.000Z'] });
  });
});

describe('a test file', () => {
  const folder = mkdtempSync(join(tmpdir(), 'eddy-flow-tests-'));
  const file = join(folder, 'flow.test.yaml');
  const testText = (text: string) => {
    writeFileSync(file, text);
    return testFlowFile(file);
  };
  writeFileSync(
    join(folder, 'flow.json'),
    JSON.stringify(flow(step('apply'), 'start -> apply', 'outputs: {o: apply}')),
  );
  writeFileSync(join(folder, 'bad.yaml'), 'nodes:\n  - {id: start, type: strat}\n');
  afterAll(() => rmSync(folder, { recursive: true }));

  it('reports each case with its differences', async () => {
    const text = `flow: flow.json
cases:
  - {name: passes, mocks: {apply: [{output: {a: 1, b: 2}}]}, expect: {outputs: {o: {a: 1, c: null}}}}
  - mocks: {apply: {output: {list: [1, 2], n: "1"}}}
    expect: {outputs: {o: {list: [1], n: 1, constructor: 2}}, calls: {apply: 2}, steps: {"apply#2": {attempts: 1}}}
  - {name: fails unasked, mocks: {apply: {error: refused}}}`;
    expect(await testText(`\uFEFF${text.replaceAll('\n', '\r\n')}`)).toEqual({
      file,
      flow: join(folder, 'flow.json'),
      cases: [
        { name: 'passes', passed: true, differences: [] },
        {
          name: 'case 2',
          passed: false,
          differences: [
            'outputs.o.list: expected a list of 1, [1], got a list of 2, [1,2]',
            'outputs.o.n: expected 1, got "1"',
            'outputs.o.constructor: expected 2, got nothing',
            'calls.apply: expected 2, got 1',
            'steps.apply#2: expected {"attempts":1}, got nothing',
          ],
        },
        {
          name: 'fails unasked',
          passed: false,
          differences: ['status: expected no failure, got "failed" at apply (step_error): refused'],
        },
      ],
    });
  });

  it.each([
    ['mock: {}', 5, 'cases[0].mock is an unknown key. Did you mean "mocks"?'],
    ['mocks: {aply: {}}', 13, 'Did you mean "apply"?'],
    ['mocks: {start: {}}', 13, 'names no step, compensation or notice'],
    ['mocks: {apply: []}', 13, 'must be a list that is not empty'],
    ['mocks: {apply: {ouput: 1}}', 21, 'Did you mean "output"?'],
    ['mocks: {"apply:undo": {}}', 13, 'names no step'],
    ['real: [nothing]', 12, 'names no step'],
    ['real: [apply]', 12, 'needs the handler "apply"'],
    ['approvals: {apply: approved}', 17, 'names no approval'],
    ['expect: {calls: {other: 0}}', 22, 'names no step'],
    ['expect: {steps: {other: null}}', 22, 'names no node'],
    ['expect: {output: {}}', 14, 'Did you mean "outputs"?'],
    ['started_at: 2030-01-01T00:00', 5, 'with its zone'],
  ])('refuses %s', async (written, column, message) => {
    const refusal: Refusal = await testText(`flow: flow.json\ncases:\n  - ${written}\n`).catch((error) => error);
    expect(refusal.diagnostics).toMatchObject([{ file, line: 3, column, message: expect.stringContaining(message) }]);
  });

  it.each([
    ['flow: bad.yaml\ncases: [{}]', { file: join(folder, 'bad.yaml'), line: 2 }],
    ['flow: none.yaml\ncases: [{}]', { file, line: 1, code: 'unknown_flow' }],
    ['flow: flow.json\ncases: []', { file, line: 2, code: 'schema' }],
    ['flow: a\nflow: b', { file, line: 2, code: 'syntax' }],
  ])('refuses %j', async (text, diagnostic) => {
    const refusal: Refusal = await testText(text).catch((error) => error);
    expect(refusal).toBeInstanceOf(Refusal);
    expect(refusal.diagnostics).toContainEqual(expect.objectContaining(diagnostic));
  });
});

describe('a case with no status', () => {
  const asking = flow('{id: ask, type: approval}', 'start -> ask');
  const halting = flow('{id: nap, type: wait, duration: 9}', 'start -> nap', 'max_ms: 1000');

  it('fails when the run is left waiting or is halted', async () => {
    const waits = 'status: expected "completed", got "waiting" at ask';
    await expect(testFlow(asking, {})).rejects.toThrow(waits);
    await expect(testFlow(asking, { expect: { error: null } })).rejects.toThrow(waits);
    await expect(testFlow(halting, { expect: { waiting: [] } })).rejects.toThrow('got "halted" (max_ms)');
  });

  it.each<[string, FlowCase['expect']]>([
    ['waiting', { waiting: [{ key: 'ask' }] }],
    ['waiting', { ended_at: null }],
    ['waiting', { steps: { ask: { status: 'waiting' } } }],
    ['halted', { halted_reason: 'max_ms' }],
  ])('accepts a run that is %s when it expects %j', async (status, expected) => {
    const { run } = await testFlow(status === 'halted' ? halting : asking, { expect: expected });
    expect(run.status).toBe(status);
  });
});
