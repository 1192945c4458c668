import { z } from 'zod';
import { waitingAt, type RunView } from '#libs/engine';
import { toText } from '#libs/expression';
import { BigInteger } from '#libs/json';
import { TenantHandler } from '../bus/handler.js';
import { command, Handles } from '../bus/operation.js';
import { boolean, message, string } from '../schema/replies.js';
import { flag, request, text, TEXT_MAX, texts, value } from '../schema/requests.js';
import * as schemas from './runs.schemas.js';
import { shownState } from './shown.js';

/** How long an answer for a child run waits for the parent to hear of it. The answer is stored either way. */
const REPORT_MS = 2000;
/** If each answer listed all that are left, answering thousands would take time by their square. */
const WAITING_SHOWN = 100;

const textOrNumber = z
  .custom<string | number | BigInteger>(
    (given) => typeof given === 'string' || typeof given === 'number' || given instanceof BigInteger,
    { error: ({ input }) => (input === undefined ? undefined : 'must be text or a number') },
  )
  .meta({ anyOf: [{ type: 'string' }, { type: 'number' }], wire: { proto: 'string' } });

export class AnswerApproval extends command({
  summary: 'Approve or reject what a run waits for',
  role: 'run',
  route: 'POST /v1/runs/:id/approvals',
  request: request(
    {
      id: schemas.runId,
      key: schemas.stepKey,
      decision: z.enum(['approved', 'rejected']).describe('The answer.'),
      payload: value('The data that goes with the answer.').optional(),
      partial: flag('Lets the payload of a rejection lack fields that its schema requires.'),
      on_behalf_of: text("The person who decided. It is recorded beside the key's name, and grants nothing.", {
        max: 200,
      }).optional(),
    },
    'AnswerRequest',
  ),
  reply: schemas.Run,
  tool: { name: 'eddy_approve', advice: 'The first decision is final.' },
}) {}

@Handles(AnswerApproval)
export class AnswerApprovalHandler extends TenantHandler {
  async execute({ caller, input }: AnswerApproval): Promise<RunView> {
    const { id, key, decision, payload = null, partial, on_behalf_of } = input;
    const answer = {
      type: 'approval_answered',
      key,
      decision,
      payload,
      partial,
      by: caller.name,
      on_behalf_of,
    } as const;
    const { runtime } = this.tenantOf(caller);
    return runtime.watchRun(await runtime.answer(id, answer), {
      until: (state) => !waitingAt(state, key),
      read: (state) => shownState(state, WAITING_SHOWN),
      timeoutMs: REPORT_MS,
    });
  }
}

export class CancelRun extends command({
  summary: 'Cancel a run',
  role: 'run',
  route: 'POST /v1/runs/:id/cancel',
  audit: { action: 'cancel', subject: 'id' },
  request: schemas.RunRequest,
  reply: schemas.Run,
  tool: { name: 'eddy_cancel_run' },
}) {}

@Handles(CancelRun)
export class CancelRunHandler extends TenantHandler {
  async execute({ caller, input }: CancelRun): Promise<RunView> {
    const { runtime } = this.tenantOf(caller);
    return runtime.watchRun(await runtime.cancel(input.id), { read: shownState });
  }
}

export class PauseRun extends command({
  summary: 'Pause a run',
  role: 'run',
  route: 'POST /v1/runs/:id/pause',
  request: schemas.RunRequest,
  reply: schemas.Run,
}) {}

@Handles(PauseRun)
export class PauseRunHandler extends TenantHandler {
  async execute({ caller, input }: PauseRun): Promise<RunView> {
    const { runtime } = this.tenantOf(caller);
    return runtime.watchRun(await runtime.steer(input.id, 'pause'), { read: shownState });
  }
}

export class ResumeRun extends command({
  summary: 'Resume a paused run',
  role: 'run',
  route: 'POST /v1/runs/:id/resume',
  request: schemas.RunRequest,
  reply: schemas.Run,
}) {}

@Handles(ResumeRun)
export class ResumeRunHandler extends TenantHandler {
  async execute({ caller, input }: ResumeRun): Promise<RunView> {
    const { runtime } = this.tenantOf(caller);
    return runtime.watchRun(await runtime.steer(input.id, 'resume'), { read: shownState });
  }
}

export class StepRun extends command({
  summary: 'Start one execution of a paused run',
  role: 'run',
  route: 'POST /v1/runs/:id/step',
  request: schemas.RunRequest,
  reply: schemas.Run,
}) {}

@Handles(StepRun)
export class StepRunHandler extends TenantHandler {
  async execute({ caller, input }: StepRun): Promise<RunView> {
    const { runtime } = this.tenantOf(caller);
    return runtime.watchRun(await runtime.steer(input.id, 'step'), { read: shownState });
  }
}

export class SetBreakpoints extends command({
  summary: "Replace a run's breakpoints",
  role: 'run',
  route: 'PUT /v1/runs/:id/breakpoints',
  request: request({
    id: schemas.runId,
    breakpoints: texts('The nodes to pause before. With none, the run has no breakpoint.'),
  }),
  reply: schemas.Run,
}) {}

@Handles(SetBreakpoints)
export class SetBreakpointsHandler extends TenantHandler {
  async execute({ caller, input: { id, breakpoints = [] } }: SetBreakpoints): Promise<RunView> {
    const { runtime } = this.tenantOf(caller);
    return runtime.watchRun(await runtime.setBreakpoints(id, breakpoints), { read: shownState });
  }
}

export class EmitEvent extends command({
  summary: 'Deliver an event to the run that waits for it',
  role: 'run',
  route: 'POST /v1/events',
  request: request(
    {
      event: text("The event's name."),
      correlation: textOrNumber.describe('Says which waiter the event is for.'),
      data: value("The event's data.").optional(),
      id: textOrNumber
        .refine((id) => id !== '' && String(id).length <= TEXT_MAX, `must be 1 to ${TEXT_MAX} characters long`)
        .describe('An event that repeats this id, name and correlation is ignored.')
        .optional(),
    },
    'EmitRequest',
  ),
  reply: message('Emitted', { id: string, repeated: boolean }),
  http: { status: 202 },
}) {}

@Handles(EmitEvent)
export class EmitEventHandler extends TenantHandler {
  execute({ caller, input: { event, correlation, data, id } }: EmitEvent): Promise<{ id: string; repeated: boolean }> {
    const { mailboxes } = this.tenantOf(caller).runtime;
    return mailboxes.emit({ event, correlation: toText(correlation), data, id: id?.toString() });
  }
}
