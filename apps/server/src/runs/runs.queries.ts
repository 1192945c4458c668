import { QueryHandler } from '@nestjs/cqrs';
import type { Approval, RunSource } from '#libs/client';
import { nodeOf, type RunView } from '#libs/engine';
import type { Page, RunSummary } from '#libs/history';
import { Refusal } from '#libs/runtime';
import { TenantHandler } from '../bus/handler.js';
import { query } from '../bus/message.js';
import { PageDto } from '../bus/page.dto.js';
import { mask } from './masking.js';
import { GetRunDto, ListRunsDto, ReplayDto, RunDto } from './runs.dto.js';
import { shownRun, shownState } from './shown.js';
import { storedWithin } from './waiting.js';

export class GetRun extends query('read', GetRunDto)<RunView> {}
export class ListRuns extends query('read', ListRunsDto)<Page<RunSummary>> {}
export class GetRunSource extends query('read', RunDto)<RunSource> {}
export class ReplayRun extends query('read', ReplayDto)<RunView> {}
export class ListApprovals extends query('read', PageDto)<Page<Approval>> {}

@QueryHandler(GetRun)
class GetRunHandler extends TenantHandler {
  async execute({ caller, input: { id, at, wait }, context }: GetRun): Promise<RunView> {
    const { runtime } = this.tenantOf(caller);
    const { reader } = runtime;
    if (at !== undefined) return reader.chains.withRetry(shownState(await reader.find(id, at)));
    const run = await runtime.look(id, shownState);
    return !wait || run.ended_at ? reader.chains.withRetry(run) : storedWithin(runtime, id, wait, context);
  }
}

@QueryHandler(ListRuns)
class ListRunsHandler extends TenantHandler {
  execute({ caller, input }: ListRuns): Promise<Page<RunSummary>> {
    const [since, until] = [instantOf(input.since), instantOf(input.until)];
    return this.infrastructure.history.runs(caller.organisation, { ...input, since, until });
  }
}

@QueryHandler(GetRunSource)
class GetRunSourceHandler extends TenantHandler {
  async execute({ caller, input }: GetRunSource): Promise<RunSource> {
    const { runtime, flows } = this.tenantOf(caller);
    const { plan, start } = await runtime.reader.begin(input.id);
    const found = start.version === undefined ? undefined : await flows.find(start.flow, start.version);
    return {
      plan,
      inputs: mask(start.inputs),
      breakpoints: start.breakpoints ?? [],
      source: found?.flow.source ?? null,
    };
  }
}

@QueryHandler(ReplayRun)
class ReplayRunHandler extends TenantHandler {
  async execute({ caller, input: { id, to } }: ReplayRun): Promise<RunView> {
    return shownRun(await this.tenantOf(caller).runtime.reader.replay(id, { to }));
  }
}

@QueryHandler(ListApprovals)
class ListApprovalsHandler extends TenantHandler {
  async execute({ caller, input }: ListApprovals): Promise<Page<Approval>> {
    const { reader } = this.tenantOf(caller).runtime;
    const { items: waiting, next_cursor } = await this.infrastructure.history.approvals(caller.organisation, input);
    const ids = new Set(waiting.map(({ run_id }) => run_id));
    const runs = await Promise.all([...ids].map((id) => reader.begin(id)));
    const programs = new Map(runs.map(({ start, program }) => [start.id, program]));
    const items = waiting.map((approval) => {
      const node = programs.get(approval.run_id)!.node(nodeOf(approval.key));
      return { ...approval, payload_schema: (node.type === 'approval' && node.payload_schema) || null };
    });
    return { items, next_cursor };
  }
}

/** A time without a zone is in UTC, as a date alone is, wherever the server stands. */
function instantOf(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const instant = Date.parse(/[T ][\d:.]+$/.test(text) ? `${text}Z` : text);
  if (Number.isNaN(instant)) throw Refusal.of('usage', `Write the time ${text} in the form 2030-01-31T09:00:00Z.`);
  return instant;
}

export const RUN_QUERIES = [
  GetRunHandler,
  ListRunsHandler,
  GetRunSourceHandler,
  ReplayRunHandler,
  ListApprovalsHandler,
];
