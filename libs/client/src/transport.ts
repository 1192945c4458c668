import { stringifyJson } from '#libs/json';
import type { Problem } from './resources.js';

export interface ClientOptions {
  /** Such as `http://127.0.0.1:4700`. In a page that the server itself serves, ''. */
  url: string;
  apiKey: string;
}

export interface Call {
  query?: object;
  /** Text is sent as YAML, and anything else as JSON, in which a `bigint` is a number. */
  body?: unknown;
  headers?: Record<string, string | undefined>;
  signal?: AbortSignal;
}

/** The server turned a call down, or could not be reached, in which case `status` is 0. */
export class ApiError extends Error {
  override readonly name = 'ApiError';

  constructor(
    readonly problem: Problem,
    options?: ErrorOptions,
  ) {
    super(problem.detail, options);
  }

  get status(): number {
    return this.problem.status;
  }

  get code(): string {
    return this.problem.code;
  }
}

/** Each value stays one segment of the path, whatever it holds. */
export function path(texts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: texts }, ...values.map(encodeURIComponent));
}

/** @internal */
export async function request(
  { url, apiKey }: ClientOptions,
  method: string,
  route: string,
  call: Call = {},
): Promise<Response> {
  const { query = {}, body, signal } = call;
  const search = new URLSearchParams(defined(query)).toString();
  const type = body === undefined ? undefined : typeof body === 'string' ? 'application/yaml' : 'application/json';
  const headers = defined({ authorization: `Bearer ${apiKey}`, 'content-type': type, ...call.headers });
  const text = typeof body === 'string' ? body : stringifyJson(body);
  const response = await fetch(`${url.replace(/\/$/, '')}${route}${search && `?${search}`}`, {
    method,
    headers,
    body: text,
    signal,
  }).catch((cause: Error) => {
    if (signal?.aborted) throw cause;
    const reason = (cause.cause as Error | undefined)?.message || cause.message;
    throw new ApiError(problemOf(0, 'unreachable', `Cannot reach ${url || 'the server'}: ${reason}.`), { cause });
  });
  if (response.ok) return response;
  if (response.headers.get('content-type')?.includes('problem+json'))
    throw new ApiError((await response.json()) as Problem);
  await response.body?.cancel();
  throw new ApiError(
    problemOf(response.status, 'unexpected_reply', `${method} ${route} was answered with ${response.status}.`),
  );
}

function defined(fields: object): [string, string][] {
  return Object.entries(fields).flatMap(([name, value]): [string, string][] =>
    value === undefined ? [] : [[name, String(value)]],
  );
}

function problemOf(status: number, code: string, detail: string): Problem {
  return { type: 'about:blank', title: code, status, code, detail };
}
