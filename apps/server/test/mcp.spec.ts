import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { API_KEY, chain, serveHere, type TestServer } from './support.js';

const inputs = { n: { type: 'integer', required: true, description: 'What to double.' } };
const double = chain({}, { description: 'Doubles.', inputs, outputs: { n: 'inputs.n * 2' } });
const ask = chain({ nap: { type: 'wait', duration: 0.3 }, ask: { type: 'approval', prompt: 'Ours?' } });

let server: TestServer;
let client: Client;

async function connect(key: string, url = server.url) {
  const made = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await made.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }));
  return made;
}
async function use(name: string, given: Record<string, unknown> = {}, by = client): Promise<any> {
  const { isError, structuredContent, content } = await by.callTool({ name, arguments: given });
  expect(content).toEqual([{ type: 'text', text: JSON.stringify(structuredContent) }]);
  return { isError, ...(structuredContent as object) };
}

beforeAll(async () => {
  server = await serveHere({ env: { EDDY_MCP_ORIGINS: 'https://App.example/, chrome-extension://abc' } });
  const flows = { double, ask, 'Räume auf': double, eddy_approve: double, gone: double };
  for (const [name, flow] of Object.entries(flows)) await server.client.flows.commit(name, flow);
  await server.client.flows.commit('fails', chain({ stop: { type: 'end', fail: 'No.' } }));
  await server.client.flows.archive('gone');
  client = await connect(API_KEY);
});

it("lists each flow with its inputs' schema, under a name that clients take", async () => {
  const { tools } = await client.listTools();
  expect(tools.find(({ name }) => name === 'double')).toMatchObject({
    description: expect.stringContaining('Doubles.'),
    inputSchema: { properties: { n: { type: 'integer', description: 'What to double.' } }, required: ['n'] },
  });
  const names = tools.map(({ name }) => name);
  expect([...new Set(names)].filter((name) => /^[\w-]{1,64}$/.test(name) && name !== 'gone')).toEqual(names);
  for (const title of ['double', 'Räume auf', 'eddy_approve']) {
    expect(await use(tools.find((tool) => tool.title === title)!.name, { n: 4 })).toMatchObject({ outputs: { n: 8 } });
  }
});

it('gives a run when it waits, and lets any server approve and inspect it', async () => {
  const { id, status, isError } = await use('ask');
  expect([status, isError]).toEqual(['waiting', false]);
  const other = await connect(API_KEY, (await serveHere({ flags: { data: server.data } })).url);
  expect((await use('eddy_list_approvals', {}, other)).items).toMatchObject([{ run_id: id, key: 'ask' }]);
  await use('eddy_approve', { id, key: 'ask', decision: 'approved' }, other);
  expect((await use('eddy_get_run', { id, wait: 30 })).status).toBe('completed');
  expect((await use('eddy_get_step', { id, key: 'ask' })).output.decided_by).toBe('admin');
});

it.each([
  ...['http://localhost:6274', 'https://app.example', 'chrome-extension://abc'].map((origin) => [origin, 200] as const),
  ...['https://other.example', 'http://app.example', 'http://localhost.example', 'null'].map(
    (origin) => [origin, 403] as const,
  ),
])('answers a page of %s with %i', async (origin, status) => {
  const headers = { origin, accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  const body = { jsonrpc: '2.0', id: 1, method: 'ping' };
  expect((await server.call('POST /mcp', { headers, body })).status).toBe(status);
});

it('retries a run', async () => {
  const { id } = await use('fails');
  const retry = await use('eddy_retry_run', { run: id, wait: 30 });
  expect(retry).toMatchObject({ isError: false, status: 'failed', retry_of: id });
  expect((await use('eddy_get_run', { id })).retried_by).toBe(retry.id);
});

it('reports failures and refusals as errors that say why', async () => {
  expect(await use('fails')).toMatchObject({ isError: true, error: { message: 'No.' } });
  expect(await use('double', { n: 'x' })).toMatchObject({ isError: true, code: 'invalid_input' });
  for (const name of ['gone', 'absent'])
    await expect(use(name)).rejects.toMatchObject({
      code: -32602,
      message: `MCP error -32602: There is no tool named ${name}.`,
    });
  expect(await use('eddy_get_run', { idd: 'x' })).toMatchObject({
    isError: true,
    detail: expect.stringContaining('"id"'),
  });
  expect(await use('eddy_validate_flow', { source: 'nodes: []' })).toMatchObject({
    diagnostics: [{ code: 'no_start' }],
  });
  expect((await server.call('POST /mcp', { body: '['.repeat(1e4) })).status).toBe(400);
  expect((await server.call('GET /mcp')).status).toBe(405);
});

it("gives nothing through any tool to no key, a weaker role or another organisation's key", async () => {
  const { id } = await use('ask');
  const samples: Record<string, unknown> = { id, run: id, key: 'ask', name: 'ask', decision: 'approved', n: 1 };
  Object.assign(samples, { source: 'nodes: []', expression: 'ask' });
  const reader = await connect(await server.keyOf('read'));
  const stranger = await connect((await server.client.organisations.create('acme')).key);
  const ours = () => Promise.all([server.client.runs.get(id), server.client.runs.list()]);
  const before = await ours();
  const { tools } = await client.listTools();

  for (const { name, title, inputSchema, annotations } of tools) {
    const given = Object.fromEntries(inputSchema.required!.map((key) => [key, samples[key]]));
    if (name === 'eddy_check_expression') given.run_id = id;
    for (const key of [null, 'wrong']) {
      const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: given } };
      expect((await server.call('POST /mcp', { key, body })).status).toBe(401);
    }
    const mayRead = annotations?.readOnlyHint && !given.run_id;
    expect([name, (await use(name, given, reader)).code]).toEqual([name, mayRead ? undefined : 'forbidden']);
    if (title !== undefined) {
      await expect(use(name, given, stranger)).rejects.toMatchObject({ code: -32602 });
      continue;
    }
    const reply = await use(name, given, stranger);
    if (name !== 'eddy_validate_flow')
      expect([name, reply]).toMatchObject([name, reply.isError ? { status: 404 } : { items: [] }]);
  }
  expect(await ours()).toEqual(before);
  expect((await reader.listTools()).tools).toEqual(tools.filter(({ annotations }) => annotations?.readOnlyHint));
  expect((await stranger.listTools()).tools).toEqual(tools.filter(({ title }) => title === undefined));
});
