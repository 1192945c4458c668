import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { createEngine } from '#libs/sdk';
import { chain, ROOT, Sandbox } from '../support/eddy.js';

let box: Sandbox;
beforeEach(() => (box = new Sandbox()));

/** Leaves a run for the next engine, and gives the way to run a program beside it. */
async function leave(flow: any) {
  const engine = createEngine({ data: box.data, handlers: { work: () => new Promise(() => {}) } });
  await engine.start(flow, { runId: 'r' });
  await engine.close();
  return (work: string, rest: string) => {
    const script = `const handlers = { work: ${work} };
      const engine = require(${JSON.stringify(join(ROOT, 'dist/libs/sdk/src/index.js'))}).createEngine({ data: 'data', handlers });
      ${rest}`;
    return spawnSync(process.execPath, ['-e', script], { cwd: box.folder, encoding: 'utf8', timeout: 15_000 });
  };
}

const types = async () =>
  (await box.eddy(['events', 'r', '--json'])).json
    .map(({ type }: { type: string }) => type)
    .filter((type: string) => /claimed|released/.test(type));

it('does not keep a process alive for a recovered run', async () => {
  const run = await leave(chain({ id: 'a', handler: 'work' }, { id: 'nap', type: 'wait', duration: 3600 }));
  const { status, stdout } = run(
    `() => (clearInterval(alive), console.log('called'))`,
    'const alive = setInterval(() => {}, 1e6);',
  );
  expect([status, stdout]).toEqual([0, 'called\n']);
}, 20_000);

it('keeps it alive once the program asks for that run', async () => {
  const run = await leave(chain({ id: 'a', handler: 'work' }, { id: 'nap', type: 'wait', duration: 0.5 }));
  const { stdout } = run(
    '() => globalThis.called()',
    `const alive = setInterval(() => {}, 1e6);
     new Promise((called) => (globalThis.called = called))
       .then(() => new Promise((go) => setTimeout(go, 100)))
       .then(() => (clearInterval(alive), engine.resume('r')))
       .then(({ status }) => console.log(status));`,
  );
  expect(stdout).toBe('completed\n');
}, 20_000);

it.each([
  ['the program exits', 'globalThis.called()', ['run_released', 'run_claimed']],
  ['the step exits', 'setTimeout(() => process.exit(1))', ['run_claimed']],
  ['the step throws outside its call', 'setTimeout(() => { throw new Error() })', ['run_claimed']],
])(
  'counts it as a crash, or not, when %s with a recovered step in flight',
  async (_, action, next) => {
    const run = await leave(chain({ id: 'a', handler: 'work' }));
    const rest =
      'setInterval(() => {}, 1e6); new Promise((called) => (globalThis.called = called)).then(() => process.exit(1));';
    expect(run(`() => new Promise(() => { ${action} })`, rest).status).toBe(1);
    const before = (await types()).length;
    const engine = createEngine({ data: box.data, handlers: { work: () => 1 } });
    expect((await engine.resume('r')).status).toBe('completed');
    await engine.close();
    expect((await types()).slice(before)).toEqual(next);
  },
  20_000,
);
