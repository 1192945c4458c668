import { chain, serveHere, type TestServer } from './support.js';

const TOKEN = 'the token of the hook';
let server: TestServer;
let flows = 0;

async function hook(webhook: object, nodes: Record<string, object> = {}, rest: object = {}) {
  const name = `flow${flows++}`;
  const flow = chain(nodes, rest);
  Object.assign(flow.nodes[0]!, { webhook: { sender: 'token', secret: 'HOOK', ...webhook } });
  await server.client.flows.commit(name, flow);
  return (body: unknown, headers = {}) => server.call(`POST /hooks/default/${name}?n=3`, { key: TOKEN, body, headers });
}
const reply = (fields: object) => ({ reply: { timeout_seconds: 30, ...fields } });

beforeAll(async () => {
  server = await serveHere({ env: { EDDY_SECRET_HOOK: TOKEN } });
});

it('fills inputs from the request, and gives a repeat the first answer whatever it holds', async () => {
  const inputs = { id: 'start.body.id', n: 'start.query.n | int', note: 'start.body.note | default(none)' };
  const declared = { id: { type: 'string', required: true }, n: { type: 'integer' }, note: { default: 'none' } };
  const body = { inputs: '{{ inputs }}', sent: '{{ start.body.id }}', twice: '{{ outputs.twice }}' };
  const rest = { inputs: declared, outputs: { twice: 'inputs.n * 2' } };
  const send = await hook({ inputs, ...reply({ status: 201, body }) }, {}, rest);
  const expected = { status: 201, json: { inputs: { id: 'a', n: 3, note: 'none' }, sent: 'a', twice: 6 } };
  for (const id of ['a', 'b']) expect(await send({ id }, { 'idempotency-key': 'k' })).toMatchObject(expected);
  expect((await send({})).json).toMatchObject({ status: 422, detail: expect.stringContaining('input id') });
  expect((await send({ id: 7 })).json).toMatchObject({ status: 422, code: 'invalid_input' });
});

it('answers with the outputs by default, big integers whole', async () => {
  const send = await hook(reply({}), {}, { outputs: { id: 'start.body.id' } });
  expect(await send('{"id": 9007199254740993}')).toMatchObject({ status: 200, text: '{"id":9007199254740993}' });
});

it('answers 202 when the run takes longer', async () => {
  const send = await hook(reply({ timeout_seconds: 0.05 }), { ask: { type: 'approval', prompt: 'Go?' } });
  const { status, json } = await send({});
  expect([status, Object.keys(json)]).toEqual([202, ['id']]);
});

it.each([
  ['<script>alert(1)</script>', 'text/plain; charset=utf-8', null],
  [{ a: '<script>' }, 'application/json; charset=utf-8', null],
  [{ base64: 'PGI+', content_type: 'text/html' }, 'text/html', expect.stringMatching(/^attachment/)],
])('never serves %j as a page', async (value, type, disposition) => {
  const send = await hook(reply({ body: '{{ start.body.value }}' }));
  const { headers } = await send({ value });
  expect([headers.get('content-type'), headers.get('content-disposition')]).toEqual([type, disposition]);
  expect(headers.get('x-content-type-options')).toBe('nosniff');
  expect(headers.get('content-security-policy')).toContain('sandbox');
});

it('answers a failed run as a success only if a template says so', async () => {
  const failing = { a: { handler: 'merge', params: { branches: 1 } } };
  const answer = async (fields: object) => (await hook(reply(fields), failing, { outputs: { x: 'a' } }))({});
  expect(await answer({ status: 200, body: 'Thanks' })).toMatchObject({ status: 500 });
  expect((await answer({ body: '{{ outputs.x }}' })).json).toMatchObject({ status: 500, code: 'no_reply' });
  const status = "{{ 200 if run.status == 'completed' else 422 }}";
  expect(await answer({ status, body: '{{ run.error.code }}' })).toMatchObject({ status: 422, text: 'step_error' });
});

it('answers 500, and logs why, when a template gives no status', async () => {
  const send = await hook(reply({ status: '{{ start.body.status }}' }));
  expect((await send({ status: 99 })).json).toMatchObject({ status: 500, code: 'no_reply' });
  expect(server.log.at(-1).msg).toContain('not 99');
});

it('keeps a secret masked', async () => {
  const nodes = { a: { params: { text: "is {{ secret('HOOK') }}" } } };
  const send = await hook(reply({ body: '{{ outputs.text }}' }), nodes, { outputs: { text: 'a.text' } });
  expect((await send({})).text).toBe('is ***');
});

it("wakes the run that waits for a delivery's event", async () => {
  const paid = { type: 'wait_event', event: 'paid', correlation: '7' };
  await server.client.flows.commit('order', chain({ paid }, { outputs: { paid: 'paid' } }));
  const { id } = await server.client.runs.start('order', {});
  const params = { event: 'paid', correlation: '{{ start.body.order }}', data: '{{ start.body }}' };
  await (
    await hook({}, { tell: { handler: 'emit', params } })
  )({ order: 7 });
  expect(JSON.stringify((await server.client.runs.get(id, { wait: 30 })).outputs)).toContain('{"order":7}');
});
