import { validateHeaderName, validateHeaderValue } from 'node:http';
import { unescape } from 'node:querystring';
import { nearest, toText } from '#libs/expression';
import { isJsonObject, type Json, type JsonObject } from '#libs/json';
import type { HandlerContext } from '../handler.js';
import type { Secrets } from '../secrets.js';
import { encodeBody, type HttpBody, urlEncoded } from './http-body.js';

const PARAMS = ['method', 'url', 'headers', 'query', 'body'];
const CREDENTIAL_HEADER = /auth|cookie|token|secret|password|signature|credential|session|(?<!idempotency-)key$/;

export interface HttpRequest {
  method: string;
  url: URL;
  /** The keys are header names in lower case. */
  headers: Map<string, string>;
  body: HttpBody | undefined;
}

export async function buildRequest(
  params: JsonObject,
  { idempotencyKey, traceparent }: Pick<HandlerContext, 'idempotencyKey' | 'traceparent'>,
  secrets: Secrets,
): Promise<HttpRequest> {
  refuseTypos(params);
  const method = params.method ?? 'GET';
  if (typeof method !== 'string' || !/^[a-z-]+$/i.test(method)) {
    throw new Error(`"method" must be an HTTP method, such as GET or POST, not ${JSON.stringify(method)}.`);
  }
  if (typeof params.url !== 'string') throw new Error('"url" must be text.');
  const url = parseUrl(params.url);
  const query = toQuery(mappingAt(params, 'query'));
  if (query) url.search += url.search ? `&${query}` : query;

  const headers = new Map([
    ['accept', 'application/json, */*;q=0.8'],
    ['accept-encoding', 'gzip, deflate, br'],
    ['user-agent', 'eddy'],
    ['idempotency-key', idempotencyKey.replace(/[^ -~]+/g, encodeURIComponent)],
  ]);
  if (traceparent) headers.set('traceparent', traceparent);
  if (url.username || url.password) headers.set('authorization', basicAuthorization(url, secrets));
  for (const [name, value] of Object.entries(mappingAt(params, 'headers'))) {
    if (value === null) headers.delete(name.toLowerCase());
    else headers.set(name.toLowerCase(), headerValue(name, value));
  }
  // A given length is dropped, so that the header always matches the bytes that are sent.
  headers.delete('content-length');

  const body = await encodeBody(params.body ?? null, headers.get('content-type'));
  if (body?.contentType) headers.set('content-type', headerValue('Content-Type', body.contentType));
  return { method: method.toUpperCase(), url, headers, body };
}

/** Gives the request that a redirect asks for. Nothing secret goes to another origin. */
export function redirect(request: HttpRequest, status: number, location: string, secrets: Secrets): HttpRequest {
  // Headers are read as Latin-1, and servers write a URL in UTF-8.
  const url = parseUrl(Buffer.from(location, 'latin1').toString(), request.url);
  const next = { ...request, url, headers: new Map(request.headers) };
  if (status === 303 ? request.method !== 'HEAD' : status < 303 && request.method === 'POST') {
    next.method = 'GET';
    next.body = undefined;
    for (const name of next.headers.keys()) if (name.startsWith('content-')) next.headers.delete(name);
  }
  if (next.url.origin === request.url.origin) return next;

  for (const [name, value] of next.headers) {
    if (name === 'host' || CREDENTIAL_HEADER.test(name) || secrets.areIn(value)) next.headers.delete(name);
  }
  if (next.body && secrets.areIn([next.body.value, next.body.bytes.toString()])) {
    throw new Error(`the redirect to ${next.url.origin} was not followed, because the body holds a secret`);
  }
  return next;
}

/** Refuses only near misses of known parameters. Others are allowed, since a pipeline adds its payload. */
function refuseTypos(params: JsonObject): void {
  const unused = PARAMS.filter((name) => !(name in params));
  for (const name of Object.keys(params)) {
    const near = !PARAMS.includes(name) && nearest(name, unused);
    if (near) throw new Error(`http has no parameter "${name}". Did you mean "${near}"?`);
  }
}

function parseUrl(text: string, base?: URL): URL {
  if (!URL.canParse(text, base?.href))
    throw new Error(`"${text}" is not a valid URL, such as https://example.com/path.`);
  const url = new URL(text, base);
  if (url.protocol !== 'http:' && url.protocol !== 'https:') {
    throw new Error(`The URL must start with http:// or https://, and "${text}" does not.`);
  }
  return url;
}

function mappingAt(params: JsonObject, key: string): JsonObject {
  const value = params[key] ?? {};
  if (!isJsonObject(value)) throw new Error(`"${key}" must be a mapping of names to values.`);
  return value;
}

function toQuery(mapping: JsonObject): string {
  return urlEncoded(
    Object.entries(mapping).flatMap(([name, value]) => [value].flat().map((item): [string, Json] => [name, item])),
  );
}

function basicAuthorization({ username, password }: URL, secrets: Secrets): string {
  const credentials = `${unescape(username)}:${unescape(password)}`;
  const encoded = Buffer.from(credentials).toString('base64');
  secrets.addDerived(encoded);
  return `Basic ${encoded}`;
}

function headerValue(name: string, value: Json): string {
  // The value is trimmed, since a token read from a file ends in a line break.
  const text = [value].flat().map(toText).join(', ').trim();
  try {
    validateHeaderName(name);
    validateHeaderValue(name, text);
  } catch {
    throw new Error(
      `The header ${JSON.stringify(name)} cannot be sent: its name must be one word, and its value Latin-1 text without line breaks or other control characters.`,
    );
  }
  return text;
}
