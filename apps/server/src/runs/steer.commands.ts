import { CommandHandler } from '@nestjs/cqrs';
import type { RunView } from '#libs/engine';
import { toText } from '#libs/expression';
import { TenantHandler } from '../bus/handler.js';
import { command } from '../bus/message.js';
import { AnswerDto, EmitDto, RunDto } from './runs.dto.js';
import { shownNow } from './waiting.js';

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
    return shownNow(await this.tenantOf(caller).runtime.answer(id, answer));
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
    return this.tenantOf(caller).runtime.mailboxes.emit({ event, correlation: toText(correlation), data, id });
  }
}

export const STEER_COMMANDS = [
  ...[AnswerApprovalHandler, CancelRunHandler, PauseRunHandler],
  ...[ResumeRunHandler, StepRunHandler, EmitEventHandler],
];
