import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { Job } from '#libs/client';
import { timeOf } from '#libs/engine';
import {
  BULK_RUNS_MAX,
  bulkFilter,
  demandBulkSize,
  inBulkOrder,
  type BulkAction,
  type RunSummary,
} from '#libs/history';
import { digest, Refusal } from '#libs/runtime';
import type { Caller } from '../bus/caller.js';
import { command, Handles, query, type HttpOptions } from '../bus/operation.js';
import { AuditTrail } from '../core/audit-trail.js';
import { Infrastructure } from '../core/infrastructure.js';
import { Tenants } from '../core/tenants.js';
import { filterOf, RUN_FILTERS } from '../runs/run-filters.js';
import { int, message, string, time } from '../schema/replies.js';
import { flag, request, text, whole } from '../schema/requests.js';
import type { JobOrder, Target } from './job.js';
import { Jobs } from './jobs.js';
import * as schemas from './jobs.schemas.js';

const PAGE_RUNS = 1000;

const FILTERS = { ...RUN_FILTERS, limit: whole('Takes only this many, the newest.', 1).max(BULK_RUNS_MAX).optional() };

const JOB_FIELDS = {
  ...FILTERS,
  all: flag('Must be true if there is no filter.'),
  at_most: whole('Refuses the job if more runs than this match.').optional(),
  selection: text('Refuses the job unless it would take the very runs of the preview that gave this.').optional(),
};

const JOB_HTTP: HttpOptions<object, Pick<Job, 'id'>> = {
  status: 202,
  head: ({ id }) => ({ headers: { location: `/v1/jobs/${id}` } }),
};

type Filters = z.output<z.ZodObject<typeof FILTERS>>;
type JobFields = z.output<z.ZodObject<typeof JOB_FIELDS>> & Pick<JobOrder, 'version' | 'force'>;

@Injectable()
class BulkHandler {
  constructor(
    protected readonly tenants: Tenants,
    private readonly infrastructure: Infrastructure,
    private readonly jobs: Jobs,
    private readonly trail: AuditTrail,
  ) {}

  /** Gives the runs that match, in the order in which a job takes them. */
  protected async select({ organisation }: Caller, action: BulkAction, filters: Filters): Promise<Target[]> {
    const filter = bulkFilter(action, filterOf(filters));
    const runs: Pick<RunSummary, 'id' | 'status' | 'started_at'>[] = [];
    for (let cursor: string | null | undefined; cursor !== null && runs.length < filter.limit;) {
      const limit = Math.min(PAGE_RUNS, filter.limit - runs.length);
      const page = await this.infrastructure.history.runs(organisation, { ...filter, cursor, limit });
      runs.push(...page.items.map(({ id, status, started_at }) => ({ id, status, started_at })));
      cursor = page.next_cursor;
    }
    demandBulkSize(runs.length);
    return inBulkOrder(action, runs).map(({ id, started_at }) => [id, Date.parse(started_at)]);
  }

  protected async start(caller: Caller, action: BulkAction, fields: JobFields): Promise<Job> {
    const { all, at_most = Infinity, selection, version, force, ...filters } = fields;
    const words = wordsOf(filters);
    if (!words && !all) throw Refusal.of('usage', `Give a filter, or "all": true to ${action} every run.`);
    const targets = await this.select(caller, action, filters);
    if (targets.length > at_most)
      throw Refusal.of(
        'conflict',
        `${targets.length} runs match now, which is more than ${at_most}. Nothing was done.`,
      );
    if (selection !== undefined && selection !== selectionOf(targets))
      throw Refusal.of('conflict', 'The runs that match have changed since the count. Nothing was done.');
    const order = { action, caller, filter: words || 'all', version, force };
    return this.trail.record(
      caller,
      { action: `${action}_all`, subject: order.filter },
      async () => (await this.jobs.start(order, targets)).view,
      ({ id }) => id,
    );
  }
}

export class PreviewJob extends query({
  summary: 'Count the runs that a bulk job would take',
  role: 'read',
  route: 'POST /v1/jobs/preview',
  request: request({ action: schemas.action.describe('What the job would do.'), ...FILTERS }),
  reply: message('JobPreview', {
    total: int,
    until: time.describe('Give this as `until` to leave out the runs that start after the count.').nullable(),
    selection: string.describe('Give this to a job that must take just these runs.'),
  }),
}) {}

@Handles(PreviewJob)
export class PreviewJobHandler extends BulkHandler {
  async execute({ caller, input }: PreviewJob): Promise<{ total: number; until: string | null; selection: string }> {
    const { action, ...filters } = input;
    const targets = await this.select(caller, action, filters);
    const newest = targets.reduce((latest, [, since]) => Math.max(latest, since), 0);
    return {
      total: targets.length,
      until: targets.length > 0 ? timeOf(newest + 1) : null,
      selection: selectionOf(targets),
    };
  }
}

export class RetryRuns extends command({
  summary: 'Start a job that retries the runs that match',
  role: 'run',
  route: 'POST /v1/jobs/retry',
  request: request({
    ...JOB_FIELDS,
    version: z
      .union([z.int(), z.literal('latest')], 'must be a version or "latest"')
      .describe('A version of `flow`, or "latest". Default: the version that each run had.')
      .optional(),
  }),
  reply: schemas.Job,
  http: JOB_HTTP,
}) {}

@Handles(RetryRuns)
export class RetryRunsHandler extends BulkHandler {
  async execute({ caller, input }: RetryRuns): Promise<Job> {
    if (typeof input.version === 'number') {
      if (input.flow === undefined) throw Refusal.of('usage', 'A version is of one flow, so give flow as well.');
      await this.tenants.of(caller.organisation).flows.find(input.flow, input.version);
    }
    return this.start(caller, 'retry', input);
  }
}

export class CancelRuns extends command({
  summary: 'Start a job that cancels the runs that match',
  role: 'run',
  route: 'POST /v1/jobs/cancel',
  request: request(JOB_FIELDS),
  reply: schemas.Job,
  http: JOB_HTTP,
}) {}

@Handles(CancelRuns)
export class CancelRunsHandler extends BulkHandler {
  execute({ caller, input }: CancelRuns): Promise<Job> {
    return this.start(caller, 'cancel', input);
  }
}

export class DeleteRuns extends command({
  summary: 'Start a job that erases the runs that match, with their children and retries',
  role: 'admin',
  route: 'POST /v1/jobs/delete',
  request: request({ ...JOB_FIELDS, force: flag('Also erases the runs that `run.previous` reads.') }),
  reply: schemas.Job,
  http: JOB_HTTP,
}) {}

@Handles(DeleteRuns)
export class DeleteRunsHandler extends BulkHandler {
  execute({ caller, input }: DeleteRuns): Promise<Job> {
    return this.start(caller, 'delete', input);
  }
}

function selectionOf(targets: Target[]): string {
  return digest(JSON.stringify(targets.map(([id]) => id).sort()));
}

function wordsOf(filters: Filters): string {
  const given = Object.entries(filters).flatMap(([name, value]) => [value ?? []].flat().map((one) => `${name}=${one}`));
  return given.join(' ');
}
