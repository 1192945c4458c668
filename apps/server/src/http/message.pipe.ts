import type { PipeTransform } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { isJsonObject, type Json, type JsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';
import type { Context, Message } from '../bus/message.js';
import { unknownField } from '../schema/requests.js';
import type { HttpCall } from './body.pipe.js';
import { goneSignalOf, jsonOf, startRequestOf, textOf } from './request.js';
import { namesIn, type Placed, type Route } from './route.js';

/** Gathers an operation's fields from the path, query, headers and body, and makes its command or query. */
export class MessagePipe implements PipeTransform<HttpCall, Message> {
  constructor(private readonly route: Route) {}

  transform({ request, reply }: HttpCall): Message {
    const { operation, fields } = this.route;
    const orText = operation.declaration.http?.orText;
    const body = orText
      ? fieldsOrText(request, orText)
      : fields.some((field) => field.in === 'text')
        ? {}
        : jsonOf(request);
    if (!isJsonObject(body)) throw Refusal.of('bad_body', 'The body must be a JSON object.');
    for (const name in body) {
      const place = fields.find((field) => field.name === name)?.in;
      if (place === 'query') throw Refusal.of('usage', `${name} belongs in the query, not in the body.`);
      if (place !== 'body') throw unknownField(name, namesIn('body', fields));
    }
    const given: Record<string, unknown> = { ...body };
    for (const field of fields) {
      const text = field.in === 'body' ? undefined : find(request, field);
      if (text !== undefined) given[field.name] = typeof text === 'string' ? typed(text, field) : text;
    }
    return new operation(request.caller, given, new HttpContext(request, reply, body));
  }
}

function fieldsOrText(request: FastifyRequest, field: string): JsonObject {
  try {
    const body = jsonOf(request);
    if (isJsonObject(body) && Object.hasOwn(body, field)) return body;
  } catch {
    // The body may be YAML, and whoever reads the text reports its faults by line.
  }
  return { [field]: textOf(request) };
}

function find(request: FastifyRequest, field: Placed): unknown {
  if (field.in === 'text') return textOf(request);
  if (field.in === 'header') return request.headers[field.as.toLowerCase()];
  return ((field.in === 'path' ? request.params : request.query) as JsonObject)[field.name];
}

/** Text that is not of its field's type stays text, for the schema to refuse. */
function typed(text: string, { schema: { type } }: Placed): Json {
  if (type === 'array') return [text];
  if (type === 'boolean') return text === 'true' || (text === 'false' ? false : text);
  return (type === 'integer' || type === 'number') && /^-?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : text;
}

/** Most calls need neither `request` nor `signal`, so each is made when it is read. */
export class HttpContext implements Context {
  readonly #request: FastifyRequest;
  readonly #reply: FastifyReply;
  readonly #body: Json;
  #gone: AbortSignal | undefined;

  constructor(request: FastifyRequest, reply: FastifyReply, body: Json) {
    this.#request = request;
    this.#reply = reply;
    this.#body = body;
  }

  get request(): JsonObject {
    return startRequestOf(this.#request, this.#body);
  }

  get traceparent(): string | undefined {
    return this.#request.headers.traceparent?.toString();
  }

  get signal(): AbortSignal {
    return (this.#gone ??= goneSignalOf(this.#reply));
  }
}
