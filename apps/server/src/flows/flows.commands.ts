import type { Commit, FlowSummary } from '#libs/client';
import { TenantHandler } from '../bus/handler.js';
import { command, Handles } from '../bus/operation.js';
import { Tenants } from '../core/tenants.js';
import { boolean, int, reply, string } from '../schema/replies.js';
import { request, text } from '../schema/requests.js';
import { summaryOf } from './catalogue.js';
import * as schemas from './flows.schemas.js';
import { LimitChanges } from './limit-changes.js';

export class CommitFlow extends command({
  summary: 'Validate a flow and commit a version',
  role: 'admin',
  route: 'PUT /v1/flows/:name',
  audit: { action: 'commit', subject: 'name', result: 'version' },
  request: request({
    name: schemas.flowName,
    source: schemas.source,
    if_match: text('Commits only if this version is still the latest.')
      .regex(/^(\d{1,15}|"\d{1,15}")$/, 'must be a version, such as "3"')
      .optional(),
    if_none_match: text('With *, commits only if the flow is new.').regex(/^\*$/, 'must be *').optional(),
  }),
  reply: reply('Commit', {
    ...schemas.Validation.shape,
    name: string,
    version: int,
    changed: boolean.describe('False if the source is that of the latest version, so that no version was made.'),
  }),
  http: { text: 'source', headers: { if_match: 'If-Match', if_none_match: 'If-None-Match' } },
}) {}

@Handles(CommitFlow)
export class CommitFlowHandler {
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

export class ArchiveFlow extends command({
  summary: 'Stop a flow from being started',
  role: 'admin',
  route: 'POST /v1/flows/:name/archive',
  audit: { action: 'archive', subject: 'name' },
  request: schemas.FlowRequest,
  reply: schemas.FlowSummary,
}) {}

@Handles(ArchiveFlow)
export class ArchiveFlowHandler extends TenantHandler {
  async execute({ caller, input }: ArchiveFlow): Promise<FlowSummary> {
    return summaryOf(await this.tenantOf(caller).flows.setArchived(input.name, true));
  }
}

export class RestoreFlow extends command({
  summary: 'Bring an archived flow back',
  role: 'admin',
  route: 'POST /v1/flows/:name/restore',
  audit: { action: 'restore', subject: 'name' },
  request: schemas.FlowRequest,
  reply: schemas.FlowSummary,
}) {}

@Handles(RestoreFlow)
export class RestoreFlowHandler extends TenantHandler {
  async execute({ caller, input }: RestoreFlow): Promise<FlowSummary> {
    return summaryOf(await this.tenantOf(caller).flows.setArchived(input.name, false));
  }
}
