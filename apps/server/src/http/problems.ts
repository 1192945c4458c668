import type { Socket } from 'node:net';
import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Problem } from '#libs/client';
import { Refusal } from '#libs/runtime';
import { isFault, problem, problemOf } from '../bus/problem.js';
import { Log } from '../core/log.js';
import { Metrics } from '../core/metrics.js';
import { Settings } from '../settings.js';

const TYPE = 'application/problem+json; charset=utf-8';

/** Answers whatever was thrown, by Fastify too, with an RFC 9457 problem. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(
    private readonly settings: Settings,
    private readonly metrics: Metrics,
    private readonly log: Log,
  ) {}

  catch(err: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    const found = this.#ofHttp(err) ?? problemOf(err);
    this.metrics.problems.inc({ status: found.status });
    if (isFault(err, found)) {
      const { method, routeOptions } = reply.request;
      this.log.error({ err, method, route: routeOptions.url }, 'A call failed.');
    }
    sendProblem(reply, found);
  }

  #ofHttp(error: unknown): Problem | undefined {
    const { statusCode, message } = Object(error) as { statusCode?: number; message: string };
    const status = error instanceof HttpException ? error.getStatus() : statusCode;
    if (error instanceof Refusal || status === undefined || status < 400 || status >= 500) return undefined;
    if (status === 413) return problem(413, 'too_large', `A body may be at most ${this.settings.bodyBytesMax} bytes.`);
    return problem(status, status === 404 ? 'not_found' : 'usage', message);
  }
}

export function sendProblem(reply: FastifyReply, found: Problem): void {
  if (found.status === 401) reply.header('www-authenticate', 'Bearer');
  if (found.status === 429 || found.status === 503) reply.header('retry-after', '1');
  void reply.code(found.status).type(TYPE).send(JSON.stringify(found));
}

/** Answers a connection whose bytes never became a request. */
export function refuseConnection({ code }: { code?: string }, socket: Socket): void {
  const found =
    code === 'HPE_HEADER_OVERFLOW'
      ? problem(431, 'too_large', 'The address and headers may be at most 16 KiB.')
      : code === 'ERR_HTTP_REQUEST_TIMEOUT'
        ? problem(408, 'timeout', 'The request took too long to arrive.')
        : problem(400, 'usage', 'The request is not valid HTTP.');
  const body = JSON.stringify(found);
  const head = `HTTP/1.1 ${found.status} ${found.title}\r\nContent-Type: ${TYPE}\r\nContent-Length: ${body.length}`;
  if (socket.writable) socket.write(`${head}\r\nConnection: close\r\n\r\n${body}`);
  socket.destroy();
}
