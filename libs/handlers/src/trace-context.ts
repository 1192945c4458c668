import type * as Api from '@opentelemetry/api';

/** Every copy of OpenTelemetry's API keeps what the host has registered here, so it can be seen without loading one. */
const REGISTERED = Symbol.for('opentelemetry.js.api.1');
/** A later version of the W3C's format may add fields at the end. */
const TRACEPARENT = /^(?!ff|00.{53}-)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/;

let api: typeof Api | undefined;

export function openTelemetry(): typeof Api {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- A process that traces nothing must not load it.
  return (api ??= require('@opentelemetry/api') as typeof Api);
}

/** Gives the tracer provider that the program around Eddy has registered, if any. */
export function hostProvider(): Api.TracerProvider | undefined {
  const registered = (globalThis as { [REGISTERED]?: { trace?: unknown } })[REGISTERED];
  return registered?.trace ? openTelemetry().trace.getTracerProvider() : undefined;
}

export function traceparentOf(span: Api.Span | undefined): string | undefined {
  const context = span?.spanContext();
  if (!context || !openTelemetry().isSpanContextValid(context)) return undefined;
  return `00-${context.traceId}-${context.spanId}-0${context.traceFlags & 1}`;
}

/** Names the span in which the host's code is running. */
export function activeTraceparent(): string | undefined {
  return hostProvider() && traceparentOf(openTelemetry().trace.getActiveSpan());
}

/** A malformed `traceparent` counts as none, as the W3C asks. */
export function contextOf(traceparent: string | undefined): Api.Context {
  const { trace, ROOT_CONTEXT } = openTelemetry();
  const [, traceId, spanId, flags] = TRACEPARENT.exec(traceparent ?? '') ?? [];
  if (!traceId || !spanId) return ROOT_CONTEXT;
  return trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId, traceFlags: parseInt(flags!, 16) & 1, isRemote: true });
}

/** The spans that `work` makes become children of the given one. */
export function underSpan<Result>(traceparent: string, work: () => Result): Result {
  return hostProvider() ? openTelemetry().context.with(contextOf(traceparent), work) : work();
}

/** Keeps the host's instrumentation out of `work`, with the key by which OpenTelemetry's SDK does that for itself. */
export function uninstrumented<Result>(work: () => Result): Result {
  const { context, createContextKey } = openTelemetry();
  const key = createContextKey('OpenTelemetry SDK Context Key SUPPRESS_TRACING');
  return context.with(context.active().setValue(key, true), work);
}
