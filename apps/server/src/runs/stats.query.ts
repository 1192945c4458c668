import { z } from 'zod';
import type { Overview, Stats } from '#libs/history';
import { TenantHandler } from '../bus/handler.js';
import { Handles, query } from '../bus/operation.js';
import { instant, instantOf } from '../schema/instants.js';
import { bigCount, boolean, int, number, opaque, reply, string, time } from '../schema/replies.js';
import { paging, request, text, whole } from '../schema/requests.js';
import { runStatus } from './runs.schemas.js';

const interval = z.enum(['hour', 'day']);

const span = {
  since: instant.describe('Counts from the hour of this time, in ISO 8601. Default: a day before `until`.').optional(),
  until: instant.describe('Counts up to this time, rounded up to an hour. Default: now.').optional(),
  interval: interval.describe('The length of a period. Default: `hour` for up to three days.').optional(),
};

const figures = {
  count: bigCount,
  failed: bigCount.describe('How many ended with an error.'),
  outcomes: opaque<Record<string, number>>('Record<string, number>').describe('How many ended with each outcome.'),
  mean_ms: number,
  p50_ms: number,
  p95_ms: number,
  p99_ms: number,
  max_ms: number,
};

const Cause = reply('FailureCause', {
  code: string,
  message: string.describe("The beginning of the latest failure's message."),
  count: bigCount,
  first_at: time,
  last_at: time,
  latest: reply('FailedExecution', { run_id: string, key: string, at: time }).array(),
});

export class GetStats extends query({
  summary: "Get each node's counts, durations and causes of failure, over time",
  role: 'read',
  route: 'GET /v1/stats',
  request: request({
    flow: text('Gives only nodes of this flow.').optional(),
    version: whole('Gives only nodes of this version.', 1).optional(),
    node: text('Gives only nodes with this id.').optional(),
    ...span,
    limit: paging.limit,
  }),
  reply: reply('Stats', {
    since: time,
    until: time,
    interval,
    nodes: reply('NodeStats', {
      flow: string,
      version: int.nullable(),
      node: string,
      ...figures,
      periods: reply('StatsPeriod', { start: time, ...figures }).array(),
      causes: Cause.array().describe('The ten commonest causes of failure.'),
    })
      .array()
      .describe('Those with the most failures come first, and then those that took the most time.'),
    truncated: boolean.describe('Whether `limit` left nodes out.'),
  }),
}) {}

@Handles(GetStats)
export class GetStatsHandler extends TenantHandler {
  execute({ caller, input }: GetStats): Promise<Stats> {
    const [since, until] = [instantOf(input.since), instantOf(input.until)];
    return this.infrastructure.history.stats(caller.organisation, { ...input, since, until });
  }
}

export class GetOverview extends query({
  summary: 'Get the counts of runs over time, the commonest causes of failure, and what is open now',
  role: 'read',
  route: 'GET /v1/overview',
  request: request(span),
  reply: reply('Overview', {
    since: time,
    until: time,
    interval,
    periods: reply('RunsInPeriod', { start: time, status: runStatus, count: bigCount })
      .array()
      .describe('The runs that started in each period, by their present status. Child runs are left out.'),
    causes: reply('RunCause', {
      flow: string,
      node: string.nullable(),
      code: string,
      count: bigCount,
      message: string.describe("The beginning of the newest such run's message.").nullable(),
    })
      .array()
      .describe('The ten commonest causes among those runs that failed.'),
    unfinished: reply('UnfinishedRuns', { status: runStatus, count: bigCount })
      .array()
      .describe('The runs that have not ended, whenever they started.'),
    open: reply('OpenNode', {
      flow: string,
      node: string,
      awaits: z.enum(['approval', 'event', 'timer', 'step']),
      count: bigCount,
      since: time.describe('When the oldest of the executions began.'),
    })
      .array()
      .describe('The twenty nodes with the most executions that have not ended, in child runs too.'),
  }),
}) {}

@Handles(GetOverview)
export class GetOverviewHandler extends TenantHandler {
  execute({ caller, input }: GetOverview): Promise<Overview> {
    const [since, until] = [instantOf(input.since), instantOf(input.until)];
    return this.infrastructure.history.overview(caller.organisation, { ...input, since, until });
  }
}
