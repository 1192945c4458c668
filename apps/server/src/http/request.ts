import type { FastifyReply, FastifyRequest } from 'fastify';
import { DEPTH_MAX, isContainer, parseJson, setKey, type Json, type JsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';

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
  return jsonIn(textOf(request));
}

export function jsonIn(text: string): Json {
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

/** Aborts when the caller has gone before its answer was sent. */
export function goneSignalOf({ raw }: FastifyReply): AbortSignal {
  const gone = new AbortController();
  if (raw.destroyed) gone.abort();
  raw.on('close', () => raw.writableFinished || gone.abort());
  return gone.signal;
}

function nestsWithin(value: Json, depth: number): boolean {
  if (!isContainer(value)) return true;
  return depth > 0 && Object.values<Json>(value).every((item) => nestsWithin(item, depth - 1));
}
