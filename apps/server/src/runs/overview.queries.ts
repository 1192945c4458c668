import { compareRuns, timelineOf, type Comparison, type Timeline } from '#libs/history';
import { Refusal } from '#libs/runtime';
import { TenantHandler } from '../bus/handler.js';
import { Handles, query } from '../bus/operation.js';
import { bigCount, fieldsOf, int, opaque, reply, string } from '../schema/replies.js';
import { flag, paging, request, text, whole } from '../schema/requests.js';
import { runId } from './runs.schemas.js';

export class GetTimeline extends query({
  summary: "Get the bars of a run's timeline, or those inside one bar",
  role: 'read',
  route: 'GET /v1/runs/:id/timeline',
  request: request({
    id: runId,
    within: text('Gives the iterations of the activation with this key.').optional(),
    index: whole('With `within`, gives the executions in this iteration.').optional(),
    from: whole('Gives only the entries from this position on.').optional(),
    to: whole('Gives only the entries before this position.', 1).optional(),
  }),
  reply: reply(
    'Timeline',
    fieldsOf<Timeline>()({ length_ms: bigCount, revision: int, bars: opaque<object>().array() }),
    {
      ts: 'history.Timeline',
    },
  ),
}) {}

@Handles(GetTimeline)
export class GetTimelineHandler extends TenantHandler {
  async execute({ caller, input: { id, ...of } }: GetTimeline): Promise<Timeline> {
    if (of.index !== undefined && of.within === undefined)
      throw Refusal.of('usage', 'index needs within, the key of the activation.');
    return timelineOf(this.tenantOf(caller).runtime.reader, id, of, Date.now());
  }
}

export class CompareRuns extends query({
  summary: 'Compare every execution of two runs',
  role: 'read',
  route: 'GET /v1/runs/:id/comparison',
  request: request({
    id: runId,
    with: text('The id of the other run.'),
    all: flag('Lists the executions that agree too.'),
    ...paging,
  }),
  reply: reply(
    'Comparison',
    fieldsOf<Comparison>()({
      summary: opaque<object>(),
      pairs: int,
      differing: int,
      uncompared: string.array(),
      items: opaque<object>().array(),
      next_cursor: string.nullable(),
    }),
    { ts: 'history.Comparison' },
  ),
}) {}

@Handles(CompareRuns)
export class CompareRunsHandler extends TenantHandler {
  execute({ caller, input }: CompareRuns): Promise<Comparison> {
    const options = { ...input, comparesMasked: caller.role === 'admin' };
    return compareRuns(this.tenantOf(caller).runtime.reader, [input.id, input.with], options);
  }
}
