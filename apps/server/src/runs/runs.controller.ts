import { Controller, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Approval } from '#libs/client';
import type { RunView } from '#libs/engine';
import type { Page, RunSummary } from '#libs/history';
import { BusController } from '../http/controller.js';
import { Route, Sent } from '../http/route.js';
import { flag, object, page, ref, text } from '../http/shapes.js';
import { GetRun, ListApprovals, ListRuns } from './runs.queries.js';
import { RetryRun, StartRun } from './start.commands.js';
import { AnswerApproval, CancelRun, EmitEvent, PauseRun, ResumeRun, StepRun, type Emitted } from './steer.commands.js';

const RUN = { reply: ref('Run') };
const NEW_RUN = { ...RUN, status: 202, query: ['wait'] };

@Controller()
export class RunsController extends BusController {
  @Route('POST /v1/flows/:name/runs', StartRun, 'Start a run', {
    ...NEW_RUN,
    anyQuery: true,
    headers: { idempotency_key: 'Idempotency-Key' },
  })
  start(@Sent() command: StartRun, @Res() reply: FastifyReply): Promise<void> {
    return this.#begin(command, reply);
  }

  @Route('POST /v1/runs/:run/retry', RetryRun, 'Redo an ended run, reusing what succeeded', NEW_RUN)
  retry(@Sent() command: RetryRun, @Res() reply: FastifyReply): Promise<void> {
    return this.#begin(command, reply);
  }

  @Route('GET /v1/runs', ListRuns, 'List runs, newest first', { reply: page('RunSummary') })
  list(@Sent() query: ListRuns): Promise<Page<RunSummary>> {
    return this.bus.send(query);
  }

  @Route('GET /v1/runs/:id', GetRun, 'Get a run, or wait for it to end', RUN)
  get(@Sent() query: GetRun): Promise<RunView> {
    return this.bus.send(query);
  }

  @Route('GET /v1/approvals', ListApprovals, 'List the approvals that wait, oldest first', { reply: page('Approval') })
  approvals(@Sent() query: ListApprovals): Promise<Page<Approval>> {
    return this.bus.send(query);
  }

  @Route('POST /v1/runs/:id/approvals', AnswerApproval, 'Answer an approval', RUN)
  answer(@Sent() command: AnswerApproval): Promise<RunView> {
    return this.bus.send(command);
  }

  @Route('POST /v1/runs/:id/cancel', CancelRun, 'Cancel a run', RUN)
  cancel(@Sent() command: CancelRun): Promise<RunView> {
    return this.bus.send(command);
  }

  @Route('POST /v1/runs/:id/pause', PauseRun, 'Pause a run', RUN)
  pause(@Sent() command: PauseRun): Promise<RunView> {
    return this.bus.send(command);
  }

  @Route('POST /v1/runs/:id/resume', ResumeRun, 'Resume a paused run', RUN)
  resume(@Sent() command: ResumeRun): Promise<RunView> {
    return this.bus.send(command);
  }

  @Route('POST /v1/runs/:id/step', StepRun, 'Start one execution of a paused run', RUN)
  step(@Sent() command: StepRun): Promise<RunView> {
    return this.bus.send(command);
  }

  @Route('POST /v1/events', EmitEvent, 'Deliver an event to the run that waits for it', {
    status: 202,
    reply: object<Emitted>({ id: text, repeated: flag }),
  })
  emit(@Sent() command: EmitEvent): Promise<Emitted> {
    return this.bus.send(command);
  }

  async #begin(command: StartRun | RetryRun, reply: FastifyReply): Promise<void> {
    const run = await this.bus.send(command);
    if (command.input.wait && run.ended_at) reply.code(200);
    else reply.header('location', `/v1/runs/${encodeURIComponent(run.id)}`);
    void reply.send(run);
  }
}
