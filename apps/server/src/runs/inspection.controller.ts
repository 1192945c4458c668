import { Controller } from '@nestjs/common';
import type * as Api from '#libs/client';
import type { IterationView, RunView } from '#libs/engine';
import type { Moment, Page } from '#libs/history';
import { BusController } from '../http/controller.js';
import { Route, Sent } from '../http/route.js';
import { object, orNull, page, ref, whole } from '../http/shapes.js';
import {
  GetAudit,
  GetMoment,
  GetStep,
  ListEvents,
  ListIterations,
  ListSteps,
  SearchRun,
  type Found,
} from './inspect.queries.js';
import { GetRunSource, ReplayRun } from './runs.queries.js';

@Controller()
export class InspectionController extends BusController {
  @Route('GET /v1/runs/:id/source', GetRunSource, 'Get what a run was started on', { reply: ref('RunSource') })
  source(@Sent() query: GetRunSource): Promise<Api.RunSource> {
    return this.bus.send(query);
  }

  @Route('GET /v1/runs/:id/steps', ListSteps, 'List executions, in order of starting', { reply: page('ListedStep') })
  steps(@Sent() query: ListSteps): Promise<Page<Api.ListedStep>> {
    return this.bus.send(query);
  }

  @Route('GET /v1/runs/:id/steps/:key', GetStep, 'Get one execution, uncut', { reply: ref('Step') })
  step(@Sent() query: GetStep): Promise<Api.Step> {
    return this.bus.send(query);
  }

  @Route('GET /v1/runs/:id/steps/:key/iterations', ListIterations, "List one activation's iterations", {
    reply: page('Iteration'),
  })
  iterations(@Sent() query: ListIterations): Promise<Page<IterationView>> {
    return this.bus.send(query);
  }

  @Route('GET /v1/runs/:id/events', ListEvents, "List a run's events", { reply: page('Event') })
  events(@Sent() query: ListEvents): Promise<Page<Api.ListedEvent>> {
    return this.bus.send(query);
  }

  @Route('GET /v1/runs/:id/moment', GetMoment, 'See a run just after one of its events', { reply: ref('Moment') })
  moment(@Sent() query: GetMoment): Promise<Moment> {
    return this.bus.send(query);
  }

  @Route('POST /v1/runs/:id/search', SearchRun, 'Find an event; by expression, with the admin role', {
    reply: object<Found>({ revision: orNull(whole) }),
  })
  search(@Sent() query: SearchRun): Promise<Found> {
    return this.bus.send(query);
  }

  @Route('GET /v1/runs/:id/audit', GetAudit, 'Get the audit trace', { reply: ref('Audit') })
  audit(@Sent() query: GetAudit): Promise<Api.Audit> {
    return this.bus.send(query);
  }

  @Route('POST /v1/runs/:id/replay', ReplayRun, 'Decide a run again from its events', { reply: ref('Run') })
  replay(@Sent() query: ReplayRun): Promise<RunView> {
    return this.bus.send(query);
  }
}
