import type { Attributes, Span, TracerProvider } from '@opentelemetry/api';
import { statusOf, type RunStarted, type RunState } from '#libs/engine';
import {
  contextOf,
  hostProvider,
  openTelemetry,
  traceparentOf,
  type CancelAttempt,
  type StartAttempt,
} from '#libs/handlers';

const SCOPE = 'eddyflow';

/**
 * Makes the spans of runs and attempts. They hold names, ids and codes, and nothing that a flow has computed.
 *
 * A span is sent only when it ends, and no other process can end it. So what a run stores, and hangs its other spans from,
 * is a span that ends at once. The span for the run's whole length is made by whoever stores the run's end.
 */
export class Tracing {
  constructor(
    /** It is asked each time, since a program may register its provider after it has made an engine. */
    private readonly provider: () => TracerProvider | undefined = hostProvider,
    private readonly attributes: Attributes = {},
  ) {}

  /** Gives the `traceparent` for a new run to store, or nothing if tracing is off. */
  started(start: RunStarted, caller: string | undefined): string | undefined {
    const span = this.#span(`start ${start.flow}`, start, caller);
    span?.end();
    return traceparentOf(span);
  }

  ended(state: RunState): void {
    const { start, begun, over } = state;
    const span = start.traceparent && this.#span(`run ${start.flow}`, start, start.traceparent, {}, new Date(begun.at));
    if (!span) return;
    const { ending, at } = over!;
    span.setAttribute('eddy.status', ending.status === 'refused' ? ending.status : statusOf(state));
    if (ending.status === 'failed' || ending.status === 'refused') markFailed(span, ending.error.code);
    else if (ending.status === 'halted') markFailed(span, ending.reason);
    span.end(new Date(Math.max(at, begun.at)));
  }

  /** Starts an attempt of a traced run, in a span of its own. */
  attempt(
    start: RunStarted,
    handlers: { start: StartAttempt },
    ...[call, done]: Parameters<StartAttempt>
  ): CancelAttempt {
    const about = { 'eddy.handler': call.handler, 'eddy.key': call.key, 'eddy.attempt': call.attempt };
    const span = this.#span(`step ${call.handler}`, start, start.traceparent, about);
    if (!span) return handlers.start(call, done);
    const { context, trace, ROOT_CONTEXT } = openTelemetry();
    const end = (outcome: string, code?: string): void => {
      if (!span.isRecording()) return;
      if (code !== undefined) markFailed(span, code);
      span.setAttribute('eddy.outcome', outcome).end();
    };
    const { onWorker } = call;
    call.traceparent = traceparentOf(span);
    call.onWorker = onWorker && {
      ...onWorker,
      onLost: (alone): void => {
        end('worker_lost', 'worker_lost');
        onWorker.onLost(alone);
      },
      onReturned: (isServed): void => {
        end('not_started');
        onWorker.onReturned(isServed);
      },
    };
    const cancel = context.with(trace.setSpan(ROOT_CONTEXT, span), () =>
      handlers.start(call, (result) => {
        end(result.error ? 'failure' : (result.outcome ?? 'success'), result.error?.code);
        // What the runtime does next is no part of this attempt.
        context.with(ROOT_CONTEXT, () => done(result));
      }),
    );
    return (leave) => {
      end(leave ? 'handed_over' : 'cancelled');
      cancel(leave);
    };
  }

  #span(
    name: string,
    run: RunStarted,
    parent: string | undefined,
    more?: Attributes,
    startTime?: Date,
  ): Span | undefined {
    const tracer = this.provider()?.getTracer(SCOPE);
    if (!tracer) return undefined;
    const about = { 'eddy.run': run.id, 'eddy.flow': run.flow, 'eddy.version': run.version };
    return tracer.startSpan(
      name,
      { attributes: { ...this.attributes, ...about, ...more }, startTime },
      contextOf(parent),
    );
  }
}

/** An error's message may quote the run's data, so only its code is given. */
function markFailed(span: Span, code: string): void {
  span.setAttribute('error.type', code).setStatus({ code: openTelemetry().SpanStatusCode.ERROR });
}
