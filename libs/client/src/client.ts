import { downloadOf } from './download.js';
import { follow, type LiveOptions } from './live.js';
import { ROUTES, type Operations, type Role } from './operations.js';
import type * as Api from './resources.js';
import { request, type ClientOptions } from './transport.js';

/** `wait` is how many seconds the server may hold the call for the run to end. */
export type WaitOptions = { wait?: number; signal?: AbortSignal };

type Reply<Name extends keyof Operations> = Promise<Operations[Name]['reply']>;

/** The HTTP API of `eddy serve`. A call that is turned down throws an `ApiError`. */
export class EddyClient {
  constructor(private readonly options: ClientOptions) {}

  me(): Reply<'GetIdentity'> {
    return this.#call('GetIdentity', {});
  }

  handlers(): Reply<'ListHandlers'> {
    return this.#call('ListHandlers', {});
  }

  /** Says which flows and unfinished runs the handlers with these declarations would break. */
  checkHandlers(handlers: object, { partial }: { partial?: boolean } = {}): Reply<'CheckHandlers'> {
    return this.#call('CheckHandlers', { handlers, partial });
  }

  /** Lists who changed what, newest first. */
  audit(query: Api.Fields<'ListActions'> = {}): Reply<'ListActions'> {
    return this.#call('ListActions', query);
  }

  readonly flows = {
    list: (query: Api.Fields<'ListFlows'> = {}): Reply<'ListFlows'> => this.#call('ListFlows', query),
    get: (name: string, version?: number): Reply<'GetFlow'> => this.#call('GetFlow', { name, version }),
    /** `base` is the version that was edited, or 0 for a new flow. If someone has committed since, the answer is 412. */
    commit: (name: string, source: string | object, base?: number): Reply<'CommitFlow'> => {
      const condition =
        base === 0 ? { if_none_match: '*' } : { if_match: base === undefined ? undefined : `"${base}"` };
      return this.#call('CommitFlow', { name, source: source as string, ...condition });
    },
    validate: (source: string | object): Reply<'ValidateFlow'> =>
      this.#call('ValidateFlow', { source: source as string }),
    versions: (name: string, query: Api.Fields<'ListVersions', 'name'> = {}): Reply<'ListVersions'> =>
      this.#call('ListVersions', { ...query, name }),
    diff: (name: string, from: number, to: number): Reply<'DiffFlow'> => this.#call('DiffFlow', { name, from, to }),
    export: (name: string, version?: number): Reply<'ExportFlow'> => this.#call('ExportFlow', { name, version }),
    archive: (name: string): Reply<'ArchiveFlow'> => this.#call('ArchiveFlow', { name }),
    restore: (name: string): Reply<'RestoreFlow'> => this.#call('RestoreFlow', { name }),
    backfill: (name: string, body: Api.Fields<'BackfillFlow', 'name'>): Reply<'BackfillFlow'> =>
      this.#call('BackfillFlow', { ...body, name }),
    skips: (name: string, query: Api.Fields<'ListSkips', 'name'> = {}): Reply<'ListSkips'> =>
      this.#call('ListSkips', { ...query, name }),
    scope: (name: string, node: string, version?: number): Reply<'GetScope'> =>
      this.#call('GetScope', { name, node, version }),
    /** Lints an expression, and with `run_id` evaluates it. */
    checkExpression: (body: Api.ExpressionQuery): Reply<'CheckExpression'> => this.#call('CheckExpression', body),
  };

  readonly runs = {
    start: (
      flow: string,
      body: Api.StartRequest = {},
      { wait, signal, idempotencyKey }: WaitOptions & { idempotencyKey?: string } = {},
    ): Reply<'StartRun'> =>
      this.#call('StartRun', { wait, idempotency_key: idempotencyKey, ...body, name: flow }, signal),
    /** Runs a flow or a pipeline without committing it. */
    startAdHoc: (
      source: string | object,
      body: Api.Fields<'StartAdHocRun', 'source' | 'wait' | 'idempotency_key'> = {},
      { wait, signal, idempotencyKey }: WaitOptions & { idempotencyKey?: string } = {},
    ): Reply<'StartAdHocRun'> =>
      this.#call('StartAdHocRun', { wait, idempotency_key: idempotencyKey, ...body, source: source }, signal),
    /** With `at`, gives the run as it was after that many events. */
    get: (id: string, { signal, ...query }: WaitOptions & Api.Fields<'GetRun', 'id'> = {}): Reply<'GetRun'> =>
      this.#call('GetRun', { ...query, id }, signal),
    list: (query: Api.RunQuery = {}): Reply<'ListRuns'> => this.#call('ListRuns', query),
    /** Lists the chain of retries that the run is in, oldest first. */
    retries: (id: string): Reply<'ListRetries'> => this.#call('ListRetries', { id }),
    source: (id: string): Reply<'GetRunSource'> => this.#call('GetRunSource', { id }),
    steps: (id: string, query: Api.Fields<'ListSteps', 'id'> = {}): Reply<'ListSteps'> =>
      this.#call('ListSteps', { ...query, id }),
    step: (id: string, key: string): Reply<'GetStep'> => this.#call('GetStep', { id, key }),
    /** Gives the bytes of a binary value, such as `{ key: 'fetch', path: '/output/body' }`. */
    download: (id: string, place: Api.Fields<'DownloadValue', 'id'>): Reply<'DownloadValue'> =>
      this.#call('DownloadValue', { ...place, id }),
    iterations: (
      id: string,
      key: string,
      query: Api.Fields<'ListIterations', 'id' | 'key'> = {},
    ): Reply<'ListIterations'> => this.#call('ListIterations', { ...query, id, key }),
    events: (id: string, query: Api.Fields<'ListEvents', 'id'> = {}): Reply<'ListEvents'> =>
      this.#call('ListEvents', { ...query, id }),
    /** Without `at`, gives the latest moment. */
    moment: (id: string, at?: number, signal?: AbortSignal): Reply<'GetMoment'> =>
      this.#call('GetMoment', { id, at }, signal),
    search: (id: string, body: Api.Search): Reply<'SearchRun'> => this.#call('SearchRun', { ...body, id }),
    /** Gives the outermost bars, or those that a bar `holds`. */
    timeline: (id: string, query: Api.Fields<'GetTimeline', 'id'> = {}): Reply<'GetTimeline'> =>
      this.#call('GetTimeline', { ...query, id }),
    compare: (id: string, other: string, query: Api.Fields<'CompareRuns', 'id' | 'with'> = {}): Reply<'CompareRuns'> =>
      this.#call('CompareRuns', { ...query, id, with: other }),
    /** Evaluates a text wherever the run evaluated a field. */
    testField: (id: string, body: Api.Fields<'TestField', 'id'>): Reply<'TestField'> =>
      this.#call('TestField', { ...body, id }),
    audit: (id: string, query: Api.Fields<'GetAudit', 'id'> = {}): Reply<'GetAudit'> =>
      this.#call('GetAudit', { ...query, id }),
    live: (id: string, options: LiveOptions = {}): AsyncGenerator<Api.LiveEvent> => follow(this.options, id, options),
    answer: (id: string, body: Api.Answer): Reply<'AnswerApproval'> => this.#call('AnswerApproval', { ...body, id }),
    cancel: (id: string): Reply<'CancelRun'> => this.#call('CancelRun', { id }),
    /** Erases an ended run. `force` is needed if `run.previous` reads it. */
    delete: (id: string, query: Api.Fields<'DeleteRun', 'id'> = {}): Reply<'DeleteRun'> =>
      this.#call('DeleteRun', { ...query, id }),
    prune: (body: Api.Fields<'PruneRuns'>): Reply<'PruneRuns'> => this.#call('PruneRuns', body),
    pause: (id: string): Reply<'PauseRun'> => this.#call('PauseRun', { id }),
    resume: (id: string): Reply<'ResumeRun'> => this.#call('ResumeRun', { id }),
    /** Starts one execution of a paused run. */
    stepOnce: (id: string): Reply<'StepRun'> => this.#call('StepRun', { id }),
    /** Replaces the nodes that the run pauses before. */
    setBreakpoints: (id: string, breakpoints: string[]): Reply<'SetBreakpoints'> =>
      this.#call('SetBreakpoints', { id, breakpoints }),
    retry: (id: string, body: Api.RetryRequest = {}, { wait, signal }: WaitOptions = {}): Reply<'RetryRun'> =>
      this.#call('RetryRun', { wait, ...body, run: id }, signal),
    replay: (id: string, to?: number): Reply<'ReplayRun'> => this.#call('ReplayRun', { id, to }),
  };

  /** Gives each node's counts, durations and causes of failure. */
  stats(query: Api.Fields<'GetStats'> = {}): Reply<'GetStats'> {
    return this.#call('GetStats', query);
  }

  /** Gives the counts of runs over time, the commonest causes of failure, and what is open now. */
  overview(query: Api.Fields<'GetOverview'> = {}): Reply<'GetOverview'> {
    return this.#call('GetOverview', query);
  }

  /** A job retries, cancels or deletes all the runs that pass its filters. */
  readonly jobs = {
    /** Counts the runs that a job would take. */
    preview: (body: Api.Fields<'PreviewJob'>): Reply<'PreviewJob'> => this.#call('PreviewJob', body),
    retry: (body: Api.Fields<'RetryRuns'>): Reply<'RetryRuns'> => this.#call('RetryRuns', body),
    cancel: (body: Api.Fields<'CancelRuns'>): Reply<'CancelRuns'> => this.#call('CancelRuns', body),
    delete: (body: Api.Fields<'DeleteRuns'>): Reply<'DeleteRuns'> => this.#call('DeleteRuns', body),
    list: (query: Api.Fields<'ListJobs'> = {}): Reply<'ListJobs'> => this.#call('ListJobs', query),
    get: (id: string, { signal }: { signal?: AbortSignal } = {}): Reply<'GetJob'> =>
      this.#call('GetJob', { id }, signal),
    passedOver: (id: string, query: Api.Fields<'ListPassedOver', 'id'> = {}): Reply<'ListPassedOver'> =>
      this.#call('ListPassedOver', { ...query, id }),
    stop: (id: string): Reply<'StopJob'> => this.#call('StopJob', { id }),
  };

  /** Lists every approval that waits, oldest first. */
  approvals(query: Api.Fields<'ListApprovals'> = {}): Reply<'ListApprovals'> {
    return this.#call('ListApprovals', query);
  }

  /** Lists the keys of shared limits that are in use, with their queues. */
  limits(query: Api.Fields<'ListLimits'> = {}): Reply<'ListLimits'> {
    return this.#call('ListLimits', query);
  }

  /** Lists the workers, and the steps that wait for them. */
  workers(): Reply<'ListWorkers'> {
    return this.#call('ListWorkers', {});
  }

  /** Lists the flows that have schedules, with their next ticks. */
  schedules(query: Api.Fields<'ListSchedules'> = {}): Reply<'ListSchedules'> {
    return this.#call('ListSchedules', query);
  }

  emit(body: Api.Fields<'EmitEvent'>): Reply<'EmitEvent'> {
    return this.#call('EmitEvent', body);
  }

  /** Says which wait would take such an event now. */
  eventReceiver(query: Api.Fields<'GetEventReceiver'>): Reply<'GetEventReceiver'> {
    return this.#call('GetEventReceiver', query);
  }

  readonly vars = {
    all: (): Reply<'ListVars'> => this.#call('ListVars', {}),
    set: (name: string, value: unknown): Reply<'SetVar'> => this.#call('SetVar', { name, value }),
    delete: (name: string): Reply<'DeleteVar'> => this.#call('DeleteVar', { name }),
  };

  /** A secret's value is never given back. */
  readonly secrets = {
    list: (): Reply<'ListSecrets'> => this.#call('ListSecrets', {}),
    set: (name: string, value: string): Reply<'SetSecret'> => this.#call('SetSecret', { name, value }),
    delete: (name: string): Reply<'DeleteSecret'> => this.#call('DeleteSecret', { name }),
    /** Encrypts every organisation's secrets with the server's new key. */
    changeKey: (): Reply<'ChangeEncryptionKey'> => this.#call('ChangeEncryptionKey', {}),
  };

  readonly keys = {
    list: (): Reply<'ListKeys'> => this.#call('ListKeys', {}),
    /** This is the only time that `key` is shown. */
    create: (name: string, role: Role, { handlers }: { handlers?: string[] } = {}): Reply<'CreateKey'> =>
      this.#call('CreateKey', { name, role, handlers }),
    revoke: (id: string): Reply<'RevokeKey'> => this.#call('RevokeKey', { id }),
  };

  /** All but `own` are for admins of the first organisation. */
  readonly organisations = {
    own: (): Reply<'GetOwnOrganisation'> => this.#call('GetOwnOrganisation', {}),
    list: (): Reply<'ListOrganisations'> => this.#call('ListOrganisations', {}),
    /** The reply's `key` is the new organisation's first admin key. */
    create: (name: string, settings: Api.OrganisationSettings = {}): Reply<'CreateOrganisation'> =>
      this.#call('CreateOrganisation', { ...settings, name }),
    update: (name: string, body: Api.OrganisationSettings): Reply<'UpdateOrganisation'> =>
      this.#call('UpdateOrganisation', { ...body, name }),
  };

  async #call<Name extends keyof Operations>(
    name: Name,
    fields: Operations[Name]['request'],
    signal?: AbortSignal,
  ): Reply<Name> {
    const response = await request(this.options, name, fields, signal);
    if (response.status === 204) return undefined;
    const { gives } = ROUTES[name];
    if (gives === 'download') return downloadOf(response);
    return (await (gives === 'text' ? response.text() : response.json())) as Operations[Name]['reply'];
  }
}

export function createClient(options: ClientOptions): EddyClient {
  return new EddyClient(options);
}
