import { Injectable } from '@nestjs/common';
import type { Job, PassedOver } from '#libs/client';
import { cursorOf, PAGE_SIZE, placeOf, type Page } from '#libs/history';
import { command, Handles, query } from '../bus/operation.js';
import { message, page } from '../schema/replies.js';
import { paging, request } from '../schema/requests.js';
import { Jobs } from './jobs.js';
import * as schemas from './jobs.schemas.js';

const JobRequest = request({ id: schemas.jobId }, 'JobRequest');

@Injectable()
class JobHandler {
  constructor(protected readonly jobs: Jobs) {}
}

export class ListJobs extends query({
  summary: 'List the bulk jobs of the last seven days, newest first',
  role: 'read',
  route: 'GET /v1/jobs',
  request: request({ limit: paging.limit }),
  reply: message('JobList', { items: schemas.Job.array() }),
}) {}

@Handles(ListJobs)
export class ListJobsHandler extends JobHandler {
  async execute({ caller, input: { limit = PAGE_SIZE } }: ListJobs): Promise<{ items: Job[] }> {
    return { items: (await this.jobs.list(caller.organisation, limit)).map(({ view }) => view) };
  }
}

export class GetJob extends query({
  summary: 'Get a bulk job, with its progress',
  role: 'read',
  route: 'GET /v1/jobs/:id',
  request: JobRequest,
  reply: schemas.Job,
}) {}

@Handles(GetJob)
export class GetJobHandler extends JobHandler {
  async execute({ caller, input }: GetJob): Promise<Job> {
    return (await this.jobs.find(caller.organisation, input.id)).view;
  }
}

export class ListPassedOver extends query({
  summary: 'List the runs that a bulk job has passed over, with the reasons',
  role: 'read',
  route: 'GET /v1/jobs/:id/passed-over',
  request: request({ id: schemas.jobId, ...paging }),
  reply: page('PassedOverPage', schemas.PassedOver),
}) {}

@Handles(ListPassedOver)
export class ListPassedOverHandler extends JobHandler {
  async execute({ caller, input: { id, cursor, limit = PAGE_SIZE } }: ListPassedOver): Promise<Page<PassedOver>> {
    const { passedOver } = await this.jobs.find(caller.organisation, id);
    const [from] = placeOf(cursor) ?? [0];
    const to = from + limit;
    return { items: passedOver.slice(from, to), next_cursor: to < passedOver.length ? cursorOf(to) : null };
  }
}

export class StopJob extends command({
  summary: 'Stop a bulk job after its present batch',
  role: 'run',
  route: 'POST /v1/jobs/:id/stop',
  audit: { action: 'stop_job', subject: 'id' },
  request: JobRequest,
  reply: schemas.Job,
}) {}

@Handles(StopJob)
export class StopJobHandler extends JobHandler {
  async execute({ caller, input }: StopJob): Promise<Job> {
    const job = await this.jobs.find(caller.organisation, input.id);
    if (job.endedAt === undefined && !job.isStopping) await job.append({ type: 'stop_requested' });
    return job.view;
  }
}
