import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { Client, credentials, Metadata, status } from '@grpc/grpc-js';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import { service as health } from 'grpc-health-check';
import { OPERATIONS } from '../src/api.js';
import { ROLES } from '../src/bus/caller.js';
import { healthOf } from '../src/grpc/health.js';
import { PROTO_FILE } from '../src/package.js';
import { described } from '../src/schema/wire.js';
import { API_KEY, chain, serveHere, until, type TestServer } from './support.js';

const rpcs = loadSync(PROTO_FILE, { keepCase: true })['eddy.v1.Eddy'] as ServiceDefinition;
const declarations = new Map(OPERATIONS.map(({ name, declaration }) => [name, declaration]));
const ASK = JSON.stringify(chain({ ask: { type: 'approval', prompt: 'Ours?' } }, { outputs: { given: 'inputs' } }));

let server: TestServer;
let client: Client;

function metadataOf(key: string | null) {
  const metadata = new Metadata();
  if (key !== null) metadata.set('authorization', `Bearer ${key}`);
  return metadata;
}

/** A unary call is on the wire a stream of one. */
function open(name: string, request: object, key: string | null = API_KEY) {
  const { path, requestSerialize, responseDeserialize } = rpcs[name]!;
  return client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, request, metadataOf(key));
}
const all = (...call: Parameters<typeof open>): Promise<any[]> => open(...call).toArray();
const call = async (...given: Parameters<typeof open>) => (await all(...given))[0];
const refusal = (...given: Parameters<typeof open>) =>
  all(...given).then(
    () => 'answered',
    ({ code, metadata }) => `${status[code]} ${metadata.get('eddy-code')}`.trim(),
  );
const fieldNames = (name: string) => (rpcs[name]!.requestType.type as any).field.map((field: any) => field.name);

/** A sound request that names the first organisation's things. */
function requestFor(name: string, id: string) {
  const samples: Record<string, unknown> = {
    ...{ name: 'ours', id, run: id, with: id, key: 'ask', node: 'ask', from: 1, decision: 'approved', role: 'read' },
    ...{
      source: ASK,
      source_json: JSON.stringify(chain({})),
      expression: '1',
      event: 'e',
      correlation: 'c',
      handlers_json: '{}',
      older_than_seconds: 1,
      action: 'retry',
      ...(name === 'BackfillFlow' && { from: '2020-01-01', to: '2020-01-02' }),
      value: 'v',
      value_json: '1',
      path: '/inputs',
      field: 'prompt',
    },
  };
  const { required = [] } = described(declarations.get(name)!.request);
  const needed = fieldNames(name).filter((field: string) => required.includes(field.replace(/_json$/, '')));
  const extra = fieldNames(name).includes('all')
    ? { all: true }
    : {
        SearchRun: { node: 'ask' },
        TestField: { node: 'ask', template_json: '"Ours?"' },
        CheckExpression: { run_id: id },
      }[name];
  return { ...Object.fromEntries(needed.map((field: string) => [field, samples[field]])), ...extra };
}

beforeAll(async () => {
  server = await serveHere({ env: { EDDY_MAX_BODY_BYTES: '1000000' } });
  client = new Client(server.server.grpc!, credentials.createInsecure());
  await call('CommitFlow', { name: 'ours', source: ASK });
});
afterAll(() => client.close());

it('reads a big integer as a number, and gives it as text', async () => {
  await server.client.flows.commit('next', chain({}, { outputs: { id: 'inputs.id + 1' } }));
  const run = await call('StartRun', { name: 'next', inputs_json: '{"id": 9007199254740993}', wait: 30 });
  expect(run.outputs_json).toBe('{"id":"9007199254740994"}');
});

it("gives a node's figures and causes of failure", async () => {
  await server.client.flows.commit('counted', { do: [{ id: 'stop', fail: 'No.' }] });
  await call('StartRun', { name: 'counted', id: 'counted', wait: 30 });
  expect((await call('GetStats', { flow: 'counted' })).nodes).toMatchObject([
    { node: 'stop', outcomes_json: '{"failure":1}', causes: [{ message: 'No.', latest: [{ run_id: 'counted' }] }] },
  ]);
});

it('gives a binary value as bytes', async () => {
  const file = { base64: 'AP+A', content_type: 'image/png' };
  await server.client.flows.commit('keeps', chain({}));
  const { id } = await server.client.runs.start('keeps', { inputs: { file } });
  expect(await call('DownloadValue', { id, path: '/inputs/file' })).toEqual({
    data: Buffer.from([0, 255, 128]),
    content_type: 'image/png',
    filename: 'file.png',
  });
  expect(await refusal('DownloadValue', { id, path: '/inputs/other' })).toBe('NOT_FOUND unknown_value');
});

it('starts, follows and approves a run, which REST sees the same', async () => {
  const start = { name: 'ours', inputs_json: '{"id": 9007199254740993, "__proto__": 1}', idempotency_key: 'a' };
  const { id, waiting } = await call('StartRun', start);
  expect([waiting, (await call('StartRun', start)).id]).toEqual([[{ key: 'ask', node: 'ask', prompt: 'Ours?' }], id]);
  const following = all('FollowRun', { id, after: 1 });
  await call('AnswerApproval', { id, key: 'ask', decision: 'approved' });
  const feed = await following;
  const { end } = feed.at(-1);
  expect(end.outputs_json).toBe('{"given":{"id":"9007199254740993","__proto__":1}}');
  const { items } = await server.client.runs.events(id, { after: 1 });
  expect(feed.flatMap(({ event }) => (event ? [JSON.parse(event.json)] : []))).toEqual(items);
  expect((await call('ListSteps', { id })).items).toMatchObject([
    { key: 'start' },
    { key: 'ask', outcome: 'approved' },
  ]);
  expect(await call('ExportFlow', { name: 'ours' })).toEqual({ text: ASK });
});

it('answers a sound request to every rpc without a fault', async () => {
  const key = (await server.client.organisations.create('sound')).key;
  for (const name of Object.keys(rpcs).filter((one) => one !== 'FollowRun')) {
    await call('CommitFlow', { name: 'ours', source: ASK }, key);
    await call('RestoreFlow', { name: 'ours' }, key);
    const { id } = await call('StartRun', { name: 'ours' }, key);
    expect([name, await refusal(name, requestFor(name, id), key)]).toEqual([
      name,
      expect.not.stringMatching(/INTERNAL/),
    ]);
  }
});

it.each([
  ['StartRun', {}, 'INVALID_ARGUMENT usage'],
  ['StartRun', { name: 'absent' }, 'NOT_FOUND unknown_flow'],
  ['StartRun', { name: 'ours', inputs_json: '{a}' }, 'INVALID_ARGUMENT bad_body'],
  ['StartRun', { name: 'ours', inputs_json: '['.repeat(1e5) + ']'.repeat(1e5) }, 'INVALID_ARGUMENT bad_body'],
  ['StartRun', { name: 'ours', inputs_json: `"${'x'.repeat(1e6)}"` }, 'RESOURCE_EXHAUSTED'],
  ['CommitFlow', { name: 'bad', source: `{${'é'.repeat(50)}: 1}` }, 'INVALID_ARGUMENT invalid_flow'],
  ['CommitFlow', { name: 'ours', source: `${ASK}\n`, if_match: '7' }, 'ABORTED stale_version'],
  ['CreateOrganisation', { name: 'default' }, 'FAILED_PRECONDITION conflict'],
])('refuses %s (%#)', async (name, request, expected) => expect(await refusal(name, request)).toBe(expected));

describe.each(Object.keys(rpcs))('%s gives nothing', (name) => {
  let id: string;
  beforeAll(async () => void ({ id } = await call('StartRun', { name: 'ours', id: 'our-run' })));

  it('without a key, or with too weak a role', async () => {
    const request = requestFor(name, id);
    for (const key of [null, 'wrong']) expect(await refusal(name, request, key)).toBe('UNAUTHENTICATED unauthorised');
    const least = name === 'CheckExpression' ? 'admin' : declarations.get(name)!.role;
    for (const role of ROLES.slice(0, ROLES.indexOf(least))) {
      expect(await refusal(name, request, await server.keyOf(role))).toBe('PERMISSION_DENIED forbidden');
    }
  });

  it("to another organisation's key", async () => {
    const { key } = await server.client.organisations.create(name.toLowerCase());
    await server.client.vars.set('ours', 'our-value');
    await server.client.secrets.set('ours', 'our-secret');
    const { runs, flows, vars, secrets, keys } = server.client;
    const ours = () => Promise.all([runs.get(id), flows.get('ours'), vars.all(), secrets.list(), keys.list()]);
    const before = await ours();
    const request = requestFor(name, name === 'RevokeKey' ? before[4].items[0]!.id : id);
    const reply = await all(name, request, key).catch(({ code }) => code);
    if (typeof reply === 'number') expect([status.NOT_FOUND, status.PERMISSION_DENIED]).toContain(reply);
    else if (name === 'CommitFlow' || name === 'CreateKey') expect(reply[0].name).toBe('ours');
    else expect(JSON.stringify(reply)).not.toMatch(/\bour(s\b|-)|default/i);
    expect(await ours()).toEqual(before);
  });
});

it('holds the feed back for a slow reader, and ends it when the key is revoked', async () => {
  const flow = {
    nodes: [
      { id: 'start', type: 'start' },
      { id: 'f', type: 'foreach', items_expr: 'range(2000) | list' },
      { id: 'w', type: 'step', handler: 'echo', params: { text: '{{ loop.index ~ "x" * 3000 }}' } },
    ],
    edges: ['start -> f', 'f.loop -> w', 'w -> f'],
    max_total_node_executions: 5000,
  };
  await server.client.flows.commit('long', flow);
  const { id, revision } = await call('StartRun', { name: 'long', wait: 50 });
  expect((await all('FollowRun', { id })).length).toBe(revision + 2);

  const reader = await server.client.keys.create('reader', 'read');
  const feed = open('FollowRun', { id }, reader.key);
  await until(() => feed.read());
  // Long enough for a server that buffered to have read the whole run, and then for it to notice the key.
  await new Promise((resolve) => setTimeout(resolve, 1000));
  await server.client.keys.revoke(reader.id);
  await new Promise((resolve) => setTimeout(resolve, 1000));
  await expect(feed.toArray()).rejects.toMatchObject({ code: status.UNAUTHENTICATED });
});

it('describes itself through reflection', async () => {
  const folder = dirname(require.resolve('@grpc/reflection/package.json'));
  const definitions = loadSync(join(folder, 'build/proto/grpc/reflection/v1/reflection.proto'));
  const rpc = (definitions['grpc.reflection.v1.ServerReflection'] as ServiceDefinition).ServerReflectionInfo!;
  const stream = client.makeBidiStreamRequest(rpc.path, rpc.requestSerialize, rpc.responseDeserialize);
  stream.write({ listServices: '*' });
  stream.end({ fileContainingSymbol: 'eddy.v1.Eddy' });
  const [listed, file] = await stream.toArray();
  expect(listed.listServicesResponse.service).toEqual([{ name: 'eddy.v1.Eddy' }, { name: 'grpc.health.v1.Health' }]);
  expect(String(file.fileDescriptorResponse.fileDescriptorProto[0])).toContain('idempotency_key');
});

it('answers health checks without a key, and tells those who watch when it stops', async () => {
  const own = await serveHere();
  const prober = new Client(own.server.grpc!, credentials.createInsecure());
  const ask = (name: string, service: string) => {
    const { path, requestSerialize, responseDeserialize } = health[name]!;
    return prober.makeServerStreamRequest(path, requestSerialize, responseDeserialize, { service });
  };
  for (const service of ['', 'eddy.v1.Eddy'])
    expect(await ask('Check', service).toArray()).toEqual([{ status: 'SERVING' }]);
  await expect(ask('Check', 'other').toArray()).rejects.toMatchObject({ code: status.NOT_FOUND });
  const watch = ask('Watch', '').on('error', () => {});
  expect(await once(watch, 'data')).toEqual([{ status: 'SERVING' }]);
  const closed = own.server.close();
  expect(await once(watch, 'data')).toEqual([{ status: 'NOT_SERVING' }]);
  watch.cancel();
  prober.close();
  await closed;
});

it('is not serving while its store cannot be read', async () => {
  const stop = new AbortController();
  const setStatus = jest.spyOn(
    healthOf(() => Promise.reject(new Error('down')), stop.signal),
    'setStatus',
  );
  await until(() => setStatus.mock.calls.length);
  expect(setStatus).toHaveBeenCalledWith('', 'NOT_SERVING');
  stop.abort();
});

it('can be switched off, and refuses a port that was asked for and is taken', async () => {
  expect((await serveHere({ env: { EDDY_GRPC_PORT: 'off' } })).server.grpc).toBeUndefined();
  const EDDY_GRPC_PORT = server.server.grpc!.split(':')[1];
  await expect(serveHere({ env: { EDDY_GRPC_PORT } })).rejects.toThrow('Set EDDY_GRPC_PORT to another');
  await expect(serveHere({ env: { EDDY_GRPC_PORT: '1x' } })).rejects.toThrow('EDDY_GRPC_PORT must be');
});
