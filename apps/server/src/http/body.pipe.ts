import { finished, Transform, type Readable } from 'node:stream';
import { createParamDecorator, Injectable, type PipeTransform } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import readBytes from 'raw-body';
import { Quotas } from '../core/quotas.js';
import { Settings } from '../settings.js';

/** Smaller bodies are bounded well enough by the number of calls. */
const SMALL_BODY_BYTES = 64 * 1024;
/** All callers of open routes share one quota. */
const ANYONE = '';

/** A request and its reply. */
export interface HttpCall {
  request: FastifyRequest;
  reply: FastifyReply;
}

/** Gives a controller the `HttpCall`. Write `@Call(BodyPipe)` to have its body read. */
export const Call = createParamDecorator((_: undefined, context): HttpCall => ({
  request: context.getArgByIndex(0),
  reply: context.getArgByIndex(1),
}));

/** Reads the body into `request.body`. It stays bytes whatever type it claims, since a webhook's signature is of those. */
@Injectable()
export class BodyPipe implements PipeTransform<HttpCall> {
  constructor(
    private readonly settings: Settings,
    private readonly quotas: Quotas,
  ) {}

  transform(call: HttpCall): HttpCall | Promise<HttpCall> {
    const { request, reply } = call;
    if (request.method === 'GET') return call;
    const { 'content-length': length, 'transfer-encoding': encoding } = request.headers;
    const body = !encoding && Number(length ?? 0) <= SMALL_BODY_BYTES ? request.raw : this.#counted(call);
    return new Promise((resolve, reject) =>
      readBytes(body, { length, limit: this.settings.bodyBytesMax }, (error, bytes) => {
        request.body = bytes;
        if (!error) return resolve(call);
        // The rest of the body may still be on its way.
        reply.header('connection', 'close');
        reject(error);
      }),
    );
  }

  /** Counts a body against the quota as it arrives, since its length may be unknown or untrue. */
  #counted({ request, reply }: HttpCall): Readable {
    const { bodyBytes } = this.quotas;
    const organisation = request.caller?.organisation ?? ANYONE;
    let held = 0;
    const counter = new Transform({
      transform(chunk: Buffer, _, done) {
        try {
          bodyBytes.take(organisation, chunk.length);
        } catch (error) {
          return done(error as Error);
        }
        held += chunk.length;
        done(null, chunk);
      },
    });
    finished(reply.raw, () => {
      counter.destroy();
      bodyBytes.give(organisation, held);
    });
    return request.raw.pipe(counter);
  }
}
