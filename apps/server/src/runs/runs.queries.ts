import { z } from 'zod';
import type { Approval, RunSource } from '#libs/client';
import { nodeOf, timeOf, type RunView } from '#libs/engine';
import type { ApprovalNode } from '#libs/flow';
import { mask } from '#libs/handlers';
import type { Page, PageOptions, RunSummary } from '#libs/history';
import type { Plan } from '#libs/flow';
import type { Caller } from '../bus/caller.js';
import { TenantHandler } from '../bus/handler.js';
import { Handles, query } from '../bus/operation.js';
import { mapping, message, opaque, page, reply, string, time } from '../schema/replies.js';
import { flag, paging, request, text } from '../schema/requests.js';
import { filterOf, RUN_FILTERS } from './run-filters.js';
import * as schemas from './runs.schemas.js';
import { shownRun, shownState } from './shown.js';
import { storedWithin } from './waiting.js';

export class GetRun extends query({
  summary: 'Get a run, or wait for it to end',
  role: 'read',
  route: 'GET /v1/runs/:id',
  request: request({ id: schemas.runId, wait: schemas.wait, at: schemas.at }),
  reply: schemas.Run,
  tool: {
    name: 'eddy_get_run',
    advice: 'It has the status, outputs, error and what the run waits for. Keep `wait` under a minute.',
  },
}) {}

@Handles(GetRun)
export class GetRunHandler extends TenantHandler {
  async execute({ caller, input: { id, at, wait }, context }: GetRun): Promise<RunView> {
    const { runtime } = this.tenantOf(caller);
    const { reader } = runtime;
    if (at !== undefined) return reader.chains.withRetry(shownState(await reader.find(id, at)));
    if (wait) return storedWithin(runtime, id, wait, context);
    return reader.chains.withRetry(await runtime.watchRun(id, { read: shownState }));
  }
}

export class ListRuns extends query({
  summary: 'List runs, newest first',
  role: 'read',
  route: 'GET /v1/runs',
  request: request({
    ...paging,
    ...RUN_FILTERS,
    parent: text('Gives only the children of this run.').optional(),
    children: flag('Includes the runs of subflows.'),
  }),
  reply: page('RunPage', schemas.RunSummary),
  tool: { name: 'eddy_list_runs' },
}) {}

@Handles(ListRuns)
export class ListRunsHandler extends TenantHandler {
  execute({ caller, input }: ListRuns): Promise<Page<RunSummary>> {
    return this.infrastructure.history.runs(caller.organisation, filterOf(input));
  }
}

export class ListRetries extends query({
  summary: 'List the chain of retries that a run is in, oldest first',
  role: 'read',
  route: 'GET /v1/runs/:id/retries',
  request: schemas.RunRequest,
  reply: message('RetryChain', { items: schemas.RunSummary.array() }),
}) {}

@Handles(ListRetries)
export class ListRetriesHandler extends TenantHandler {
  async execute({ caller, input: { id } }: ListRetries): Promise<{ items: RunSummary[] }> {
    // This refuses an id that no run has.
    await this.tenantOf(caller).runtime.reader.begin(id);
    return { items: await this.infrastructure.history.chain(caller.organisation, id) };
  }
}

export class GetRunSource extends query({
  summary: 'Get what a run was started on',
  role: 'read',
  route: 'GET /v1/runs/:id/source',
  request: schemas.RunRequest,
  reply: reply('RunSource', {
    plan: opaque<Plan>('flow.Plan'),
    inputs: mapping,
    breakpoints: string.array(),
    source: string
      .describe("The text of that version, if the server has the flow. It holds the nodes' positions.")
      .nullable(),
  }),
}) {}

@Handles(GetRunSource)
export class GetRunSourceHandler extends TenantHandler {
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

export class ReplayRun extends query({
  summary: 'Decide a run again from its events',
  role: 'read',
  route: 'POST /v1/runs/:id/replay',
  request: request({ id: schemas.runId, to: schemas.at }, 'ReplayRequest'),
  reply: schemas.Run,
}) {}

@Handles(ReplayRun)
export class ReplayRunHandler extends TenantHandler {
  async execute({ caller, input: { id, to } }: ReplayRun): Promise<RunView> {
    return shownRun(await this.tenantOf(caller).runtime.reader.replay(id, { to }));
  }
}

export class ListApprovals extends query({
  summary: 'List the approvals that wait for an answer, oldest first',
  role: 'read',
  route: 'GET /v1/approvals',
  request: request(paging, 'PageRequest'),
  reply: page(
    'ApprovalPage',
    reply('Approval', {
      run_id: string,
      flow: string,
      key: string,
      prompt: string,
      since: time,
      deadline: time.describe('When the approval expires.').nullable(),
      approvers: string.array().describe('The names of the keys that may answer. If it is empty, any may.'),
      payload_schema: mapping.nullable(),
    }),
  ),
  tool: { name: 'eddy_list_approvals' },
}) {}

@Handles(ListApprovals)
export class ListApprovalsHandler extends TenantHandler {
  /** A paused run takes no notice of a deadline until it is resumed, so its expired approvals are passed over here. */
  async execute({ caller, input: { cursor, limit } }: ListApprovals): Promise<Page<Approval>> {
    const now = this.tenantOf(caller).runtime.clock.now();
    for (;;) {
      const { items: all, next_cursor } = await this.#pageOf(caller, { cursor, limit });
      const items = all.filter(({ deadline }) => deadline === null || Date.parse(deadline) > now);
      if (items.length > 0 || next_cursor === null) return { items, next_cursor };
      cursor = next_cursor;
    }
  }

  async #pageOf(caller: Caller, input: PageOptions): Promise<Page<Approval>> {
    const { reader } = this.tenantOf(caller).runtime;
    const { items: waiting, next_cursor } = await this.infrastructure.history.approvals(caller.organisation, input);
    const ids = new Set(waiting.map(({ run_id }) => run_id));
    const runs = await Promise.all([...ids].map((id) => reader.begin(id)));
    const programs = new Map(runs.map(({ start, program }) => [start.id, program]));
    const items = waiting.map((approval) => {
      const node = programs.get(approval.run_id)!.node(nodeOf(approval.key)) as ApprovalNode;
      const { timeout_seconds: seconds, approvers = [], payload_schema = null } = node;
      const deadline = seconds === undefined ? null : timeOf(Date.parse(approval.since) + Math.ceil(seconds * 1000));
      return { ...approval, deadline, approvers, payload_schema };
    });
    return { items, next_cursor };
  }
}

export class GetEventReceiver extends query({
  summary: 'Say which wait would take an event that was sent now',
  role: 'read',
  route: 'GET /v1/events/receiver',
  request: request({
    event: text("The event's name."),
    correlation: z.string().describe('Says which waiter the event is for.'),
  }),
  reply: message('EventReceiver', {
    run_id: string.describe('This is null if nothing waits for the event.').nullable(),
    key: string.nullable(),
  }),
}) {}

@Handles(GetEventReceiver)
export class GetEventReceiverHandler extends TenantHandler {
  async execute({ caller, input }: GetEventReceiver): Promise<{ run_id: string | null; key: string | null }> {
    const wait = await this.tenantOf(caller).runtime.mailboxes.receiverOf(input);
    return { run_id: wait?.run ?? null, key: wait?.key ?? null };
  }
}
