import { QueryHandler } from '@nestjs/cqrs';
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
import { query } from '../bus/message.js';
import {
  ListEventsDto,
  ListIterationsDto,
  ListStepsDto,
  MomentDto,
  RunPageDto,
  SearchDto,
  StepDto,
} from './runs.dto.js';
import { listedEvent, listedIteration, listedStep, shownMoment, shownState, shownStep } from './shown.js';

export type Found = { revision: number | null };

export class ListSteps extends query('read', ListStepsDto)<Page<ListedStep>> {}
export class GetStep extends query('read', StepDto)<Step> {}
export class ListIterations extends query('read', ListIterationsDto)<Page<IterationView>> {}
export class ListEvents extends query('read', ListEventsDto)<Page<ListedEvent>> {}
export class GetMoment extends query('read', MomentDto)<Moment> {}
export class SearchRun extends query('read', SearchDto)<Found> {}
export class GetAudit extends query('read', RunPageDto)<Audit> {}

@QueryHandler(ListSteps)
class ListStepsHandler extends TenantHandler {
  async execute({ caller, input }: ListSteps): Promise<Page<ListedStep>> {
    if (input.index !== undefined && input.within === undefined)
      throw Refusal.of('usage', 'index needs within, the key of the activation.');
    const page = await new Steps(this.tenantOf(caller).runtime.reader, input.id).list(input);
    return { ...page, items: page.items.map(listedStep) };
  }
}

@QueryHandler(GetStep)
class GetStepHandler extends TenantHandler {
  async execute({ caller, input }: GetStep): Promise<Step> {
    return shownStep(await new Steps(this.tenantOf(caller).runtime.reader, input.id).detail(input.key));
  }
}

@QueryHandler(ListIterations)
class ListIterationsHandler extends TenantHandler {
  async execute({ caller, input }: ListIterations): Promise<Page<IterationView>> {
    const page = await new Steps(this.tenantOf(caller).runtime.reader, input.id).iterations(input.key, input);
    return { ...page, items: page.items.map(listedIteration) };
  }
}

@QueryHandler(ListEvents)
class ListEventsHandler extends TenantHandler {
  async execute({ caller, input: { id, after, cursor, limit = PAGE_SIZE } }: ListEvents): Promise<Page<ListedEvent>> {
    const items: ListedEvent[] = [];
    for await (const event of this.tenantOf(caller).runtime.reader.events(id, placeOf(cursor)?.[0] ?? after)) {
      if (items.length === limit) return { items, next_cursor: cursorOf(event.revision - 1) };
      items.push(listedEvent(event, id));
    }
    return { items, next_cursor: null };
  }
}

@QueryHandler(GetMoment)
class GetMomentHandler extends TenantHandler {
  async execute({ caller, input }: GetMoment): Promise<Moment> {
    return shownMoment(await new Moments(this.tenantOf(caller).runtime.reader, input.id).at(input.at));
  }
}

@QueryHandler(SearchRun)
class SearchRunHandler extends TenantHandler {
  async execute({ caller, input }: SearchRun): Promise<Found> {
    const { id, backwards, from = backwards ? Infinity : 0 } = input;
    const target = targetOf(caller, input);
    const { runtime } = this.tenantOf(caller);
    const end = await runtime.look(id, ({ revision }) => revision + 1);
    return { revision: (await search(runtime.reader, id, target, Math.min(from, end), backwards)) ?? null };
  }
}

@QueryHandler(GetAudit)
class GetAuditHandler extends TenantHandler {
  async execute({ caller, input }: GetAudit): Promise<Audit> {
    const { runtime } = this.tenantOf(caller);
    const page = await new Steps(runtime.reader, input.id).list(input);
    const run = await runtime.look(input.id, shownState);
    const items = page.items.map((step) => ({
      ...pick(
        step,
        'key',
        'node',
        'status',
        'outcome',
        'attempts',
        'iteration',
        'edge_taken',
        'started_at',
        'ended_at',
      ),
      billed: getKey(run.usage.billed ?? {}, step.key),
    }));
    return {
      run: pick(
        run,
        'id',
        'flow',
        'version',
        'status',
        'halted_reason',
        'halted_at',
        'usage',
        'started_at',
        'ended_at',
      ),
      items,
      next_cursor: page.next_cursor,
    };
  }
}

function targetOf(caller: Caller, { failure, node, expression, within, index }: SearchDto): Target {
  const asked = [failure || undefined, node, expression, within].filter((given) => given !== undefined);
  if (asked.length !== 1 || (within === undefined) !== (index === undefined))
    throw Refusal.of('usage', 'Search for one of: failure, node, expression, or within with index.');
  if (expression === undefined) return failure ? { failure } : node ? { node } : { within: within!, index: index! };
  // Yes or no, asked often enough, spells out what masking hides.
  demand(caller, { role: 'admin' });
  const diagnostics = lintExpression(expression);
  if (diagnostics.some(({ severity }) => severity === 'error')) throw new Refusal(diagnostics);
  return { expression: compileExpression(expression) };
}

function pick<Whole, Key extends keyof Whole>(whole: Whole, ...keys: Key[]): Pick<Whole, Key> {
  return Object.fromEntries(keys.map((key) => [key, whole[key]])) as Pick<Whole, Key>;
}

export const INSPECT_QUERIES = [
  ListStepsHandler,
  GetStepHandler,
  ListIterationsHandler,
  ListEventsHandler,
  GetMomentHandler,
  SearchRunHandler,
  GetAuditHandler,
];
