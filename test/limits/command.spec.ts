import { pipeline, Readable } from 'node:stream';
import { chain, Sandbox } from '../support/eddy.js';
import { aliasBomb, CAPPED, FLOWS, INPUTS, RUNS } from './capped.js';
import { ENDLESS, endlessSite, forever } from './endless.js';

const site = endlessSite();

function run(flow: string | object, input?: string) {
  const box = new Sandbox();
  const file = box.write('flow', typeof flow === 'string' ? flow : JSON.stringify(flow));
  const flags = input === undefined ? [] : ['--input-file', input === '-' ? input : box.write('input', input)];
  return box.spawn(['run', file, '--json', ...flags], CAPPED);
}

async function expectEnd({ ended }: ReturnType<typeof run>, code: number, says: RegExp) {
  const reply = await ended;
  expect([reply.code, reply.stderr.includes('heap')]).toEqual([code, false]);
  const { diagnostics, error } = reply.json;
  expect((diagnostics ?? [error]).map(({ message }: Error) => message).join('\n')).toMatch(says);
}

it.each(FLOWS)('refuses a flow %s', (_, flow, says) => expectEnd(run(flow()), 2, says));

it.each(INPUTS)('refuses an input %s', (_, input, says) => expectEnd(run(chain(), input()), 2, says));

it('refuses an input that is an alias bomb', () => expectEnd(run(chain(), aliasBomb()), 2, /alias/i));

it('refuses an input with no end', () => {
  const started = run(chain(), '-');
  pipeline(Readable.from(forever()), started.child.stdin, () => {});
  return expectEnd(started, 2, /64 MiB/);
});

it.each(RUNS)('fails a run that %s', (_, flow, says) => expectEnd(run(flow()), 1, says));

it.each(ENDLESS)('fails a step whose response has no end: %s', (path, says) =>
  expectEnd(run(site.flowFor(path)), 1, says),
);

it('takes an input of a million records', async () => {
  const records = Array.from({ length: 1e6 }, (_, id) => ({ id, name: `item ${id}` }));
  const flow = { ...chain(), outputs: { last: 'inputs.records[-1].id' } };
  expect((await run(flow, JSON.stringify({ records })).ended).json.outputs).toEqual({ last: 999_999 });
});
