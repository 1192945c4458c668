import { stringifyJson } from '#libs/json';
import { ROUTES, type Operations, type Problem } from './operations.js';
import { place } from './route.js';

export interface ClientOptions {
  /** The server's address, such as `http://127.0.0.1:4700`. A page that the server itself serves gives ''. */
  url: string;
  apiKey: string;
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

/** @internal */
export async function request<Name extends keyof Operations>(
  { url, apiKey }: ClientOptions,
  name: Name,
  fields: Operations[Name]['request'],
  signal?: AbortSignal,
): Promise<Response> {
  const { method } = ROUTES[name];
  const { path, query, body, headers: given } = place(ROUTES[name], fields);
  const search = new URLSearchParams(defined(query)).toString();
  const type = body === undefined ? undefined : typeof body === 'string' ? 'application/yaml' : 'application/json';
  const headers = defined({ authorization: `Bearer ${apiKey}`, 'content-type': type, ...given });
  const text = typeof body === 'string' ? body : stringifyJson(body);
  const response = await fetch(`${url.replace(/\/$/, '')}${path}${search && `?${search}`}`, {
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
    problemOf(response.status, 'unexpected_reply', `${method} ${path} was answered with ${response.status}.`),
  );
}

function defined(fields: object): [string, string][] {
  return Object.entries(fields).flatMap(([name, value]): [string, string][] =>
    value === undefined ? [] : [value].flat().map((item) => [name, String(item)]),
  );
}

function problemOf(status: number, code: string, detail: string): Problem {
  return { type: 'about:blank', title: code, status, code, detail };
}
