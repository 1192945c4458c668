import { chain, serveHere, type TestServer } from './support.js';

let server: TestServer;

beforeAll(async () => {
  const shout = async ({ payload }: any) => {
    await new Promise((resolve) => setTimeout(resolve, 150));
    return { payload: { type: 'text', value: payload.value.toUpperCase() } };
  };
  server = await serveHere({ handlers: { shout } });
});

const PIPELINE = {
  input: { type: 'text', value: 'hi' },
  pipeline: [{ service: 'shout' }],
  options: { max_ms: 20_000 },
};

it('answers a pipeline that is the whole body with its result, and commits nothing', async () => {
  const { status, json } = await server.call('POST /v1/runs', { body: PIPELINE });
  expect(status).toBe(200);
  expect(json).toMatchObject({
    flow: 'adhoc/flow',
    version: null,
    status: 'completed',
    usage: { billed: { shout: 2 } },
  });
  expect(json.outputs.payload).toEqual({ type: 'text', value: 'HI' });
  expect((await server.client.flows.list()).items).toEqual([]);
  expect((await server.call('POST /v1/runs?wait=0', { body: PIPELINE })).status).toBe(202);
});

it('takes YAML, and reports its faults by line', async () => {
  const body = 'nodes:\n  - {id: start, type: start}\noutputs: {n: 7000000000000000123 + 1}';
  expect((await server.call('POST /v1/runs?wait=30', { body })).json.outputs).toEqual({ n: '7000000000000000124' });
  const { json } = await server.call('POST /v1/runs', { body: body.replace('type', 'tipe') });
  expect(json).toMatchObject({ status: 422, code: 'invalid_flow' });
  expect(json.diagnostics[0].line).toBe(2);
  expect((await server.call('POST /v1/runs', { body: { source: 1 } })).status).toBe(400);
  expect((await server.call('POST /v1/runs', { body: {} })).status).toBe(422);
});

it("uses committed subflows, and leaves a committed flow's previous run alone", async () => {
  const { flows, runs } = server.client;
  await flows.commit('sync', chain({}, { outputs: { n: 'inputs.n', before: 'run.previous.n | default(0)' } }));
  await runs.start('sync', { inputs: { n: 1 } }, { wait: 30 });
  const source = chain(
    { sub: { type: 'subflow', flow: 'child', params: { n: '{{ inputs.n }}' } } },
    { name: 'sync', outputs: { n: 'sub.n' } },
  );
  await flows.commit('child', chain({}, { outputs: { n: 'inputs.n * 2' } }));
  const run = await runs.startAdHoc(source, { inputs: { n: 4 } }, { wait: 30 });
  expect(run).toMatchObject({ flow: 'adhoc/sync', outputs: { n: 8 } });
  expect((await runs.start('sync', { inputs: { n: 2 } }, { wait: 30 })).outputs!.before).toBe(1);

  expect((await runs.source(run.id)).plan).toMatchObject({ name: 'adhoc/sync' });
  expect((await server.call(`POST /v1/runs/${run.id}/replay`)).status).toBe(200);
  expect(await runs.retry(run.id, { from: 'sub' }, { wait: 30 })).toMatchObject({ outputs: { n: 8 } });
});

it('gives a repeated key the first run, unless the flow differs', async () => {
  const start = (source: object) => server.client.runs.startAdHoc(source, {}, { idempotencyKey: 'k' });
  const { id } = await start(PIPELINE);
  expect((await start(PIPELINE)).id).toBe(id);
  await expect(start({ ...PIPELINE, input: { type: 'text', value: 'ho' } })).rejects.toMatchObject({ status: 409 });
});
