import { Controller, Get, Headers, Param } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { BrokerView } from '#libs/handlers';
import { Open } from '../http/guards.js';
import { VIEW_PATH } from './broker-link.js';
import { Workforces } from './workforces.js';

/** Tells the other servers of a cluster what the workers of this server's broker are doing. */
@Controller()
@ApiExcludeController()
export class BrokerController {
  constructor(private readonly workforces: Workforces) {}

  @Get(`${VIEW_PATH}/:organisation`)
  @Open()
  async view(
    @Param('organisation') organisation: string,
    @Headers('authorization') authorization?: string,
  ): Promise<BrokerView> {
    return (await this.workforces.officeFor(organisation, authorization)).broker.view;
  }
}
