import { Sandbox } from '../../../test/support/eddy.js';
import { API_KEY, serveHere, type TestServer } from '../../server/test/support.js';

const RETURNS = (field: string) =>
  `{type: 'object', properties: {${field}: {type: 'string'}}, additionalProperties: false}`;
const PRESENT = { charge: `{run: () => ({receipt: 'r'}), returns: ${RETURNS('receipt')}}`, refund: '() => 1' };
const FLOW = {
  name: 'pay',
  do: [
    { id: 'ask', approval: 'Go?' },
    { id: 'pay', step: 'charge', params: { cents: 5 }, compensate: { handler: 'refund' } },
    { id: 'note', step: 'echo', params: { text: '{{ pay.receipt }}' } },
  ],
};

let box: Sandbox;
let server: TestServer;
let modules = 0;

function moduleOf(changes: Record<string, string | undefined>) {
  const entries = Object.entries({ ...PRESENT, ...changes }).flatMap(([name, code]) =>
    code ? `${name}: ${code}` : [],
  );
  return box.write(`handlers${modules++}.cjs`, `module.exports = {${entries.join()}};`);
}
const remote = (...args: string[]) =>
  box.eddy([...args, '--server', server.url, '--json'], { env: { EDDY_API_KEY: API_KEY } });

beforeEach(async () => {
  box = new Sandbox();
  box.write('pay.yaml', FLOW);
  if (server) return;
  server = await serveHere({ flags: { handlers: [moduleOf({})] } });
  for (const id of ['a', 'b', 'ended']) await remote('run', box.path('pay.yaml'), '--run-id', id);
  await remote('cancel', 'ended');
});

it.each([
  [{ refund: undefined }, 1, 'no handler "refund"'],
  [{ charge: "{run() {}, required: ['currency']}" }, 1, 'needs the parameter "currency"'],
  [{ charge: "{run() {}, params: {type: 'object', properties: {cents: {type: 'string'}}}}" }, 1, 'params.cents'],
  [{ charge: `{run() {}, returns: ${RETURNS('id')}}` }, 1, 'receipt'],
  [{ charge: "{run() {}, outcomes: ['declined']}" }, 0, 'new outcome "declined"'],
])('finds what %j breaks on a server', async (changes, flows, message) => {
  const { code, stdout } = await remote('check', '--handlers', moduleOf(changes));
  const problems = [{ message: expect.stringContaining(message) }];
  expect([code, JSON.parse(stdout)]).toMatchObject([
    1,
    {
      ok: false,
      flows: Array(flows).fill({ flow: 'pay', version: 1, problems }),
      runs: [{ flow: 'pay', count: 2, ids: ['a', 'b'], problems }],
    },
  ]);
});

it('passes the same handlers, and a part of them with --partial', async () => {
  expect(await remote('check', '--handlers', moduleOf({ more: '() => 1' }))).toMatchObject({ code: 0, stderr: '' });
  expect((await remote('check', '--handlers', moduleOf({ charge: undefined }), '--partial')).code).toBe(0);
  await expect(server.client.checkHandlers({ a: { outcomes: 1 } })).rejects.toMatchObject({ status: 400 });
});

it('checks the unfinished runs of a data folder', async () => {
  await box.eddy(['run', box.path('pay.yaml'), '--run-id', 'local', '--handlers', moduleOf({})]);
  expect((await box.eddy(['check', '--handlers', moduleOf({})])).code).toBe(0);
  const { code, stdout } = await box.eddy(['check', '--handlers', moduleOf({ refund: undefined })]);
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/1 unfinished run of pay: local\n {2}pay: There is no handler/),
  ]);
});
