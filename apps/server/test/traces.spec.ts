import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { Client, credentials, Metadata } from '@grpc/grpc-js';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import { trace } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { PROTO_FILE } from '../src/package.js';
import { API_KEY, chain, serveHere, spawnServer, until, type Reach, type TestServer } from './support.js';
import { scriptedWorker, workerOf } from './worker-support.js';

jest.setTimeout(60_000);

const [TRACE, CALLER] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];
const headers = { traceparent: `00-${TRACE}-${CALLER}-01` };

const firstEventOf = async (server: Reach, id: string) =>
  (await server.call(`GET /v1/runs/${id}/events`)).json.items[0];

it('joins the caller, the run, a child, a worker and an HTTP call in one trace, across a kill', async () => {
  const requests: { url: string; headers: IncomingHttpHeaders; body: Buffer }[] = [];
  const receiver = createServer((request, response) => {
    void buffer(request).then((body) => {
      requests.push({ url: request.url!, headers: request.headers, body });
      response.end();
    });
  }).unref();
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_BSP_SCHEDULE_DELAY: '10',
    EDDY_HTTP_ALLOW: '127.0.0.1',
  };
  const sent = () => requests.filter(({ url }) => url === '/v1/traces').map(({ body }) => String(body));
  const spans = (): any[] => sent().flatMap((body) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans);

  const first = await spawnServer({ env });
  let given: string | undefined;
  const pack = (params: any, ctx: any) => {
    given = ctx.traceparent;
    if (ctx.attempt === 1) throw new Error(`No box for ${params.card}.`);
    return params;
  };
  const earlier = await workerOf(first, { pack });
  const params = { card: 'the-card-number' };
  const retry = { attempts: 2, delay_seconds: 0 };
  await first.client.flows.commit('shipping', chain({ pack: { handler: 'pack', params, retry } }));
  const order = chain({
    note: { params },
    ask: { type: 'approval', prompt: 'Ship?' },
    ship: { type: 'subflow', flow: 'shipping' },
    tell: { handler: 'http', params: { url: `${url}/shipped` } },
  });
  await first.client.flows.commit('order', order);
  const { id } = (await first.call('POST /v1/flows/order/runs', { headers, body: { labels: params } })).json;
  await until(async () => spans().length === 2 && (await first.client.runs.get(id)).waiting[0]);
  await earlier.stop();
  await first.stop('SIGKILL');

  // Only the stop can send the later spans.
  const second = await spawnServer({ data: first.data, env: { ...env, OTEL_BSP_SCHEDULE_DELAY: '600000' } });
  const later = await workerOf(second, { pack });
  await second.call(`POST /v1/runs/${id}/approvals`, { body: { key: 'ask', decision: 'approved' } });
  expect((await second.call(`GET /v1/runs/${id}?wait=20`)).json.status).toBe('completed');
  expect((await second.call(`POST /v1/runs/${id}/replay`)).status).toBe(200);
  await later.stop();
  expect(await second.stop()).toBe(0);
  receiver.close();

  const all = spans();
  const names = new Map([[CALLER, 'caller'], ...all.map(({ spanId, name }) => [spanId, name] as const)]);
  expect(all.map(({ parentSpanId, name, status }) => [names.get(parentSpanId), name, status.code])).toEqual([
    ['caller', 'start order', 0],
    ['start order', 'step echo', 0],
    ['start order', 'start shipping', 0],
    ['start shipping', 'step pack', 2],
    ['start shipping', 'step pack', 0],
    ['start shipping', 'run shipping', 0],
    ['start order', 'step http', 0],
    ['start order', 'run order', 0],
  ]);
  expect(new Set(all.map(({ traceId }) => traceId))).toEqual(new Set([TRACE]));
  expect(given).toBe(`00-${TRACE}-${all[4].spanId}-01`);
  expect(requests.find(({ url }) => url === '/shipped')!.headers.traceparent).toBe(`00-${TRACE}-${all[6].spanId}-01`);
  expect(Number(all[7].startTimeUnixNano)).toBeLessThan(Number(all[1].endTimeUnixNano));
  expect(sent().join()).not.toMatch(/the-card-number|No box/);
});

describe('a server in this process', () => {
  let server: TestServer;

  beforeAll(async () => {
    const env = { EDDY_GRPC_PORT: '0', OTEL_TRACES_EXPORTER: 'zipkin', EDDY_SECRET_HOOK: 'the secret of the hook' };
    server = await serveHere({ env });
  });

  it('stores and passes on nothing while tracing is off, and counts the steps that wait for a worker', async () => {
    expect(server.log.map(({ msg }) => msg)).toContainEqual(expect.stringContaining('No traces are sent.'));
    const worker = await scriptedWorker(server, { handlers: { slow: {} }, concurrency: 1 });
    await server.client.flows.commit('slow', chain({ a: { handler: 'slow' } }));
    const start = async () => (await server.call('POST /v1/flows/slow/runs', { headers })).json.id;
    const ids = [await start(), await start(), await start()];
    expect(await firstEventOf(server, ids[0])).not.toHaveProperty('traceparent');
    for (const waiting of [2, 1, 0]) {
      const step = await worker.next();
      expect(step).not.toHaveProperty('traceparent');
      await until(async () => (await server.call('GET /metrics')).text.includes(`waiting_for_workers ${waiting}\n`));
      worker.send({ type: 'result', id: step.id });
      await until(() => worker.inbox.some(({ type }) => type === 'ack'));
      worker.inbox.splice(0, Infinity, ...worker.inbox.filter(({ type }) => type !== 'ack'));
    }
  });

  it("takes the caller's span from gRPC, a webhook, an ad hoc run and a retry", async () => {
    const exporter = new InMemorySpanExporter();
    trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
    const flow = chain({ a: {} });
    Object.assign(flow.nodes[0]!, { webhook: { secret: 'HOOK', signature_header: 'x-sig' } });
    await server.client.flows.commit('hooked', flow);

    const rpc = (loadSync(PROTO_FILE)['eddy.v1.Eddy'] as ServiceDefinition).StartRun!;
    const client = new Client(server.server.grpc!, credentials.createInsecure());
    const metadata = Metadata.fromHttp2Headers({ ...headers, authorization: `Bearer ${API_KEY}` });
    await client
      .makeServerStreamRequest(rpc.path, rpc.requestSerialize, rpc.responseDeserialize, { name: 'hooked' }, metadata)
      .toArray()
      .finally(() => client.close());
    const signature = createHmac('sha256', 'the secret of the hook').update('{}').digest('hex');
    await server.call('POST /hooks/default/hooked', { body: '{}', headers: { ...headers, 'x-sig': signature } });
    const source = chain({ no: { type: 'end', fail: 'No.' } });
    const { id } = (await server.call('POST /v1/runs?wait=20', { headers, body: { source } })).json;
    await server.call(`POST /v1/runs/${id}/retry?wait=20`, { headers });
    for (const traceparent of ['nonsense', `00-${'0'.repeat(32)}-${CALLER}-01`, `${headers.traceparent}-more`])
      await server.call('POST /v1/flows/hooked/runs', { headers: { traceparent } });
    // A caller that is not sampled gets no span.
    await server.call('POST /v1/flows/hooked/runs?wait=20', { headers: { traceparent: `00-${TRACE}-${CALLER}-00` } });

    const starts = exporter.getFinishedSpans().filter(({ name }) => name.startsWith('start '));
    expect(starts.map(({ parentSpanContext }) => parentSpanContext?.spanId)).toEqual([
      ...Array(4).fill(CALLER),
      ...Array(3).fill(undefined),
    ]);
    expect(await firstEventOf(server, id)).toHaveProperty('traceparent');
  });
});
