import { QueryHandler } from '@nestjs/cqrs';
import { NoInput, query } from '../bus/message.js';
import { Metrics } from '../core/metrics.js';

/** They count every organisation's work. */
export class GetMetrics extends query({ role: 'read', firstOrganisation: true }, NoInput)<string> {}

@QueryHandler(GetMetrics)
export class GetMetricsHandler {
  constructor(private readonly metrics: Metrics) {}

  execute(): Promise<string> {
    return this.metrics.registry.metrics();
  }
}
