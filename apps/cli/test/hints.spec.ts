import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { BUILT_COMMAND, chain, Sandbox, type Reply } from '../../../test/support/eddy.js';
import { API_KEY, serveHere, type TestServer } from '../../server/test/support.js';
import { runCli } from '../src/run-cli.js';

// It fails in a run that the test has named, and not in a retry, whose id begins with a digit.
const shaky = (_: unknown, { runId }: { runId: string }) => {
  if (!/^\d/.test(runId)) throw new Error('down');
};
const HANDLERS = `export default { shaky: ${shaky.toString()} };`;
const env = { EDDY_API_KEY: API_KEY };

let box: Sandbox;
let handlers: string;
let server: TestServer;

beforeAll(async () => {
  server = await serveHere({ handlers: { shaky } });
});
beforeEach(() => {
  box = new Sandbox();
  handlers = box.write("it's handlers.js", HANDLERS);
});

const hintsIn = ({ stdout, stderr }: Reply) => `${stdout}\n${stderr}`.match(/(?<=: +|^ +)eddy .*/gm) ?? [];

/** Runs a printed command with the words that a shell makes of it, and nothing else but what a placeholder stands for. */
async function follow(hint: string | undefined, filled: Record<string, string> = {}) {
  const words = execFileSync('bash', ['-c', `eddy() { printf '%s\\0' "$@"; }; ${hint}`], { encoding: 'utf8' });
  const reply = { stdout: '', stderr: '' } as Reply;
  const stream = (name: 'stdout' | 'stderr') => ({
    write: (text: string, done?: () => void) => ((reply[name] += text), done?.()),
  });
  const args = words
    .split('\0')
    .slice(0, -1)
    .map((word) => filled[word] ?? word);
  reply.code = await runCli(args, { env, stdin: '', stdout: stream('stdout'), stderr: stream('stderr') });
  return reply;
}

const rounds = (budget: number) => ({
  max_total_node_executions: budget,
  nodes: [
    { id: 'start', type: 'start' },
    { id: 'each', type: 'foreach', items_expr: 'range(inputs.n | default(40)) | list' },
    { id: 'w', type: 'step', handler: 'echo' },
  ],
  edges: ['start -> each', 'each.loop -> w', 'w -> each'],
});

describe.each(['in a folder', 'on a server'])('%s', (where) => {
  const isLocal = where === 'in a folder';
  const eddy = (...args: string[]) => box.eddy([...(isLocal ? [] : ['--server', server.url]), ...args], { env });
  const run = (file: string, id: string) => eddy('run', file, `--run-id=${id}`, '--handlers', handlers);

  it('redoes a failed run, and then leads to the retry', async () => {
    const failed = await run(box.write('shaky.yaml', chain({ id: 'a', handler: 'shaky' })), '-odd$id');
    const redone = await follow(hintsIn(failed)[0]);
    expect([failed.code, redone.code, redone.stderr]).toEqual([1, 0, '']);
    const [toRetry, ...others] = hintsIn(await eddy('show', '--', '-odd$id'));
    expect([(await follow(toRetry)).stdout, others]).toEqual([expect.stringContaining('a retry of -odd$id'), []]);
    expect((await eddy('runs')).stdout).toMatch(/failed \(step_error\), retried as \S+$/m);
  });

  it('redoes a run that is shown, with the handlers that it was started with', async () => {
    await run(box.write('shaky.yaml', chain({ id: 'a', handler: 'shaky' })), 'shown');
    expect((await follow(hintsIn(await eddy('show', 'shown'))[0])).code).toBe(0);
  });

  it.each(['rounds', 'parent'])('redoes %s with the budget that the user has raised', async (name) => {
    box.write('rounds.yaml', rounds(30));
    box.write('parent.yaml', chain({ id: 'sub', type: 'subflow', flow: 'rounds' }));
    const failed = await run(box.path(`${name}.yaml`), name);
    expect(failed.stdout).toContain('budget_exceeded');
    box.write('rounds.yaml', rounds(300));
    expect(await Promise.all(hintsIn(failed).map(async (hint) => (await follow(hint)).code))).toEqual([0]);
  });

  it('offers the fixed flow after an expression has failed', async () => {
    const flow = (x: string) => box.write('typo.yaml', chain({ id: 'a', handler: 'echo', params: { x } }));
    await run(flow('{{ inputs.no }}'), 'typo');
    const hint = hintsIn(await eddy('show', 'typo')).at(-1);
    const fixed = flow('1');
    // A server does not know the file.
    expect((await follow(hint, isLocal ? {} : { FILE: fixed })).code).toBe(0);
  });

  it.each([0, 1])('answers an approval in a child (hint %d)', async (index) => {
    box.write('asks.yaml', chain({ id: 'ask', type: 'approval', prompt: 'Go?' }));
    const waiting = await run(
      box.write('top.yaml', chain({ id: 'sub', type: 'subflow', flow: 'asks' })),
      `ask${index}`,
    );
    expect((await follow(hintsIn(waiting)[index])).code).toBe(index);
  });

  it.each([
    [{ type: 'object', required: ['eur'] }, true],
    [{ type: ['object', 'null'] }, false],
  ])("asks for a payload if a child's schema %j needs one", async (payload_schema, isNeeded) => {
    box.write('priced.yaml', chain({ id: 'ask', type: 'approval', prompt: 'How much?', payload_schema }));
    const file = box.write('buys.yaml', chain({ id: 'sub', type: 'subflow', flow: 'priced' }));
    const waiting = await run(file, `payload-${isNeeded}`);
    expect(waiting.stdout.includes(JSON.stringify(payload_schema))).toBe(isNeeded);
    expect(hintsIn(waiting).map((hint) => hint.includes('--payload'))).toEqual([isNeeded, false]);
    expect((await follow(hintsIn(waiting)[0], { JSON: '{"eur": 5}' })).code).toBe(0);
  });

  it.each(["-it's 7", 'two\nlines\\\u001b'])('sends the event with the correlation %j', async (correlation) => {
    const file = box.write('paid.yaml', chain({ id: 'e', type: 'wait_event', event: 'paid', correlation }));
    const [emit, resume] = hintsIn(await run(file, `event${correlation.length}`));
    expect((await follow(emit)).code).toBe(0);
    if (!isLocal) await server.client.runs.get(`event${correlation.length}`, { wait: 10 });
    expect((await follow(resume)).code).toBe(0);
  });

  it("asks for an event's data if the flow reads it", async () => {
    const flow = chain({ id: 'e', type: 'wait_event', event: 'priced', correlation: 'c' });
    const waiting = await run(box.write('priced.yaml', { ...flow, outputs: { eur: 'e.data.eur + 1' } }), 'priced');
    expect(waiting.stdout).toContain('The flow reads e.data.eur.');
    const [emit, resume] = hintsIn(waiting);
    await follow(emit, { JSON: '{"eur": 5}' });
    if (!isLocal) await server.client.runs.get('priced', { wait: 10 });
    expect((await follow(resume)).stdout).toContain('eur: 6');
  });

  it('shows the whole of an output that was cut short', async () => {
    const file = box.write('long.yaml', { ...chain({ id: 'a', handler: 'echo' }), outputs: { text: '"x" * 5000' } });
    const { stdout } = await follow(hintsIn(await run(file, 'long'))[0]);
    expect(JSON.parse(stdout).outputs.text).toHaveLength(5000);
  });
});

it('finishes the compensations that a cancel has left, and names a step that was not undone', async () => {
  const file = box.write(
    'undo.yaml',
    chain({ id: 'a', handler: 'echo', compensate: { handler: 'shaky' } }, { id: 'ask', type: 'approval', prompt: '?' }),
  );
  await box.eddy(['run', file, '--run-id', 'r', '--handlers', handlers]);
  const { stdout } = await follow(hintsIn(await box.eddy(['cancel', 'r'])).at(-1));
  expect(stdout).toMatch(/cancelled.*\nNot undone, and may still be in effect: a\n/);
});

it("repeats a run's access and its flow's file, also through a retry, and asks for the files that have gone", async () => {
  const file = box.write('f.yaml', chain({ id: 'a', handler: 'shaky', params: { x: '{{ inputs.no }}' } }));
  const flags = ['--handlers', handlers, '--allow-env', 'REGION'];
  await box.eddy(['run', file, '--run-id', 'r', ...flags]);
  await box.eddy(['retry', 'r', '--run-id', 'again', ...flags]);
  const hint = async () => hintsIn(await box.eddy(['show', 'again'])).at(-1);
  expect(await hint()).toMatch(new RegExp(`--flow ${file} --handlers '.*handlers.js' --allow-env REGION`));
  for (const path of [file, handlers]) rmSync(path);
  expect(await hint()).toContain('--flow FILE --handlers MODULE --allow-env REGION');
});

it('keeps a raised ceiling for the retry', async () => {
  const file = box.write('shaky.yaml', chain({ id: 'a', handler: 'shaky' }));
  const [hint] = hintsIn(
    await box.eddy(['run', file, '--run-id', 'r', '--handlers', handlers, '--max-open-iterations', '900000']),
  );
  expect([hint, (await follow(hint)).code]).toEqual([expect.stringContaining('--max-open-iterations 900000'), 0]);
});

it('rebuilds the folder whose lists are damaged', async () => {
  await box.eddy(['run', box.write('f.yaml', chain({ id: 'a', handler: 'echo' }))]);
  box.write('data/history.db', 'damaged'.repeat(1000));
  await follow(hintsIn(await box.eddy(['runs']))[0]);
  expect((await box.eddy(['runs', '--json'])).json).toHaveLength(1);
});

it('runs and tests what init has written', async () => {
  const hints = hintsIn(await box.eddy(['init', box.path('my project')]));
  expect(hints).toHaveLength(2);
  // The handlers are a module, which only a process of its own can import.
  for (const hint of hints)
    execFileSync('bash', ['-c', `eddy() { "$0" '${BUILT_COMMAND}' "$@"; }; ${hint}`, process.execPath]);
});
