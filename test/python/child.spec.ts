import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { spawnServer, temporaryFolder } from '../../apps/server/test/support.js';
import { ROOT, Sandbox } from '../support/eddy.js';

const HANDLERS = ['--handlers', join(__dirname, 'troubles.py')];

function run(box: Sandbox, entries: object[], flags = HANDLERS) {
  return box.spawn(['run', box.write('flow.yaml', { do: entries }), '--json', '--steps', ...flags]);
}

it('keeps what a handler prints out of the result', async () => {
  const { code, json, stderr } = await run(new Sandbox(), [{ step: 'nap', params: { seconds: 0.1 } }]).ended;
  expect([code, json.steps.at(-1).output, stderr]).toEqual([0, 'rested', 'printed\nechoed\n']);
});

it('lets a handler end a process that it has forked', async () => {
  expect((await run(new Sandbox(), [{ step: 'fork_and_end' }]).ended).json.steps.at(-1).output).toBe(-15);
});

it('calls a step again after the child has died, unless the step says not to', async () => {
  const [again, once] = [new Sandbox(), new Sandbox()];
  const die = (box: Sandbox, more = {}) =>
    run(box, [{ step: 'die', params: { folder: box.folder, times: 1 }, ...more }]);
  expect((await die(again).ended).json.status).toBe('completed');
  expect((await die(once, { on_interrupt: 'fail' }).ended).json.error.code).toBe('step_interrupted');
  expect(readFileSync(once.path('calls'), 'utf8')).toBe('die\n');
});

it('gives up a step that keeps killing the child, and fails no other run', async () => {
  const { client } = await spawnServer({ args: HANDLERS });
  await client.flows.commit('calm', { do: [{ step: 'nap', params: { seconds: 1 } }] } as any);
  await client.flows.commit('fatal', {
    do: [{ step: 'die', params: { folder: temporaryFolder(), times: 99 } }],
  } as any);
  const started = [await client.runs.start('calm'), await client.runs.start('fatal')];
  const ended = await Promise.all(started.map(({ id }) => client.runs.get(id, { wait: 50 })));
  expect(ended).toMatchObject([{ status: 'completed' }, { error: { code: 'step_interrupted' } }]);
});

it('runs real steps in a flow test', async () => {
  const box = new Sandbox();
  box.write('flow.yaml', { do: [{ step: 'die', params: { folder: box.folder, times: 1 } }], outputs: { a: 'die' } });
  const cases = [
    { real: ['die'], expect: { status: 'failed', error: { code: 'step_interrupted' } } },
    { real: ['die'], expect: { outputs: { a: 'alive' } } },
  ];
  const { code, stdout } = await box.spawn(['test', box.write('t.yaml', { flow: 'flow.yaml', cases }), ...HANDLERS])
    .ended;
  expect([code, stdout]).toEqual([0, expect.stringContaining('2 passed')]);
});

it.each([
  ['import eddyflow\nimport nowhere\n', {}, "bad.py, line 2: ModuleNotFoundError: No module named 'nowhere'"],
  ['def f(): pass\n', {}, 'bad.py has no handler.'],
  ['import os\nos._exit(3)\n', {}, 'ended with the code 3'],
  ['', { EDDY_PYTHON: 'no-such-python' }, 'no-such-python cannot be run'],
])('says why %j cannot be loaded', async (text, env, message) => {
  const box = new Sandbox();
  box.write('bad.py', text);
  const flow = box.write('flow.yaml', { do: [{ step: 'echo' }] });
  const { code, stderr } = await box.spawn(['run', flow, '--handlers', 'bad.py'], env).ended;
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

it('says that the package is missing', async () => {
  const box = new Sandbox();
  execFileSync(process.env.EDDY_PYTHON ?? 'python3', ['-m', 'venv', '--without-pip', box.path('bare')]);
  const flow = box.write('flow.yaml', { do: [{ step: 'echo' }] });
  const { stderr } = await box.spawn(['run', flow, ...HANDLERS], { EDDY_PYTHON: box.path('bare/bin/python') }).ended;
  expect(stderr).toContain('does not have the package eddyflow');
});

describe('the agent example', () => {
  const chat = (input: string, ...args: string[]) =>
    execFileSync(process.execPath, [join(ROOT, 'examples/agent/chat.mjs'), ...args], { input, encoding: 'utf8' });

  it('streams its turns, calls the tool in Python, and mails only if allowed', () => {
    expect(chat('y\n')).toMatch(
      /both shops.\nNow .*\n.*\nAllow mail .*\n.* was 105, and the deviation 81.1. Finance has it.\n.*completed/,
    );
    expect(chat('n\n')).toContain('I have mailed nobody.');
  });

  it('halts at its cap', () => {
    expect(chat('', '8')).toMatch(/their spread.\nThe run has halted after 9.5 credits/);
  });
});
