import { finished, Transform, type Readable } from 'node:stream';
import { Injectable } from '@nestjs/common';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { demand, type Caller } from '../bus/caller.js';
import { Directory } from '../core/directory.js';
import { Quotas } from '../core/quotas.js';
import { DOCS_PATH } from './openapi.js';
import { checkQuery } from './request.js';

/** Smaller bodies are bounded well enough by the number of calls. */
const SMALL_BODY_BYTES = 64 * 1024;
/** Those who call an open route share one quota. */
const ANYONE = '';

/** Checks the key, the role and the query before a body is read, which a Nest guard would be too late for. */
@Injectable()
export class Doorkeeper {
  constructor(
    private readonly directory: Directory,
    private readonly quotas: Quotas,
  ) {}

  guard(fastify: FastifyInstance): void {
    fastify.decorateRequest('caller', null as never);
    fastify.addHook('onRequest', (request, _, done) => {
      const { url, config } = request.routeOptions;
      if (url === undefined || url.startsWith(DOCS_PATH)) return done();
      const admit = (caller?: Caller): void => {
        try {
          if (config.binding) demand(caller!, config.binding.type.permission);
          checkQuery(request);
          request.caller = caller!;
        } catch (error) {
          return done(error as Error);
        }
        done();
      };
      if (config.open) return admit();
      const known = this.directory.recognise(request.headers.authorization);
      if (known) admit(known);
      else this.directory.authenticate(request.headers.authorization).then(admit, done);
    });
    fastify.addHook('preParsing', ({ headers, caller }, reply, payload, done) => {
      const isSmall = !headers['transfer-encoding'] && Number(headers['content-length'] ?? 0) <= SMALL_BODY_BYTES;
      done(null, isSmall ? payload : this.#counted(caller?.organisation ?? ANYONE, payload, reply));
    });
  }

  /** Counts a body against the quota as it arrives, since its length may be unknown or untrue. */
  #counted(organisation: string, payload: Readable, { raw }: FastifyReply): Readable {
    const { bodyBytes } = this.quotas;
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
    finished(raw, () => {
      counter.destroy();
      bodyBytes.give(organisation, held);
    });
    return payload.pipe(counter);
  }
}
