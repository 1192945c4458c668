import { QueryHandler } from '@nestjs/cqrs';
import { createTwoFilesPatch } from 'diff';
import type { Flow, FlowSummary, FlowVersion, HandlerList, Validation, Variable } from '#libs/client';
import { timeOf } from '#libs/engine';
import { variablesInScope } from '#libs/flow';
import { cursorOf, PAGE_SIZE, placeOf, type Page, type Skip } from '#libs/history';
import { Refusal } from '#libs/runtime';
import { TenantHandler } from '../bus/handler.js';
import { NoInput, query } from '../bus/message.js';
import { InvalidFlow } from '../bus/problem.js';
import { summaryOf } from './catalogue.js';
import { DiffDto, FlowPageDto, FlowVersionDto, ListFlowsDto, ScopeDto, SourceDto } from './flows.dto.js';

const DIFF_MS_MAX = 2000;

export class ListFlows extends query('read', ListFlowsDto)<Page<FlowSummary>> {}
export class GetFlow extends query('read', FlowVersionDto)<Flow> {}
export class ExportFlow extends query('read', FlowVersionDto)<string> {}
export class ValidateFlow extends query('read', SourceDto)<Validation> {}
export class ListVersions extends query('read', FlowPageDto)<Page<FlowVersion>> {}
export class DiffFlow extends query('read', DiffDto)<{ diff: string }> {}
export class ListSkips extends query('read', FlowPageDto)<Page<Skip>> {}
export class GetScope extends query('read', ScopeDto)<{ variables: Variable[] }> {}
export class ListHandlers extends query('read', NoInput)<HandlerList> {}

@QueryHandler(ListFlows)
class ListFlowsHandler extends TenantHandler {
  async execute({ caller, input }: ListFlows): Promise<Page<FlowSummary>> {
    const { archived = false, cursor, limit = PAGE_SIZE } = input;
    const after = placeOf(cursor, 1)?.[1] ?? '';
    const rest = (await this.tenantOf(caller).flows.all())
      .filter((entry) => entry.archived === archived && entry.latest.name > after)
      .sort((a, b) => (a.latest.name < b.latest.name ? -1 : 1));
    const items = rest.slice(0, limit).map((entry) => summaryOf(entry));
    return { items, next_cursor: rest.length > limit ? cursorOf(0, items.at(-1)!.name) : null };
  }
}

@QueryHandler(GetFlow)
class GetFlowHandler extends TenantHandler {
  async execute({ caller, input }: GetFlow): Promise<Flow> {
    const { entry, flow } = await this.tenantOf(caller).flows.find(input.name, input.version);
    const { source, inputs_schema, outcomes } = flow;
    return { ...summaryOf(entry, flow), source, inputs_schema, outcomes };
  }
}

@QueryHandler(ExportFlow)
class ExportFlowHandler extends TenantHandler {
  async execute({ caller, input }: ExportFlow): Promise<string> {
    return (await this.tenantOf(caller).flows.find(input.name, input.version)).flow.source;
  }
}

@QueryHandler(ValidateFlow)
class ValidateFlowHandler extends TenantHandler {
  async execute({ caller, input }: ValidateFlow): Promise<Validation> {
    const { flows } = this.tenantOf(caller);
    await flows.sync();
    const { ok, diagnostics, estimate, worst_case_steps } = flows.compile(input);
    return { ok, diagnostics, estimate, worst_case_steps };
  }
}

@QueryHandler(ListVersions)
class ListVersionsHandler extends TenantHandler {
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

@QueryHandler(DiffFlow)
class DiffFlowHandler extends TenantHandler {
  async execute({ caller, input: { name, from, to } }: DiffFlow): Promise<{ diff: string }> {
    const { flows } = this.tenantOf(caller);
    const [{ flow: a }, { flow: b }] = await Promise.all([flows.find(name, from), flows.find(name, to)]);
    const names = [`${name}@${a.version}`, `${name}@${b.version}`] as const;
    const diff = createTwoFilesPatch(...names, a.source, b.source, undefined, undefined, { timeout: DIFF_MS_MAX });
    if (diff === undefined) throw Refusal.of('too_different', 'These differ too much to compare here. Export both.');
    return { diff };
  }
}

@QueryHandler(ListSkips)
class ListSkipsHandler extends TenantHandler {
  async execute({ caller, input }: ListSkips): Promise<Page<Skip>> {
    await this.tenantOf(caller).flows.find(input.name);
    return this.infrastructure.history.skips(caller.organisation, input.name, input);
  }
}

@QueryHandler(GetScope)
class GetScopeHandler extends TenantHandler {
  async execute({ caller, input: { name, version, node } }: GetScope): Promise<{ variables: Variable[] }> {
    const { flows } = this.tenantOf(caller);
    const { bundle, diagnostics } = flows.compiled((await flows.find(name, version)).flow);
    if (!bundle) throw new InvalidFlow(diagnostics);
    const plan = bundle.plans[bundle.entry]!;
    if (!plan.nodes.some(({ id }) => id === node)) throw Refusal.of('unknown_node', `${name} has no node ${node}.`);
    return { variables: variablesInScope(plan, node) };
  }
}

@QueryHandler(ListHandlers)
class ListHandlersHandler extends TenantHandler {
  execute({ caller }: ListHandlers): Promise<HandlerList> {
    return Promise.resolve(Object.fromEntries(this.tenantOf(caller).handlers.declarations));
  }
}

export const FLOW_QUERIES = [
  ListFlowsHandler,
  GetFlowHandler,
  ExportFlowHandler,
  ValidateFlowHandler,
  ListVersionsHandler,
  DiffFlowHandler,
  ListSkipsHandler,
  GetScopeHandler,
  ListHandlersHandler,
];
