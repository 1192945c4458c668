import { Injectable } from '@nestjs/common';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { demand, type Caller } from '../bus/caller.js';
import { Directory } from '../core/directory.js';
import { Quotas } from '../core/quotas.js';
import { Settings } from '../settings.js';
import { DOCS_PATH } from './openapi.js';

/** Smaller bodies are bounded well enough by the number of calls. */
const SMALL_BODY_BYTES = 64 * 1024;
/** Those who call an open route share one quota. */
const ANYONE = '';

/** Checks the key and role before a body is read, which a Nest guard would be too late for. */
@Injectable()
export class Doorkeeper {
  constructor(
    private readonly directory: Directory,
    private readonly quotas: Quotas,
    private readonly settings: Settings,
  ) {}

  guard(fastify: FastifyInstance): void {
    fastify.decorateRequest('caller', null as never);
    fastify.addHook('onRequest', (request, reply, done) => {
      const { url, config } = request.routeOptions;
      const admit = (caller?: Caller): void => {
        try {
          if (config.binding) demand(caller!, config.binding.type.permission);
          request.caller = caller!;
          this.#holdBody(caller?.organisation ?? ANYONE, request, reply);
        } catch (error) {
          return done(error as Error);
        }
        done();
      };
      if (url === undefined || config.open || url.startsWith(DOCS_PATH)) return admit();
      const known = this.directory.recognise(request.headers.authorization);
      if (known) admit(known);
      else this.directory.authenticate(request.headers.authorization).then(admit, done);
    });
  }

  #holdBody(organisation: string, { headers }: FastifyRequest, { raw }: FastifyReply): void {
    const { bodyBytesMax } = this.settings;
    const bytes = Number(headers['content-length'] ?? 0);
    if (bytes <= SMALL_BODY_BYTES || bytes > bodyBytesMax || raw.destroyed) return;
    this.quotas.bodyBytes.take(organisation, bytes);
    raw.once('close', () => this.quotas.bodyBytes.give(organisation, bytes));
  }
}
