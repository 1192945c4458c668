import { Controller, Get, Header } from '@nestjs/common';
import { ApiOperation } from '@nestjs/swagger';
import { prometheusContentType } from 'prom-client';
import { Bus } from '../bus/bus.js';
import { Directory } from '../core/directory.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Open, Route, Sent } from '../http/route.js';
import { GetMetrics } from './metrics.query.js';

@Controller()
export class OperationsController {
  constructor(
    private readonly bus: Bus,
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

  @Route('GET /metrics', GetMetrics, 'Get the Prometheus metrics', { reply: { media: 'text/plain' } })
  @Header('content-type', prometheusContentType)
  metrics(@Sent() query: GetMetrics): Promise<string> {
    return this.bus.send(query);
  }
}
