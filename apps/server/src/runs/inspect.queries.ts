import { z } from 'zod';
import type { Audit, ListedEvent, ListedStep, Step } from '#libs/client';
import type { IterationView } from '#libs/engine';
import { compileExpression } from '#libs/expression';
import { getKey } from '#libs/json';
import { lintExpression } from '#libs/flow';
import {
  cursorOf,
  Moments,
  PAGE_SIZE,
  placeOf,
  search,
  Steps,
  type Moment,
  type Page,
  type Target,
} from '#libs/history';
import { Refusal } from '#libs/runtime';
import { demand, type Caller } from '../bus/caller.js';
import { TenantHandler } from '../bus/handler.js';
import { Handles, query } from '../bus/operation.js';
import * as flowSchemas from '../flows/flows.schemas.js';
import { fieldsOf, int, json, mapping, mark, message, number, opaque, page, reply, string } from '../schema/replies.js';
import { flag, paging, request, text, whole } from '../schema/requests.js';
import * as schemas from './runs.schemas.js';
import { listedEvent, listedIteration, listedStep, shownMoment, shownState, shownStep } from './shown.js';

const AUDITED_RUN = [
  'id',
  'flow',
  'version',
  'status',
  'halted_reason',
  'halted_at',
  'usage',
  'started_at',
  'ended_at',
] as const;
const AUDITED_STEP = [
  'key',
  'node',
  'status',
  'outcome',
  'attempts',
  'iteration',
  'edge_taken',
  'started_at',
  'ended_at',
] as const;

const iterationStatus = z.enum(['running', 'returned', 'failed', 'broke', 'cancelled']);

export class ListSteps extends query({
  summary: "List a run's steps, in order of starting",
  role: 'read',
  route: 'GET /v1/runs/:id/steps',
  request: request({
    id: schemas.runId,
    ...paging,
    node: text('Gives only executions of this node.').optional(),
    status: schemas.stepStatus.describe('Gives only executions with this status.').optional(),
    within: text('Gives only executions directly in the activation with this key.').optional(),
    index: whole('With `within`, gives only executions in this iteration.').optional(),
    after: schemas.after,
  }),
  reply: page('StepPage', schemas.ListedStep),
  tool: { name: 'eddy_list_steps' },
}) {}

@Handles(ListSteps)
export class ListStepsHandler extends TenantHandler {
  async execute({ caller, input }: ListSteps): Promise<Page<ListedStep>> {
    if (input.index !== undefined && input.within === undefined)
      throw Refusal.of('usage', 'index needs within, the key of the activation.');
    const page = await new Steps(this.tenantOf(caller).runtime.reader, input.id).list(input);
    return { ...page, items: page.items.map(listedStep) };
  }
}

export class GetStep extends query({
  summary: 'Get one step, with its parameters, attempts and whole output',
  role: 'read',
  route: 'GET /v1/runs/:id/steps/:key',
  request: request({ id: schemas.runId, key: schemas.stepKey }, 'StepRequest'),
  reply: schemas.Step,
  tool: { name: 'eddy_get_step' },
}) {}

@Handles(GetStep)
export class GetStepHandler extends TenantHandler {
  async execute({ caller, input }: GetStep): Promise<Step> {
    return shownStep(await new Steps(this.tenantOf(caller).runtime.reader, input.id).detail(input.key));
  }
}

export class ListIterations extends query({
  summary: "List one activation's iterations",
  role: 'read',
  route: 'GET /v1/runs/:id/steps/:key/iterations',
  request: request({
    id: schemas.runId,
    key: schemas.stepKey,
    ...paging,
    status: iterationStatus.describe('Gives only iterations with this status.').optional(),
  }),
  reply: page(
    'IterationPage',
    reply('Iteration', {
      ...fieldsOf<IterationView>()({
        index: int,
        status: iterationStatus,
        item: json.optional(),
        value: json.optional(),
        error: json.optional(),
      }),
      truncated: mark,
    }),
  ),
}) {}

@Handles(ListIterations)
export class ListIterationsHandler extends TenantHandler {
  async execute({ caller, input }: ListIterations): Promise<Page<IterationView>> {
    const page = await new Steps(this.tenantOf(caller).runtime.reader, input.id).iterations(input.key, input);
    return { ...page, items: page.items.map(listedIteration) };
  }
}

export class ListEvents extends query({
  summary: "List a run's events",
  role: 'read',
  route: 'GET /v1/runs/:id/events',
  request: request({ id: schemas.runId, ...paging, after: schemas.after }),
  reply: page('EventPage', schemas.Event),
}) {}

@Handles(ListEvents)
export class ListEventsHandler extends TenantHandler {
  async execute({ caller, input: { id, after, cursor, limit = PAGE_SIZE } }: ListEvents): Promise<Page<ListedEvent>> {
    const items: ListedEvent[] = [];
    for await (const event of this.tenantOf(caller).runtime.reader.events(id, placeOf(cursor)?.[0] ?? after)) {
      if (items.length === limit) return { items, next_cursor: cursorOf(event.revision - 1) };
      items.push(listedEvent(event, id));
    }
    return { items, next_cursor: null };
  }
}

export class GetMoment extends query({
  summary: 'See a run just after one of its events',
  role: 'read',
  route: 'GET /v1/runs/:id/moment',
  request: request({ id: schemas.runId, at: schemas.at }, 'MomentRequest'),
  reply: reply(
    'Moment',
    fieldsOf<Moment>()({
      run: schemas.Run,
      event: opaque<object>(),
      focus: opaque<object>().array(),
      nodes: opaque<object>(),
      loops: opaque<object>().array(),
      vars: mapping,
      changes: opaque<object>().array(),
    }),
    { ts: 'history.Moment' },
  ),
}) {}

@Handles(GetMoment)
export class GetMomentHandler extends TenantHandler {
  async execute({ caller, input }: GetMoment): Promise<Moment> {
    return shownMoment(await new Moments(this.tenantOf(caller).runtime.reader, input.id).at(input.at));
  }
}

export class SearchRun extends query({
  summary: 'Find an event in a run',
  role: 'read',
  route: 'POST /v1/runs/:id/search',
  request: request(
    {
      id: schemas.runId,
      from: whole('The revision to search from.').optional(),
      backwards: flag('Searches towards the start.'),
      failure: flag('Finds a failure.'),
      node: text('Finds the start of an execution of this node.').optional(),
      expression: flowSchemas.expression
        .describe('Finds where this Jinja expression holds, which needs the admin role.')
        .optional(),
      within: text('Finds an iteration of the activation with this key.').optional(),
      index: whole('With `within`, the iteration to find.').optional(),
    },
    'SearchRequest',
  ),
  reply: message('Found', { revision: int.nullable() }),
}) {}

@Handles(SearchRun)
export class SearchRunHandler extends TenantHandler {
  async execute({ caller, input }: SearchRun): Promise<{ revision: number | null }> {
    const { id, backwards, from = backwards ? Infinity : 0 } = input;
    const target = targetOf(caller, input);
    const { runtime } = this.tenantOf(caller);
    const end = await runtime.watchRun(id, { read: ({ revision }) => revision + 1 });
    return { revision: (await search(runtime.reader, id, target, Math.min(from, end), backwards)) ?? null };
  }
}

export class GetAudit extends query({
  summary: "Get a run's audit trace",
  role: 'read',
  route: 'GET /v1/runs/:id/audit',
  request: request({ id: schemas.runId, ...paging }, 'RunPageRequest'),
  reply: reply('Audit', {
    run: z.object(pick(schemas.Run.shape, AUDITED_RUN)),
    items: message('AuditEntry', { ...pick(schemas.Step.shape, AUDITED_STEP), billed: number.optional() }).array(),
    next_cursor: string.nullable(),
  }),
}) {}

@Handles(GetAudit)
export class GetAuditHandler extends TenantHandler {
  async execute({ caller, input }: GetAudit): Promise<Audit> {
    const { runtime } = this.tenantOf(caller);
    const page = await new Steps(runtime.reader, input.id).list(input);
    const run = await runtime.watchRun(input.id, { read: shownState });
    const items = page.items.map((step) => ({
      ...pick(step, AUDITED_STEP),
      billed: getKey(run.usage.billed ?? {}, step.key),
    }));
    return { run: pick(run, AUDITED_RUN), items, next_cursor: page.next_cursor };
  }
}

function targetOf(caller: Caller, { failure, node, expression, within, index }: SearchRun['input']): Target {
  const asked = [failure || undefined, node, expression, within].filter((given) => given !== undefined);
  if (asked.length !== 1 || (within === undefined) !== (index === undefined))
    throw Refusal.of('usage', 'Search for one of: failure, node, expression, or within with index.');
  if (expression === undefined) return failure ? { failure } : node ? { node } : { within: within!, index: index! };
  // Enough yes-or-no questions would spell out a value that masking hides.
  demand(caller, { role: 'admin' });
  const diagnostics = lintExpression(expression);
  if (diagnostics.some(({ severity }) => severity === 'error')) throw new Refusal(diagnostics);
  return { expression: compileExpression(expression) };
}

function pick<Whole, Key extends keyof Whole>(record: Whole, keys: readonly Key[]): Pick<Whole, Key> {
  return Object.fromEntries(keys.map((key) => [key, record[key]])) as Pick<Whole, Key>;
}
