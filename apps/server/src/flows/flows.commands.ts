import { CommandHandler } from '@nestjs/cqrs';
import type { Commit, FlowSummary } from '#libs/client';
import { TenantHandler } from '../bus/handler.js';
import { command } from '../bus/message.js';
import { Tenants } from '../core/tenants.js';
import { summaryOf } from './catalogue.js';
import { CommitFlowDto, FlowDto } from './flows.dto.js';
import { LimitChanges } from './limit-changes.js';

export class CommitFlow extends command('admin', CommitFlowDto)<Commit> {}
export class ArchiveFlow extends command('admin', FlowDto)<FlowSummary> {}
export class RestoreFlow extends command('admin', FlowDto)<FlowSummary> {}

@CommandHandler(CommitFlow)
class CommitFlowHandler {
  constructor(
    private readonly tenants: Tenants,
    private readonly limitChanges: LimitChanges,
  ) {}

  async execute({ caller, input: { name, source, if_match, if_none_match } }: CommitFlow): Promise<Commit> {
    const base = if_none_match ? 0 : if_match === undefined ? undefined : Number(if_match.replaceAll('"', ''));
    const commit = await this.tenants.of(caller.organisation).flows.commit({ name, source }, caller.name, base);
    this.limitChanges.apply(caller.organisation);
    return commit;
  }
}

@CommandHandler(ArchiveFlow)
class ArchiveFlowHandler extends TenantHandler {
  async execute({ caller, input }: ArchiveFlow): Promise<FlowSummary> {
    return summaryOf(await this.tenantOf(caller).flows.setArchived(input.name, true));
  }
}

@CommandHandler(RestoreFlow)
class RestoreFlowHandler extends TenantHandler {
  async execute({ caller, input }: RestoreFlow): Promise<FlowSummary> {
    return summaryOf(await this.tenantOf(caller).flows.setArchived(input.name, false));
  }
}

export const FLOW_COMMANDS = [CommitFlowHandler, ArchiveFlowHandler, RestoreFlowHandler];
