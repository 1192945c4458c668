import { CommandHandler } from '@nestjs/cqrs';
import type { Commit, FlowSummary } from '#libs/client';
import { TenantHandler } from '../bus/handler.js';
import { command } from '../bus/message.js';
import { summaryOf } from './catalogue.js';
import { CommitFlowDto, FlowDto } from './flows.dto.js';

export class CommitFlow extends command('admin', CommitFlowDto)<Commit> {}
export class ArchiveFlow extends command('admin', FlowDto)<FlowSummary> {}
export class RestoreFlow extends command('admin', FlowDto)<FlowSummary> {}

@CommandHandler(CommitFlow)
class CommitFlowHandler extends TenantHandler {
  execute({ caller, input: { name, source, if_match, if_none_match } }: CommitFlow): Promise<Commit> {
    const base = if_none_match ? 0 : if_match === undefined ? undefined : Number(if_match.replaceAll('"', ''));
    return this.tenantOf(caller).flows.commit({ name, source }, caller.name, base);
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
