import type { IterationStatus, IterationView, RunView } from '#libs/engine';
import type { JsonObject } from '#libs/json';
import type { Moment, Page, PageOptions, RunSummary, Skip, StepFilter } from '#libs/history';
import { follow, type LiveOptions } from './live.js';
import type * as Api from './resources.js';
import { path, request, type Call, type ClientOptions } from './transport.js';

/** `wait` is how many seconds the server may hold the call for the run to end. */
export type WaitOptions = { wait?: number; signal?: AbortSignal };

/** The HTTP API of `eddy serve`. A call that is turned down throws an `ApiError`. */
export class EddyClient {
  constructor(private readonly options: ClientOptions) {}

  me(): Promise<Api.Identity> {
    return this.#call('GET', '/v1/me');
  }

  handlers(): Promise<Api.HandlerList> {
    return this.#call('GET', '/v1/handlers');
  }

  readonly flows = {
    list: (query: PageOptions & { archived?: boolean } = {}): Promise<Page<Api.FlowSummary>> =>
      this.#call('GET', '/v1/flows', { query }),
    get: (name: string, version?: number): Promise<Api.Flow> =>
      this.#call('GET', path`/v1/flows/${name}`, { query: { version } }),
    /** With `base`, the version that was edited or 0 for a new flow, someone else's newer commit makes it a 412. */
    commit: (name: string, source: string | object, base?: number): Promise<Api.Commit> => {
      const headers =
        base === 0 ? { 'if-none-match': '*' } : { 'if-match': base === undefined ? undefined : `"${base}"` };
      return this.#call('PUT', path`/v1/flows/${name}`, { body: source, headers });
    },
    validate: (source: string | object): Promise<Api.Validation> =>
      this.#call('POST', '/v1/flows/validate', { body: source }),
    versions: (name: string, query: PageOptions = {}): Promise<Page<Api.FlowVersion>> =>
      this.#call('GET', path`/v1/flows/${name}/versions`, { query }),
    /** A unified diff. */
    diff: (name: string, from: number, to: number): Promise<{ diff: string }> =>
      this.#call('GET', path`/v1/flows/${name}/diff`, { query: { from, to } }),
    export: async (name: string, version?: number): Promise<string> =>
      (await request(this.options, 'GET', path`/v1/flows/${name}/export`, { query: { version } })).text(),
    archive: (name: string): Promise<Api.FlowSummary> => this.#call('POST', path`/v1/flows/${name}/archive`),
    restore: (name: string): Promise<Api.FlowSummary> => this.#call('POST', path`/v1/flows/${name}/restore`),
    skips: (name: string, query: PageOptions = {}): Promise<Page<Skip>> =>
      this.#call('GET', path`/v1/flows/${name}/skips`, { query }),
    scope: (name: string, node: string, version?: number): Promise<{ variables: Api.Variable[] }> =>
      this.#call('GET', path`/v1/flows/${name}/scope`, { query: { node, version } }),
    /** Lints an expression, and with `run_id` evaluates it. */
    checkExpression: (body: Api.ExpressionQuery): Promise<Api.ExpressionVerdict> =>
      this.#call('POST', '/v1/flows/validate-expression', { body }),
  };

  readonly runs = {
    start: (
      flow: string,
      body: Api.StartRequest = {},
      options: WaitOptions & { idempotencyKey?: string } = {},
    ): Promise<RunView> => {
      const { wait, signal, idempotencyKey } = options;
      return this.#call('POST', path`/v1/flows/${flow}/runs`, {
        body,
        query: { wait },
        headers: { 'idempotency-key': idempotencyKey },
        signal,
      });
    },
    /** With `at`, as it was after that many events. */
    get: (id: string, { signal, ...query }: WaitOptions & { at?: number } = {}): Promise<RunView> =>
      this.#call('GET', path`/v1/runs/${id}`, { query, signal }),
    list: (query: Api.RunQuery = {}): Promise<Page<RunSummary>> => this.#call('GET', '/v1/runs', { query }),
    source: (id: string): Promise<Api.RunSource> => this.#call('GET', path`/v1/runs/${id}/source`),
    steps: (id: string, query: StepFilter = {}): Promise<Page<Api.ListedStep>> =>
      this.#call('GET', path`/v1/runs/${id}/steps`, { query }),
    step: (id: string, key: string): Promise<Api.Step> => this.#call('GET', path`/v1/runs/${id}/steps/${key}`),
    iterations: (
      id: string,
      key: string,
      query: PageOptions & { status?: IterationStatus } = {},
    ): Promise<Page<IterationView>> => this.#call('GET', path`/v1/runs/${id}/steps/${key}/iterations`, { query }),
    /** `after` is a revision, in place of a cursor. */
    events: (id: string, query: PageOptions & { after?: number } = {}): Promise<Page<Api.ListedEvent>> =>
      this.#call('GET', path`/v1/runs/${id}/events`, { query }),
    /** Without `at`, the latest. */
    moment: (id: string, at?: number, signal?: AbortSignal): Promise<Moment> =>
      this.#call('GET', path`/v1/runs/${id}/moment`, { query: { at }, signal }),
    search: (id: string, body: Api.Search): Promise<{ revision: number | null }> =>
      this.#call('POST', path`/v1/runs/${id}/search`, { body }),
    audit: (id: string, query: PageOptions = {}): Promise<Api.Audit> =>
      this.#call('GET', path`/v1/runs/${id}/audit`, { query }),
    live: (id: string, options: LiveOptions = {}): AsyncGenerator<Api.LiveEvent> => follow(this.options, id, options),
    answer: (id: string, body: Api.Answer): Promise<RunView> =>
      this.#call('POST', path`/v1/runs/${id}/approvals`, { body }),
    cancel: (id: string): Promise<RunView> => this.#call('POST', path`/v1/runs/${id}/cancel`),
    pause: (id: string): Promise<RunView> => this.#call('POST', path`/v1/runs/${id}/pause`),
    resume: (id: string): Promise<RunView> => this.#call('POST', path`/v1/runs/${id}/resume`),
    /** Starts one execution of a paused run. */
    stepOnce: (id: string): Promise<RunView> => this.#call('POST', path`/v1/runs/${id}/step`),
    retry: (id: string, body: Api.RetryRequest = {}, { wait, signal }: WaitOptions = {}): Promise<RunView> =>
      this.#call('POST', path`/v1/runs/${id}/retry`, { body, query: { wait }, signal }),
    replay: (id: string, to?: number): Promise<RunView> =>
      this.#call('POST', path`/v1/runs/${id}/replay`, { body: { to } }),
  };

  /** Every approval that waits, oldest first. */
  approvals(query: PageOptions = {}): Promise<Page<Api.Approval>> {
    return this.#call('GET', '/v1/approvals', { query });
  }

  emit(body: {
    event: string;
    correlation: string | number;
    data?: unknown;
    id?: string;
  }): Promise<{ id: string; repeated: boolean }> {
    return this.#call('POST', '/v1/events', { body });
  }

  readonly vars = {
    all: (): Promise<JsonObject> => this.#call('GET', '/v1/vars'),
    set: (name: string, value: unknown): Promise<void> =>
      this.#call('PUT', path`/v1/vars/${name}`, { body: { value } }),
    delete: (name: string): Promise<void> => this.#call('DELETE', path`/v1/vars/${name}`),
  };

  /** A secret's value is never given back. */
  readonly secrets = {
    list: (): Promise<{ names: string[] }> => this.#call('GET', '/v1/secrets'),
    set: (name: string, value: string): Promise<void> =>
      this.#call('PUT', path`/v1/secrets/${name}`, { body: { value } }),
    delete: (name: string): Promise<void> => this.#call('DELETE', path`/v1/secrets/${name}`),
  };

  readonly keys = {
    list: (): Promise<{ items: Api.ApiKey[] }> => this.#call('GET', '/v1/keys'),
    /** The only time that `key` is shown. */
    create: (name: string, role: Api.Role): Promise<Api.ApiKey & { key: string }> =>
      this.#call('POST', '/v1/keys', { body: { name, role } }),
    revoke: (id: string): Promise<void> => this.#call('DELETE', path`/v1/keys/${id}`),
  };

  /** All but `own` are for admins of the first organisation. */
  readonly organisations = {
    own: (): Promise<Api.Organisation> => this.#call('GET', '/v1/organisation'),
    list: (): Promise<{ items: Api.Organisation[] }> => this.#call('GET', '/v1/organisations'),
    /** `key` is its first admin key. */
    create: (name: string, settings: Api.OrganisationSettings = {}): Promise<Api.Organisation & { key: string }> =>
      this.#call('POST', '/v1/organisations', { body: { name, ...settings } }),
    update: (name: string, body: Api.OrganisationSettings): Promise<Api.Organisation> =>
      this.#call('PATCH', path`/v1/organisations/${name}`, { body }),
  };

  async #call<Reply>(method: string, route: string, call?: Call): Promise<Reply> {
    const response = await request(this.options, method, route, call);
    return (response.status === 204 ? undefined : await response.json()) as Reply;
  }
}

export function createClient(options: ClientOptions): EddyClient {
  return new EddyClient(options);
}
