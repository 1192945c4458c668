import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { context, ROOT_CONTEXT, SpanStatusCode, trace, type Context, type ContextManager } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { Engine, type HandlerContext } from '../src/index.js';

const exporter = new InMemorySpanExporter();
const storage = new AsyncLocalStorage<Context>();
const tracer = trace.getTracer('host');

const engine = new Engine({
  memory: true,
  flows: { page: { name: 'page', do: [{ step: 'echo' }] } },
  handlers: {
    query: async () => tracer.startSpan('query').end(),
    hang: (_: unknown, { signal }: HandlerContext) => new Promise((end) => signal.addEventListener('abort', end)),
  },
});

// The host sets its SDK up after it has made the engine.
beforeAll(() => {
  const manager: Partial<ContextManager> = {
    active: () => storage.getStore() ?? ROOT_CONTEXT,
    with: (active, work, _, ...args) => storage.run(active, work, ...args),
  };
  context.setGlobalContextManager(manager as ContextManager);
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
});
beforeEach(() => exporter.reset());
afterAll(() => engine.close());

const spanNamed = (name: string) => exporter.getFinishedSpans().find((span) => span.name === name)!;

it("puts a run under the active span, and a handler's spans under its attempt", async () => {
  const flow = { name: 'order', on_failure: 'page', do: [{ step: 'query' }, { fail: 'Out of stock.' }] };
  await tracer.startActiveSpan('request', (span) => engine.run(flow).finally(() => span.end()));
  const spans = exporter.getFinishedSpans();
  const names = new Map(spans.map((span) => [span.spanContext().spanId, span.name]));
  expect(Object.fromEntries(spans.map((span) => [span.name, names.get(span.parentSpanContext?.spanId ?? '')]))).toEqual(
    {
      request: undefined,
      'start order': 'request',
      'step query': 'start order',
      query: 'step query',
      'run order': 'start order',
      'start page': 'start order',
      'step echo': 'start page',
      'run page': 'start page',
    },
  );
  expect(spanNamed('run order').status).toEqual({ code: SpanStatusCode.ERROR });
  expect(spanNamed('run order').attributes).toEqual({
    'eddy.run': expect.any(String),
    'eddy.flow': 'order',
    'eddy.status': 'failed',
    'error.type': 'ended_with_failure',
  });
});

it('ends the span of an attempt that is cancelled', async () => {
  const { id } = await engine.start({ name: 'stuck', do: [{ step: 'hang' }] });
  await engine.cancel(id);
  expect(spanNamed('step hang').attributes['eddy.outcome']).toBe('cancelled');
  expect(spanNamed('run stuck').attributes['eddy.status']).toBe('cancelled');
});

it("keeps the host's instrumentation out of an http step", async () => {
  const server = createServer((_, response) => response.setHeader('connection', 'close').end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const recording: boolean[] = [];
  const instrument = () => void recording.push(tracer.startSpan('GET').isRecording());
  subscribe('undici:request:create', instrument);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const run = await engine.run({ name: 'call', do: [{ step: 'http', params: { url } }] }).finally(() => server.close());
  unsubscribe('undici:request:create', instrument);
  expect([run.status, recording]).toEqual(['completed', [false]]);
});
