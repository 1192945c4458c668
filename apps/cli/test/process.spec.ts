import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { BUILT_COMMAND, chain, Sandbox } from '../../../test/support/eddy.js';

const HANDLERS = `
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
console.log('loaded');
export default {
  noisy() {
    console.log('logged');
    process.stdout.write(Buffer.from('written'));
    setInterval(() => {}, 1000);
  },
  // Ignores its signal, and ends once a file named "open" exists.
  async gate() {
    appendFileSync('calls', 'x');
    console.error('at the gate');
    while (!existsSync('open')) await sleep(10);
    return 'through';
  },
  async stray({ how }) {
    if (existsSync('open')) return 'through';
    if (how === 'timer') setTimeout(() => { throw new Error('adrift'); });
    else Promise.reject(new Error('adrift'));
    await sleep(60_000);
  },
  stall(_, ctx) {
    ctx.signal.addEventListener('abort', () => { for (;;); });
    console.error('at the gate');
    return sleep(60_000);
  },
};`;

const WITH_HANDLERS = ['--handlers', 'handlers.mjs', '--json'];

let box: Sandbox;
beforeEach(() => {
  box = new Sandbox();
  box.write('handlers.mjs', HANDLERS);
});

function start(handler: string, params = {}) {
  box.write('f.yaml', { ...chain({ id: 'a', handler, params }), outputs: { a: 'a' } });
  return box.spawn(['run', 'f.yaml', '--run-id', 'r', ...WITH_HANDLERS]);
}

async function expectResumable() {
  box.write('open', '');
  const { code, json } = await box.spawn(['resume', 'r', '--steps', ...WITH_HANDLERS]).ended;
  expect([code, json.outputs, json.steps[1].attempts]).toEqual([0, { a: 'through' }, 1]);
}

it('is executable once built', () => {
  expect(execFileSync(BUILT_COMMAND, ['--version'], { encoding: 'utf8' })).toMatch(/^\d+\.\d+\.\d+\n$/);
});

it("keeps handlers' printing out of the document, and exits despite their timers", async () => {
  const { code, json, stderr } = await start('noisy').ended;
  expect([code, json.status, stderr]).toEqual([0, 'completed', 'loaded\nlogged\nwritten']);
});

it('writes a large document whole, and stops quietly when its reader does', async () => {
  const steps = Array.from({ length: 30 }, (_, n) => ({
    id: `s${n}`,
    handler: 'echo',
    params: { v: "{{ 'é' * 100000 }}" },
  }));
  const { json } = await box.spawn(['run', box.write('f.yaml', chain(...steps)), '--run-id', 'r', '--steps', '--json'])
    .ended;
  expect(json.steps.slice(1).map((step: any) => step.output.v.length)).toEqual(Array(30).fill(100_000));

  const { child, ended } = box.spawn(['events', 'r', '--json']);
  child.stdout.once('data', () => child.stdout.destroy());
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});

it.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
] as const)('leaves the run resumable on %s, and says how', async (signal, exit) => {
  const { child, ended, says } = start('gate');
  await says('at the gate');
  child.kill(signal);
  const { code, json, stderr } = await ended;
  expect([code, json.status]).toEqual([exit, 'running']);
  expect(stderr).toContain(`eddy resume r --handlers handlers.mjs --data ${box.data}\n`);
  await expectResumable();
});

it('ends at once on a second Ctrl-C', async () => {
  const { child, ended, says } = start('stall');
  await says('at the gate');
  child.kill('SIGINT');
  await says('Interrupted');
  child.kill('SIGINT');
  expect((await ended).signal).toBe('SIGINT');
});

it.each(['timer', 'promise'])('stops cleanly when a handler lets an error escape by a %s', async (how) => {
  const { code, json, stderr } = await start('stray', { how }).ended;
  expect([code, json.id, json.diagnostics[0].code]).toEqual([2, 'r', 'handler_crashed']);
  expect(json.diagnostics[0].message).toMatch(/adrift \(.*handlers\.mjs:\d+\)$/);
  expect(stderr).toMatch(/^loaded\n.*eddy resume r .*\n$/);
  await expectResumable();
});

it('says so when the handlers never finish loading', async () => {
  box.write('handlers.mjs', 'await new Promise(() => {}); export default {};');
  const { code, json } = await start('echo').ended;
  expect([code, json.diagnostics[0].message]).toEqual([2, expect.stringContaining('nothing can settle')]);
});

describe('a second process on a live run', () => {
  it('follows the first, and calls nothing again', async () => {
    const nodes = [
      { id: 'start', type: 'start' },
      { id: 'each', type: 'foreach', items: [1], collect: 'a' },
      { id: 'a', type: 'step', handler: 'gate' },
    ];
    box.write('f.yaml', {
      nodes,
      edges: ['start -> each', 'each.loop -> a', 'a -> each'],
      outputs: { all: 'each.results' },
    });
    const first = box.spawn(['run', 'f.yaml', '--run-id', 'r', ...WITH_HANDLERS]);
    await first.says('at the gate');
    // The gate opens only once the second has drawn the progress of the first.
    const write = (text: string, done?: () => void) => {
      if (text.includes('each: 0 of 1')) box.write('open', '');
      done?.();
    };
    const follower = await box.eddy(['resume', 'r'], { stderr: { isTTY: true, write } });
    expect([follower.code, follower.stdout]).toEqual([0, expect.stringContaining('all: ["through"]')]);
    expect((await first.ended).json.outputs).toEqual({ all: ['through'] });
    expect(readFileSync(box.path('calls'), 'utf8')).toBe('x');
  });

  it('cancels it', async () => {
    const first = start('gate');
    await first.says('at the gate');
    const cancelled = await box.spawn(['cancel', 'r', '--json']).ended;
    const owner = await first.ended;
    expect([cancelled.code, cancelled.json.status]).toEqual([0, 'cancelled']);
    expect([owner.code, owner.json.status]).toEqual([1, 'cancelled']);
  });
});
