import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { RunStarted, RunView } from '#libs/engine';
import { isJsonObject, sameJson, stringifyJson, type JsonObject } from '#libs/json';
import type { PlanBundle } from '#libs/flow';
import { Refusal, type RetryFlow } from '#libs/runtime';
import { command, Handles, type HttpOptions } from '../bus/operation.js';
import { InvalidFlow } from '../bus/problem.js';
import { Infrastructure } from '../core/infrastructure.js';
import { Tenants } from '../core/tenants.js';
import { Vault } from '../core/vault.js';
import type { Compiled, Entry } from '../flows/catalogue.js';
import * as flowSchemas from '../flows/flows.schemas.js';
import { request, text, texts, value } from '../schema/requests.js';
import * as schemas from './runs.schemas.js';
import { shownWithin } from './waiting.js';

const NEW_RUN_FIELDS = {
  breakpoints: texts('The nodes to pause before.'),
  id: text('Names the new run. If a run has this id already, the call gives that run.').optional(),
  wait: schemas.wait,
};

const LABELS = value("Texts by name, by which lists find the run. They are added to the flow's own labels.").optional();

/** This is the most that a pipeline's `max_ms` allows, and a moment more to store its end. */
const PIPELINE_WAIT_SECONDS = 61;

const NEW_RUN_HTTP: HttpOptions<{ wait?: number }, Pick<RunView, 'id' | 'ended_at'>> = {
  status: 202,
  query: ['wait'],
  head: ({ id, ended_at }, { wait }) =>
    wait && ended_at ? { status: 200 } : { headers: { location: `/v1/runs/${encodeURIComponent(id)}` } },
  otherStatuses: { 200: 'The run ended within `wait`.' },
};

/** What the server asks of every new run, whether it is a start or a retry. */
@Injectable()
class LaunchHandler {
  constructor(
    protected readonly tenants: Tenants,
    private readonly vault: Vault,
    private readonly infrastructure: Infrastructure,
  ) {}

  /** A secret may have been stored through another server just now. */
  protected syncSecrets(): Promise<void> {
    return this.vault.sync();
  }

  /** A repeated call skips this check, and gets its run even if the flow could no longer start one. */
  protected demandStartable(entry: Entry | undefined): void {
    this.infrastructure.demandRoom?.();
    if (entry?.archived) throw Refusal.of('archived', `The flow ${entry.latest.name} is archived. Restore it first.`);
  }
}

export class StartRun extends command({
  summary: 'Start a run',
  role: 'run',
  route: 'POST /v1/flows/:name/runs',
  request: request({
    name: flowSchemas.flowName,
    inputs: value("The run's inputs.").optional(),
    labels: LABELS,
    version: flowSchemas.version,
    ...NEW_RUN_FIELDS,
    idempotency_key: text('Calls to one flow with the same key get the same run.').optional(),
  }),
  reply: schemas.Run,
  http: { ...NEW_RUN_HTTP, anyQuery: true, headers: { idempotency_key: 'Idempotency-Key' } },
}) {}

@Handles(StartRun)
export class StartRunHandler extends LaunchHandler {
  async execute({ caller, input, context }: StartRun): Promise<RunView> {
    const { name, inputs, labels, breakpoints, id, idempotency_key, wait } = input;
    demandOneName(input);
    const { runtime, flows } = this.tenants.of(caller.organisation);
    const { entry, flow } = await flows.find(name, input.version);
    const compiled = flows.compiled(flow);
    if (compiled.readsSecrets) await this.syncSecrets();

    const bundle = (): PlanBundle => {
      this.demandStartable(entry);
      context.onNew?.();
      return bundleOf(compiled);
    };
    const { request, scheduled_at, alwaysQueue } = context;
    // A trigger's repeat is the same delivery or tick, even if the flow has a new version or other inputs by now.
    const anyInputs = context.once !== undefined;
    const options = {
      id,
      inputs,
      labels,
      version: flow.version,
      breakpoints,
      request,
      scheduled_at,
      alwaysQueue,
      anyInputs,
      traceparent: context.traceparent,
    };
    if (caller.keyId !== undefined && !compiled.readsQuery) demandNoFieldIn(request?.query as JsonObject | undefined);
    const keyOfTrigger = (once: string): string => `/${name}/${once}`;
    const repeats = context.repeats?.map(keyOfTrigger);
    const key = context.once ? keyOfTrigger(context.once) : idempotency_key && `${name}/${idempotency_key}`;
    const run = await (key === undefined
      ? runtime.start(bundle, options)
      : runtime.startOnce(key, bundle, { ...options, repeats }));
    if (run.state.start.flow !== name) throw Refusal.of('conflict', `The id ${run.id} belongs to another flow's run.`);
    if (!context.once) demandAsAsked(run.state.start, { version: input.version, breakpoints });
    return shownWithin(runtime, run, wait, context);
  }
}

export class StartAdHocRun extends command({
  summary: 'Run a flow or a pipeline without committing it',
  role: 'admin',
  route: 'POST /v1/runs',
  request: request({
    source: value('The flow, as text or as an object. Over HTTP, it may also be the whole body.').refine(
      (source) => typeof source === 'string' || isJsonObject(source),
      'must be a flow, as text or as an object',
    ),
    inputs: value("The run's inputs.").optional(),
    labels: LABELS,
    ...NEW_RUN_FIELDS,
    idempotency_key: text('Calls with the same key get the same run.').optional(),
  }),
  reply: schemas.Run,
  http: {
    ...NEW_RUN_HTTP,
    head: (run) => NEW_RUN_HTTP.head!(run, { wait: 1 }),
    otherStatuses: { 200: 'The run has ended. A pipeline is waited for unless `wait` is 0.' },
    orText: 'source',
    headers: { idempotency_key: 'Idempotency-Key' },
  },
}) {}

@Handles(StartAdHocRun)
export class StartAdHocRunHandler extends LaunchHandler {
  async execute({ caller, input, context }: StartAdHocRun): Promise<RunView> {
    const { source, inputs, labels, breakpoints, id, idempotency_key: key } = input;
    demandOneName(input);
    const { runtime, flows } = this.tenants.of(caller.organisation);
    await Promise.all([flows.syncWithHandlers(), this.syncSecrets()]);
    const bundle = bundleOf(flows.compile({ source: typeof source === 'string' ? source : stringifyJson(source) }));
    const plan = bundle.plans[bundle.entry]!;
    // No committed flow has a slash in its name, so this run shares no limit or `run.previous` with one.
    plan.name = `adhoc/${plan.name}`;

    const flow = (): PlanBundle => {
      this.demandStartable(undefined);
      return bundle;
    };
    const options = { id, inputs, labels, breakpoints, traceparent: context.traceparent };
    const run = await (key === undefined ? runtime.start(flow, options) : runtime.startOnce(`//${key}`, flow, options));
    if (!sameJson(run.state.plan, plan))
      throw Refusal.of('conflict', `Run ${run.id} is of another flow. Use another id or idempotency key.`);
    demandAsAsked(run.state.start, { breakpoints });
    return shownWithin(runtime, run, input.wait ?? (plan.pipeline && PIPELINE_WAIT_SECONDS), context);
  }
}

export class RetryRun extends command({
  summary: 'Redo an ended run, reusing the steps that succeeded',
  role: 'run',
  route: 'POST /v1/runs/:run/retry',
  audit: { action: 'retry', subject: 'run', result: 'id' },
  request: request({
    run: schemas.runId,
    version: z
      .union([z.int(), z.literal('latest')], 'must be a version or "latest"')
      .describe('The version of the flow, or "latest". Default: that of the newest run in the chain of retries.')
      .optional(),
    from: text('Reuses nothing from this execution on.').optional(),
    keep: texts('The events and approvals to reuse although a step after them was undone.'),
    ...NEW_RUN_FIELDS,
  }),
  reply: schemas.Run,
  http: NEW_RUN_HTTP,
  tool: { name: 'eddy_retry_run', advice: 'It gives the new run. Keep `wait` under a minute.' },
}) {}

@Handles(RetryRun)
export class RetryRunHandler extends LaunchHandler {
  async execute({ caller, input, context }: RetryRun): Promise<RunView> {
    const { run, version, wait, id, from, keep, breakpoints } = input;
    const { runtime, flows } = this.tenants.of(caller.organisation);
    const flowFor = async ({ flow: name }: RunStarted): Promise<RetryFlow | undefined> => {
      await this.syncSecrets();
      // A run that the command or the library started in this folder may be of a flow that the server does not have.
      this.demandStartable((await flows.all()).find(({ latest }) => latest.name === name));
      if (version === undefined) return undefined;
      const { flow } = await flows.find(name, version === 'latest' ? undefined : version);
      return { bundle: bundleOf(flows.compiled(flow)), version: flow.version };
    };
    const { unlessRetried } = context;
    const retry = await runtime.retry(run, {
      id,
      from,
      keep,
      breakpoints,
      unlessRetried,
      flow: flowFor,
      traceparent: context.traceparent,
    });
    demandAsAsked(retry.state.start, { version: version === 'latest' ? undefined : version, from, keep, breakpoints });
    return shownWithin(runtime, retry, wait, context);
  }
}

function demandOneName({ id, idempotency_key }: { id?: string; idempotency_key?: string }): void {
  if (id !== undefined && idempotency_key !== undefined)
    throw Refusal.of('usage', 'Give an id or an idempotency key, not both.');
}

/** A repeated id or key gives the first call's run, which must not pass for a run with other options. */
function demandAsAsked(start: RunStarted, asked: Pick<RunStarted, 'version' | 'from' | 'keep' | 'breakpoints'>): void {
  const textOf = (option: unknown): string => JSON.stringify([...new Set([option ?? []].flat())].sort());
  const shown = (option: unknown): string => JSON.stringify(option).slice(0, 200);
  for (const [name, option] of Object.entries(asked)) {
    const had = start[name as keyof typeof asked];
    if (option === undefined || textOf(option) === textOf(had)) continue;
    const then = had === undefined ? `no ${name}` : `${name} ${shown(had)}`;
    const message = `Run ${start.id} was started with ${then}, and this call asks for ${shown(option)}.`;
    throw Refusal.of('conflict', `${message} Use another id or idempotency key.`);
  }
}

/** The query is data for the flow. If the flow never reads it, `?version=2` can only be a misplaced field. */
function demandNoFieldIn(query: JsonObject = {}): void {
  const { request, http } = StartRun.declaration;
  for (const name in query) {
    if (name === 'name' || name === 'wait' || !Object.hasOwn(request.shape, name)) continue;
    const header = http?.headers?.[name];
    throw Refusal.of('usage', `${name} belongs in the ${header ? `${header} header` : 'body'}, not in the query.`);
  }
}

function bundleOf({ bundle, diagnostics }: Compiled): PlanBundle {
  if (!bundle) throw new InvalidFlow(diagnostics);
  return bundle;
}
