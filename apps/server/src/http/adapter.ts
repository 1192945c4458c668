import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { problem } from '../bus/problem.js';
import { refuseConnection, sendProblem } from './problems.js';

/** How long a request may take to arrive. The answer may take longer. */
const REQUEST_TIMEOUT_MS = 120_000;

export function createAdapter(): FastifyAdapter {
  const adapter = new FastifyAdapter({
    requestTimeout: REQUEST_TIMEOUT_MS,
    // A child run's id grows with its depth, and Node bounds the whole address anyway.
    routerOptions: { maxParamLength: 16 * 1024 },
    exposeHeadRoutes: false,
    return503OnClosing: false,
    skipMiddie: true,
    clientErrorHandler: refuseConnection,
    frameworkErrors: (error: FastifyError, _: FastifyRequest, reply: FastifyReply) =>
      sendProblem(reply, problem(400, 'usage', error.message)),
  });
  const fastify = adapter.getInstance();
  fastify.decorateRequest('caller', null as never);
  // `BodyPipe` reads bodies, after the guards. Fastify's parsers would read them before, and each call to one ties the
  // request to the old heap, which cost a tenth of the time of short runs.
  for (const method of fastify.supportedMethods)
    fastify.addHttpMethod(method, { hasBody: false, overrideExisting: true });
  return adapter;
}
