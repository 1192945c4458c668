import { applyDecorators, createParamDecorator, HttpCode, RequestMapping, RequestMethod } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Caller } from '../bus/caller.js';
import { fieldsOf, type Field } from '../bus/fields.js';
import type { MessageType } from '../bus/message.js';
import { describe } from './openapi.js';
import { messageOf } from './request.js';
import type { Shape } from './shapes.js';

type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

export interface RouteOptions {
  /** Default 200. */
  status?: number;
  reply?: Shape;
  /** Fields that go in the query although the call has a body. */
  query?: string[];
  /** Whether query parameters that are no field are data, and so not refused. */
  anyQuery?: boolean;
  /** Fields that go in a header, with its name. */
  headers?: Record<string, string>;
  /** The field that is the whole body, as text. */
  text?: string;
}

/** Where in a request a field is, and under which name. */
export interface Placed extends Field {
  name: string;
  in: 'path' | 'query' | 'header' | 'body' | 'text';
  as: string;
}

export interface Binding {
  type: MessageType;
  fields: Placed[];
}

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Any route that does not say so needs a key. */
    open?: boolean;
    anyQuery?: boolean;
    binding?: Binding;
  }

  interface FastifyRequest {
    /** Absent on an open route. */
    caller: Caller;
  }
}

/** A route that needs no key. */
export function Open({ anyQuery }: Pick<RouteOptions, 'anyQuery'> = {}): MethodDecorator {
  return RouteConfig({ open: true, anyQuery });
}

/** Binds a route to a command or query, from which come its role, its parameters and its page in the OpenAPI document. */
export function Route(
  route: `${Method} /${string}`,
  type: MessageType,
  summary: string,
  options: RouteOptions = {},
): MethodDecorator {
  const [method, path] = route.split(' ') as [Method, string];
  const fields = [...fieldsOf(type.dto)].map(([name, field]): Placed => {
    const header = options.headers?.[name];
    return { ...field, name, in: header ? 'header' : placeOf(name, method, path, options), as: header ?? name };
  });
  return applyDecorators(
    RequestMapping({ method: RequestMethod[method], path }),
    HttpCode(options.status ?? 200),
    RouteConfig({ binding: { type, fields }, anyQuery: options.anyQuery }),
    ...describe({ type, fields }, summary, options),
  );
}

/** The route's command or query, made from the request. */
export const Sent = createParamDecorator((_, context) =>
  messageOf(context.getArgByIndex<FastifyRequest>(0), context.getArgByIndex<FastifyReply>(1)),
);

function placeOf(name: string, method: Method, path: string, { query, text }: RouteOptions): Placed['in'] {
  if (path.split('/').includes(`:${name}`)) return 'path';
  if (method === 'GET' || query?.includes(name)) return 'query';
  return name === text ? 'text' : 'body';
}
