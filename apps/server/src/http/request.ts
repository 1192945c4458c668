import type { FastifyReply, FastifyRequest } from 'fastify';
import { DEPTH_MAX, isJsonObject, parseJson, setKey, type Json, type JsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';
import { unknownField } from '../bus/fields.js';
import type { Context, Message } from '../bus/message.js';
import type { Placed } from './route.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });
const CREDENTIALS = /^(proxy-)?authorization$|^cookie$|signature|hmac/;

export function bytesOf(request: FastifyRequest): Buffer {
  return (request.body as Buffer | undefined) ?? Buffer.alloc(0);
}

export function textOf(request: FastifyRequest): string {
  try {
    return utf8.decode(bytesOf(request));
  } catch {
    throw Refusal.of('bad_body', 'The body is not UTF-8 text.');
  }
}

/** An empty body is `{}`. */
export function jsonOf(request: FastifyRequest): Json {
  const text = textOf(request);
  try {
    return text === '' ? {} : parseJson(text);
  } catch (error) {
    throw Refusal.of('bad_body', `The body cannot be read as JSON: ${(error as Error).message}.`);
  }
}

/** A start node's output: the request less its credentials, and less the header named `signature`. */
export function startRequestOf(request: FastifyRequest, body: Json, signature?: string): JsonObject {
  // The output is one level deeper than the body, and the run would fail on it.
  if (!nestsWithin(body, DEPTH_MAX - 1))
    throw Refusal.of('bad_body', `The body that starts a run may be nested at most ${DEPTH_MAX - 1} deep.`);
  const headers: JsonObject = {};
  for (const name in request.headers) {
    if (!CREDENTIALS.test(name) && name !== signature?.toLowerCase()) setKey(headers, name, request.headers[name]!);
  }
  return { body, headers, query: { ...(request.query as JsonObject) }, method: request.method };
}

function nestsWithin(value: Json, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return (
    depth > 0 && (Array.isArray(value) ? value : Object.values(value)).every((item) => nestsWithin(item, depth - 1))
  );
}

/** A parameter that was ignored would give an answer to another question. @throws Refusal `usage` */
export function checkQuery(request: FastifyRequest): void {
  const { binding, anyQuery } = request.routeOptions.config;
  const fields = binding?.fields ?? [];
  for (const [name, value] of Object.entries(request.query as JsonObject)) {
    const field = fields.find((one) => one.name === name);
    if (field?.in === 'query') {
      if (Array.isArray(value)) throw Refusal.of('usage', `The query parameter ${name} is given more than once.`);
      if (value === '')
        throw Refusal.of('usage', `The query parameter ${name} is empty. Give a value, or leave it out.`);
    } else if (!anyQuery) {
      if (field?.in === 'body') throw Refusal.of('usage', `${name} belongs in the body, not in the query.`);
      throw unknownField(name, namesIn('query', fields), 'query parameter');
    }
  }
}

function namesIn(place: Placed['in'], fields: Placed[]): string[] {
  return fields.flatMap((field) => (field.in === place ? [field.name] : []));
}

export function messageOf(request: FastifyRequest, reply: FastifyReply): Message {
  const { type, fields } = request.routeOptions.config.binding!;
  const body = fields.some((field) => field.in === 'text') ? {} : jsonOf(request);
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
  return new type(request.caller, given, new HttpContext(request, reply, body));
}

function find(request: FastifyRequest, field: Placed): unknown {
  if (field.in === 'text') return textOf(request);
  if (field.in === 'header') return request.headers[field.as.toLowerCase()];
  return ((field.in === 'path' ? request.params : request.query) as JsonObject)[field.name];
}

/** Text that is not of its field's type stays text, for the DTO to refuse. */
function typed(text: string, { schema: { type } }: Placed): Json {
  if (type === 'boolean') return text === 'true' || (text === 'false' ? false : text);
  return (type === 'integer' || type === 'number') && /^-?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : text;
}

/** Most calls need neither of these, so they are made when read. */
class HttpContext implements Context {
  readonly #request: FastifyRequest;
  readonly #reply: FastifyReply;
  readonly #body: Json;
  #gone: AbortController | undefined;

  constructor(request: FastifyRequest, reply: FastifyReply, body: Json) {
    this.#request = request;
    this.#reply = reply;
    this.#body = body;
  }

  get request(): JsonObject {
    return startRequestOf(this.#request, this.#body);
  }

  get signal(): AbortSignal {
    if (this.#gone) return this.#gone.signal;
    const gone = (this.#gone = new AbortController());
    const { raw } = this.#reply;
    if (raw.destroyed) gone.abort();
    raw.on('close', () => raw.writableFinished || gone.abort());
    return gone.signal;
  }
}
