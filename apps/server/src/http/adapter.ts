import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { problem } from '../bus/problem.js';
import { refuseConnection, sendProblem } from './problems.js';

/** For a request to arrive. It does not bound the answer. */
const REQUEST_TIMEOUT_MS = 120_000;

export function createAdapter(): FastifyAdapter {
  return new FastifyAdapter({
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
}
