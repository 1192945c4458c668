import type { FastifyInstance } from 'fastify';
import readBytes from 'raw-body';

/**
 * Keeps every body as its bytes, whatever type it claims, since a signature is of those. Fastify's own parsers are left
 * out: each call to one ties the request to the old heap, which cost a tenth of the time of short runs.
 */
export function readBodies(fastify: FastifyInstance, limit: number): void {
  for (const method of fastify.supportedMethods)
    fastify.addHttpMethod(method, { hasBody: false, overrideExisting: true });

  fastify.addHook('preParsing', (request, reply, payload, done) => {
    if (request.method === 'GET') return done();
    readBytes(payload, { length: request.headers['content-length'], limit }, (error, bytes) => {
      // The rest of the body may still be on its way.
      if (error) reply.header('connection', 'close');
      request.body = bytes;
      done(error);
    });
  });
}
