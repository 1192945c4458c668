import { STATUS_CODES } from 'node:http';
import type { JsonObject } from '#libs/json';
import { connectionFaultOf } from '../connection-errors.js';
import { UnsureError } from '../report.js';
import type { HandlerContext } from '../handler.js';
import type { Secrets } from '../secrets.js';
import { httpDispatcher, type HttpDispatcher } from './http-dispatcher.js';
import { AddressRefused } from './http-guard.js';
import { buildRequest, type HttpRequest, redirect } from './http-request.js';
import { excerptOf, type HttpResponse, readResponse, retryAfterSeconds } from './http-response.js';

const REDIRECTS_MAX = 20;
const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);

/** A gateway gives these when it got no answer itself. */
const UNANSWERED_STATUSES = new Set([502, 504]);

const unguarded = httpDispatcher();

export async function http(
  params: JsonObject,
  ctx: HandlerContext,
  secrets: Secrets,
  dispatcher: HttpDispatcher = unguarded,
): Promise<unknown> {
  const request = await buildRequest(params, ctx, secrets);
  // Paths and queries often hold tokens, so messages name only the origin.
  const subject = `${request.method} ${request.url.origin}`;
  let response: HttpResponse;
  let answered = false;
  try {
    response = await send(request, dispatcher, ctx.signal, secrets, () => (answered = true));
  } catch (cause) {
    if (cause instanceof AddressRefused)
      return ctx.fail(`${subject} was refused: ${cause.message}`, null, { retryable: false, unsure: answered });
    const { code } = cause as NodeJS.ErrnoException;
    const Kind = answered || connectionFaultOf(cause) !== 'unsent' ? UnsureError : Error;
    throw new Kind(`${subject} failed${code === 'ECONNREFUSED' ? ': the connection was refused' : ''}`, { cause });
  }
  const { status } = response;
  if (status < 400) return response;
  const verdict = `${subject} answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
  const excerpt = excerptOf(response, secrets);
  return ctx.fail(excerpt ? `${verdict}: ${excerpt}` : verdict, response, {
    retryable: status === 408 || status === 429 || (status >= 500 && status < 600),
    retryAfterSeconds: retryAfterSeconds(response),
    unsure: UNANSWERED_STATUSES.has(status),
  });
}

async function send(
  request: HttpRequest,
  via: HttpDispatcher,
  signal: AbortSignal,
  secrets: Secrets,
  onAnswer: () => void,
): Promise<HttpResponse> {
  for (let redirects = 0; redirects <= REDIRECTS_MAX; redirects++) {
    const { method, url } = request;
    const [headers, body] = [Object.fromEntries(request.headers), request.body?.bytes];
    const path = url.pathname + url.search;
    // The step's timeout is the only one.
    const options = { origin: url.origin, path, method, headers, body, signal, headersTimeout: 0, bodyTimeout: 0 };
    const response = await via.request(options);
    onAnswer();
    const { location } = response.headers;
    if (!REDIRECT_STATUSES.has(response.statusCode) || typeof location !== 'string') return readResponse(response);
    // A redirect's body is not needed and may never end. Destroying it raises an error, which is ignored.
    response.body.on('error', () => undefined).destroy();
    request = redirect(request, response.statusCode, location, secrets);
  }
  throw new Error(`there were more than ${REDIRECTS_MAX} redirects`);
}
