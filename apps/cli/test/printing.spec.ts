import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { chain, Sandbox } from '../../../test/support/eddy.js';
import { Hints } from '../src/print/hints.js';
import { Outline } from '../src/print/outline.js';
import { printable } from '../src/print/text.js';

const HANDLERS = `export default {
  work: ({ n, bad = [] }) => { if (bad.includes(n)) throw new Error('no ' + n); return n; },
  slow: (_, ctx) => new Promise((resolve) => setTimeout(resolve, 100)),
};`;

function loopOf(count: number, handler: string, bad: number[] = []) {
  return {
    max_total_node_executions: 1_000_000,
    nodes: [
      { id: 'start', type: 'start' },
      { id: 'each', type: 'foreach', items_expr: `range(${count}) | list`, on_item_error: 'collect' },
      { id: 'w', type: 'step', handler, params: { n: '{{ loop.item }}', bad } },
    ],
    edges: ['start -> each', 'each.loop -> w', 'w -> each', 'each.completed_with_errors -> END'],
  };
}

async function run(flow: object, args: string[] = [], io = {}) {
  const box = new Sandbox();
  const handlers = box.write('my handlers.js', HANDLERS);
  const reply = await box.eddy(
    ['run', box.write('f.yaml', flow), '--handlers', handlers, '--run-id', 'r', ...args],
    io,
  );
  return Object.assign(reply, { box, handlers });
}

it('says why a branch went its way, and prints the outputs', async () => {
  const cases = ['false', 'true', 'true'].map((when, index) => ({ id: `c${index}`, when }));
  const { nodes, edges } = chain({ id: 'pick', type: 'branch', cases });
  const { stdout } = await run({ nodes, edges: [...edges, 'pick.else -> END'], outputs: { n: '1', text: "'a\\nb'" } });
  expect(stdout.replace(/\d+\.\d+ s/, 'TIME').split('\n')).toEqual([
    '✓ start',
    '✓ pick  → c1 (c0 is false, c1 is true)',
    '',
    'Run r of f: completed (2 steps, TIME)',
    '',
    'Outputs',
    '  n: 1',
    '  text:',
    '    a',
    '    b',
    '',
  ]);
});

it('folds a long loop to its first, last and failed iterations', async () => {
  const { stdout, box } = await run(loopOf(100, 'work', [50]));
  expect(stdout).toContain(
    [
      '✓ each  → completed_with_errors 100 iterations, 1 failed',
      '  [0] ✓ w  0',
      '  [1] ✓ w#2  1',
      '  … 48 more iterations',
      '  [50] ✗ w#51  step_error: no 50',
      '  … 48 more iterations',
      '  [99] ✓ w#100  99',
    ].join('\n'),
  );
  expect((await box.eddy(['show', 'r', '--steps'])).stdout.match(/\[\d+\]/g)).toHaveLength(100);
});

it('holds few steps of a long run at any time, and still counts every failure', () => {
  const outline = new Outline(false);
  const add = (step: object) => outline.add({ within: null, iteration_path: [], ...step } as any);
  add({ key: 'each', type: 'foreach', status: 'running' });
  const head = outline.root.children!.get(0)!;
  let most = 0;
  for (let index = 0; index < 200_000; index++) {
    add({ key: 'w', within: 'each', iteration_path: [index], status: index % 1000 === 500 ? 'failed' : 'succeeded' });
    most = Math.max(most, head.children!.size);
  }
  outline.fold(true);
  expect(most).toBeLessThan(30_000);
  expect([...head.children!.keys()]).toEqual([0, 1, 500, 1500, 2500, 3500, 4500, 199_999]);
  expect(head.failuresFolded).toBe(195);
});

it('draws a subflow under its node, and compensations last', async () => {
  const box = new Sandbox();
  box.write('child.yaml', chain({ id: 'inner', handler: 'echo' }));
  const flow = chain(
    { id: 'book', handler: 'echo', compensate: { handler: 'echo' } },
    { id: 'sub', type: 'subflow', flow: 'child' },
    { id: 'stop', type: 'end', fail: 'sold out' },
  );
  const { stdout, code } = await box.eddy(['run', box.write('f.yaml', flow), '--run-id', 'r']);
  expect(code).toBe(1);
  expect(stdout).toContain('✓ sub  run r~sub\n  ✓ start\n  ✓ inner  {}\n✗ stop');
  expect(stdout).toContain('compensation\n  ✓ book:undo');
  expect(stdout).toContain(`ended_with_failure at stop: sold out\nRedo what failed: eddy retry r --data ${box.data}\n`);
});

it('gives the command that answers what waits', async () => {
  const asked = await run(chain({ id: 'ask', type: 'approval', prompt: 'Ship it?' }));
  expect(asked.code).toBe(4);
  expect(asked.stdout).toContain(
    `ask asks: Ship it?\n  eddy resume r --approve ask --handlers '${asked.handlers}' --data ${asked.box.data}\n`,
  );
  const awaited = await run(chain({ id: 'pay', type: 'wait_event', event: 'paid', correlation: 'order 7' }));
  expect(awaited.stdout).toContain(`  eddy emit paid --correlation 'order 7' --data ${awaited.box.data}\n`);
});

it('quotes suggested commands so that a shell gives the words back', () => {
  const words = ["it's", '$HOME', '`id`', 'a b', 'ask#2', '~x', '*', '', 'é;|&'];
  const command = new Hints({}, {}).command('resume', 'r', ...words).replace('eddy resume r', "printf '%s\\n'");
  expect(execFileSync('sh', ['-c', command], { encoding: 'utf8' })).toBe(`${words.join('\n')}\n`);
});

it('redraws progress on a terminal and clears it at the end', async () => {
  const { stderr } = await run(loopOf(12, 'slow'), [], { terminal: true });
  expect(stderr).toMatch(/each: \d+ of 12, [\d.]+\/s\r/);
  expect(stderr.endsWith('\r\x1b[K')).toBe(true);
});

it.each([
  [{ terminal: true }, true],
  [{ terminal: true, env: { NO_COLOR: '1' } }, false],
  [{ terminal: false }, false],
])('with %j, colour is %s', async (io, coloured) => {
  expect((await run(chain({ id: 'a', handler: 'echo' }), [], io)).stdout.includes('\x1b[')).toBe(coloured);
});

it("never passes on control characters from users' text", async () => {
  const text = 'a\x1b[2J\x9b\x07\u202eb';
  const flow = { ...chain({ id: 'ask', type: 'approval', prompt: text }), name: text };
  const first = await run(flow);
  const { box } = first;
  const others = [['runs'], ['events', 'r'], ['show', 'r', '--json'], ['show', text], [text]];
  for (const { stdout, stderr } of [first, ...(await Promise.all(others.map((args) => box.eddy(args))))]) {
    expect(stdout + stderr).toContain('a\\u001b[2J');
    expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  }
});

it('escapes JSON without changing its meaning', () => {
  const property = fc.property(fc.string({ unit: 'binary' }), (text) => {
    const value = `${text}\x7f\u2028`;
    expect(JSON.parse(printable(JSON.stringify(value)))).toBe(value);
  });
  fc.assert(property, { seed: 1 });
});
