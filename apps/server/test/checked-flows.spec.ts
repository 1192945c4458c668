import Ajv from 'ajv';
import { chain, serveHere, temporaryFolder } from './support.js';

const code = { type: 'string', pattern: '^[a-z]{2}$', enum: ['eu', 'us'] };
const lines = {
  type: 'array',
  items: { type: 'object', properties: { qty: { type: ['integer', 'null'], minimum: 1 } } },
};

it("enforces an input's keywords, and shows them in the flow, in MCP, and in OpenAPI to its own organisation", async () => {
  const eddy = await serveHere();
  const inputs = { code: { ...code, required: true }, lines, share: { type: 'number', exclusiveMinimum: 0 } };
  await eddy.client.flows.commit('my order', chain({}, { inputs }));
  await expect(
    eddy.client.runs.start('my order', { inputs: { code: 'eu', lines: [{ qty: 0 }] } }),
  ).rejects.toMatchObject({
    problem: {
      diagnostics: [{ code: 'invalid_input', message: expect.stringContaining('lines[0].qty must be >= 1') }],
    },
  });

  const shown = { properties: { code, lines }, required: ['code'] };
  expect((await eddy.client.flows.get('my order')).inputs_schema).toMatchObject(shown);
  const body = { jsonrpc: '2.0', id: 1, method: 'tools/list' };
  const listed = await eddy.call('POST /mcp', {
    body,
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
  });
  expect(listed.text).toContain(JSON.stringify(lines));

  const path = '/v1/flows/my%20order/runs';
  const { paths } = (await eddy.call('GET /docs/openapi.json?flows=true')).json;
  const { schema } = paths[path].post.requestBody.content['application/json'];
  const { share, ...others } = schema.properties.inputs.properties;
  expect(share).toEqual({ type: 'number', minimum: 0, exclusiveMinimum: true });
  const fits = new Ajv().compile({ type: 'object', properties: others });
  expect(
    [{ code: 'eu', lines: [{ qty: null }] }, { code: 'uk' }, { lines: [{ qty: 0 }] }].map((one) => fits(one)),
  ).toEqual([true, false, false]);
  expect((await eddy.call('GET /docs/openapi.json')).json.paths[path]).toBeUndefined();
  expect((await eddy.call('GET /docs/openapi.json?flows=true', { key: null })).status).toBe(401);
});

it("keeps starting a stored flow that today's checks would refuse, and refuses it as a new commit", async () => {
  const data = temporaryFolder();
  const run = () => ({ rid: 'r1' });
  const read = { type: 'branch', cases: [{ id: 'never', when: 'false and a.ridd' }] };
  const { edges, ...rest } = chain({ a: { type: 'step', handler: 'reserve' }, read });
  const flow = { ...rest, edges: [...edges, 'read.else -> END'] };
  const first = await serveHere({ flags: { data }, handlers: { reserve: run } });
  await first.client.flows.commit('book', flow);
  await first.server.close();

  const returns = { type: 'object', properties: { rid: {} }, additionalProperties: false };
  const { client } = await serveHere({ flags: { data }, handlers: { reserve: { run, returns } } });
  expect(await client.runs.start('book', {}, { wait: 30 })).toMatchObject({ status: 'completed' });
  expect(await client.flows.commit('book', flow)).toMatchObject({ changed: false });
  await expect(client.flows.commit('book', { ...flow, description: 'New' })).rejects.toMatchObject({
    problem: { diagnostics: [{ severity: 'error', code: 'unknown_field', node: 'read' }] },
  });
});
