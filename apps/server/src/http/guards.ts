import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyRequest } from 'fastify';
import type { JsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';
import { demand, type Caller } from '../bus/caller.js';
import { Directory } from '../core/directory.js';
import { unknownField } from '../schema/requests.js';
import { namesIn, type Route } from './route.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The route needs no key. */
    open?: boolean;
    /** The route takes any query parameter. */
    anyQuery?: boolean;
    route?: Route;
  }

  interface FastifyRequest {
    /** An open route has no caller. */
    caller: Caller;
  }
}

/** Marks a route that needs no key. */
export function Open({ anyQuery = false } = {}): MethodDecorator {
  return RouteConfig({ open: true, anyQuery });
}

/** Checks the key and its role. Guards run before `BodyPipe`, so the body of a refused call is never held. */
@Injectable()
export class KeyGuard implements CanActivate {
  constructor(private readonly directory: Directory) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const request = context.getArgByIndex<FastifyRequest>(0);
    const { open, route } = request.routeOptions.config;
    if (open) return true;
    request.caller = await this.directory.authenticate(request.headers.authorization);
    if (route) demand(request.caller, route.operation.declaration);
    return true;
  }
}

/** Refuses an unknown, empty or repeated query parameter, since ignoring it would answer another question. */
@Injectable()
export class QueryGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const request = context.getArgByIndex<FastifyRequest>(0);
    const { route, anyQuery } = request.routeOptions.config;
    const fields = route?.fields ?? [];
    for (const [name, value] of Object.entries(request.query as JsonObject)) {
      const field = fields.find((one) => one.name === name);
      if (field?.in === 'query') {
        if (Array.isArray(value) && field.schema.type !== 'array')
          throw Refusal.of('usage', `The query parameter ${name} is given more than once.`);
        if (value === '')
          throw Refusal.of('usage', `The query parameter ${name} is empty. Give a value, or leave it out.`);
      } else if (!anyQuery) {
        if (field?.in === 'body') throw Refusal.of('usage', `${name} belongs in the body, not in the query.`);
        throw unknownField(name, namesIn('query', fields), 'query parameter');
      }
    }
    return true;
  }
}
