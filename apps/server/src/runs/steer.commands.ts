import { CommandHandler } from '@nestjs/cqrs';
import { waitingAt, type RunState, type RunView } from '#libs/engine';
import { toText } from '#libs/expression';
import { TenantHandler } from '../bus/handler.js';
import { command } from '../bus/message.js';
import { AnswerDto, EmitDto, RunDto } from './runs.dto.js';
import { shownState } from './shown.js';
import { shownNow } from './waiting.js';

/** How long an answer for a child run waits for the parent to hear of it. The answer is stored either way. */
const REPORT_MS = 2000;
/** If each answer listed all that are left, answering thousands would take time by their square. */
const WAITING_SHOWN = 100;

export type Emitted = { id: string; repeated: boolean };

export class AnswerApproval extends command('run', AnswerDto)<RunView> {}
export class CancelRun extends command('run', RunDto)<RunView> {}
export class PauseRun extends command('run', RunDto)<RunView> {}
export class ResumeRun extends command('run', RunDto)<RunView> {}
export class StepRun extends command('run', RunDto)<RunView> {}
export class EmitEvent extends command('run', EmitDto)<Emitted> {}

@CommandHandler(AnswerApproval)
class AnswerApprovalHandler extends TenantHandler {
  async execute({ caller, input: { id, key, decision, payload = null } }: AnswerApproval): Promise<RunView> {
    const answer = { type: 'approval_answered', key, decision, payload, by: caller.name } as const;
    const run = await this.tenantOf(caller).runtime.answer(id, answer);
    const shown = (state: RunState): RunView => shownState(state, WAITING_SHOWN);
    if (!key.includes('/')) return run.when(() => true, shown);
    return run.when((state) => !waitingAt(state, key), shown, AbortSignal.timeout(REPORT_MS));
  }
}

@CommandHandler(CancelRun)
class CancelRunHandler extends TenantHandler {
  async execute({ caller, input }: CancelRun): Promise<RunView> {
    return shownNow(await this.tenantOf(caller).runtime.cancel(input.id));
  }
}

@CommandHandler(PauseRun)
class PauseRunHandler extends TenantHandler {
  async execute({ caller, input }: PauseRun): Promise<RunView> {
    return shownNow(await this.tenantOf(caller).runtime.steer(input.id, 'pause'));
  }
}

@CommandHandler(ResumeRun)
class ResumeRunHandler extends TenantHandler {
  async execute({ caller, input }: ResumeRun): Promise<RunView> {
    return shownNow(await this.tenantOf(caller).runtime.steer(input.id, 'resume'));
  }
}

@CommandHandler(StepRun)
class StepRunHandler extends TenantHandler {
  async execute({ caller, input }: StepRun): Promise<RunView> {
    return shownNow(await this.tenantOf(caller).runtime.steer(input.id, 'step'));
  }
}

@CommandHandler(EmitEvent)
class EmitEventHandler extends TenantHandler {
  execute({ caller, input: { event, correlation, data, id } }: EmitEvent): Promise<Emitted> {
    const { mailboxes } = this.tenantOf(caller).runtime;
    return mailboxes.emit({ event, correlation: toText(correlation), data, id: id?.toString() });
  }
}

export const STEER_COMMANDS = [
  AnswerApprovalHandler,
  CancelRunHandler,
  PauseRunHandler,
  ResumeRunHandler,
  StepRunHandler,
  EmitEventHandler,
];
