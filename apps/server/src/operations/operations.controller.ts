import { Controller, Get } from '@nestjs/common';
import { ApiOperation } from '@nestjs/swagger';
import { Directory } from '../core/directory.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Open } from '../http/guards.js';

@Controller()
export class OperationsController {
  constructor(
    private readonly lifecycle: Lifecycle,
    private readonly directory: Directory,
  ) {}

  @Get('health')
  @Open()
  @ApiOperation({ operationId: 'GetHealth', summary: 'Say whether the server is ready and can read its store' })
  async health(): Promise<{ status: 'ok' }> {
    this.lifecycle.demandRunning();
    await this.directory.sync();
    return { status: 'ok' };
  }
}
