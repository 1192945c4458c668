import { createTwoFilesPatch } from 'diff';
import type { Flow, FlowSummary, FlowVersion, HandlerList, Validation, Variable } from '#libs/client';
import { timeOf } from '#libs/engine';
import { variablesInScope, upcomingTicks } from '#libs/flow';
import { cursorOf, PAGE_SIZE, placeOf, type Page, type Skip } from '#libs/history';
import { Refusal } from '#libs/runtime';
import { TenantHandler } from '../bus/handler.js';
import { Handles, query } from '../bus/operation.js';
import { InvalidFlow } from '../bus/problem.js';
import { message, opaque, page, reply, string } from '../schema/replies.js';
import { flag, paging, request, text, whole } from '../schema/requests.js';
import { summaryOf } from './catalogue.js';
import * as schemas from './flows.schemas.js';
import { pageByName } from './page-by-name.js';

const DIFF_MS_MAX = 2000;

export class ListFlows extends query({
  summary: 'List flows by name',
  role: 'read',
  route: 'GET /v1/flows',
  request: request({ ...paging, archived: flag('Lists the archived flows instead.') }),
  reply: page('FlowPage', schemas.FlowSummary),
}) {}

@Handles(ListFlows)
export class ListFlowsHandler extends TenantHandler {
  async execute({ caller, input }: ListFlows): Promise<Page<FlowSummary>> {
    const { archived = false } = input;
    const entries = (await this.tenantOf(caller).flows.all()).filter((entry) => entry.archived === archived);
    const { items, next_cursor } = pageByName(entries, input);
    return { items: items.map((entry) => summaryOf(entry)), next_cursor };
  }
}

export class GetFlow extends query({
  summary: 'Get a version of a flow, with its source',
  role: 'read',
  route: 'GET /v1/flows/:name',
  request: schemas.FlowVersionRequest,
  reply: schemas.Flow,
  http: { head: ({ version }) => ({ headers: { etag: `"${version}"` } }) },
  tool: { name: 'eddy_get_flow' },
}) {}

@Handles(GetFlow)
export class GetFlowHandler extends TenantHandler {
  async execute({ caller, input }: GetFlow): Promise<Flow> {
    const { entry, flow } = await this.tenantOf(caller).flows.find(input.name, input.version);
    const { source, inputs_schema, outcomes } = flow;
    return { ...summaryOf(entry, flow), source, inputs_schema, outcomes };
  }
}

export class ExportFlow extends query({
  summary: "Get a flow's text as it was written",
  role: 'read',
  route: 'GET /v1/flows/:name/export',
  request: schemas.FlowVersionRequest,
  reply: string,
  http: { media: 'application/yaml; charset=utf-8' },
}) {}

@Handles(ExportFlow)
export class ExportFlowHandler extends TenantHandler {
  async execute({ caller, input }: ExportFlow): Promise<string> {
    return (await this.tenantOf(caller).flows.find(input.name, input.version)).flow.source;
  }
}

export class ValidateFlow extends query({
  summary: 'Report every problem in the text of a flow',
  role: 'read',
  route: 'POST /v1/flows/validate',
  request: request({ source: schemas.source }, 'SourceRequest'),
  reply: schemas.Validation,
  http: { text: 'source' },
  tool: { name: 'eddy_validate_flow', advice: 'Nothing is stored or run.' },
}) {}

@Handles(ValidateFlow)
export class ValidateFlowHandler extends TenantHandler {
  async execute({ caller, input }: ValidateFlow): Promise<Validation> {
    const { flows } = this.tenantOf(caller);
    await flows.syncWithHandlers();
    const { ok, diagnostics, estimate, worst_case_steps, bundle } = flows.compile(input);
    return { ok, diagnostics, estimate, worst_case_steps, schedules: upcomingTicks(bundle, Date.now()) };
  }
}

export class ListVersions extends query({
  summary: "List a flow's versions, newest first",
  role: 'read',
  route: 'GET /v1/flows/:name/versions',
  request: schemas.FlowPageRequest,
  reply: page('VersionPage', schemas.FlowVersion),
}) {}

@Handles(ListVersions)
export class ListVersionsHandler extends TenantHandler {
  async execute({ caller, input: { name, cursor, limit = PAGE_SIZE } }: ListVersions): Promise<Page<FlowVersion>> {
    const { versions } = (await this.tenantOf(caller).flows.find(name)).entry;
    const newest = placeOf(cursor)?.[0] ?? versions.length;
    const rest = Math.max(0, newest - limit);
    const items = versions
      .slice(rest, newest)
      .reverse()
      .map(({ version, at, by }) => ({ version, committed_at: timeOf(at), committed_by: by }));
    return { items, next_cursor: rest > 0 ? cursorOf(rest) : null };
  }
}

export class DiffFlow extends query({
  summary: 'Compare two versions of a flow',
  role: 'read',
  route: 'GET /v1/flows/:name/diff',
  request: request(
    { name: schemas.flowName, from: whole('The older version.', 1), to: schemas.version },
    'DiffRequest',
  ),
  reply: message('Diff', { diff: string.describe('A unified diff.') }),
}) {}

@Handles(DiffFlow)
export class DiffFlowHandler extends TenantHandler {
  async execute({ caller, input: { name, from, to } }: DiffFlow): Promise<{ diff: string }> {
    const { flows } = this.tenantOf(caller);
    const [{ flow: a }, { flow: b }] = await Promise.all([flows.find(name, from), flows.find(name, to)]);
    const names = [`${name}@${a.version}`, `${name}@${b.version}`] as const;
    const diff = createTwoFilesPatch(...names, a.source, b.source, undefined, undefined, { timeout: DIFF_MS_MAX });
    if (diff === undefined) throw Refusal.of('too_different', 'These differ too much to compare here. Export both.');
    return { diff };
  }
}

export class ListSkips extends query({
  summary: 'List the starts and ticks of a flow that were turned away',
  role: 'read',
  route: 'GET /v1/flows/:name/skips',
  request: schemas.FlowPageRequest,
  reply: page('SkipPage', schemas.Skip),
}) {}

@Handles(ListSkips)
export class ListSkipsHandler extends TenantHandler {
  async execute({ caller, input }: ListSkips): Promise<Page<Skip>> {
    await this.tenantOf(caller).flows.find(input.name);
    return this.infrastructure.history.skips(caller.organisation, input.name, input);
  }
}

export class GetScope extends query({
  summary: 'List what an expression at a node may read',
  role: 'read',
  route: 'GET /v1/flows/:name/scope',
  request: request({ name: schemas.flowName, node: text("The node's id."), version: schemas.version }, 'ScopeRequest'),
  reply: message('Scope', {
    variables: reply('Variable', {
      path: string.describe('A name such as `steps.fetch.output` or `loop.item`.'),
      description: string,
    }).array(),
  }),
}) {}

@Handles(GetScope)
export class GetScopeHandler extends TenantHandler {
  async execute({ caller, input: { name, version, node } }: GetScope): Promise<{ variables: Variable[] }> {
    const { flows } = this.tenantOf(caller);
    const { bundle, diagnostics } = flows.compiled((await flows.find(name, version)).flow);
    if (!bundle) throw new InvalidFlow(diagnostics);
    const plan = bundle.plans[bundle.entry]!;
    if (!plan.nodes.some(({ id, added_for }) => id === node && !added_for))
      throw Refusal.of('unknown_node', `${name} has no node ${node}.`);
    return { variables: variablesInScope(plan, node) };
  }
}

export class ListHandlers extends query({
  summary: 'List the handlers of the server and of its workers',
  role: 'read',
  route: 'GET /v1/handlers',
  reply: opaque<HandlerList>('Record<string, flow.HandlerDeclaration>'),
}) {}

@Handles(ListHandlers)
export class ListHandlersHandler extends TenantHandler {
  async execute({ caller }: ListHandlers): Promise<HandlerList> {
    const { handlers, workforce } = this.tenantOf(caller);
    await workforce.refresh();
    return Object.fromEntries(handlers.declarations);
  }
}
