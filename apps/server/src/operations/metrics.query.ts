import { prometheusContentType } from 'prom-client';
import { Handles, query } from '../bus/operation.js';
import { Metrics } from '../core/metrics.js';
import { string } from '../schema/replies.js';

export class GetMetrics extends query({
  summary: "Get the metrics, in Prometheus's text format",
  role: 'read',
  route: 'GET /metrics',
  // The metrics count every organisation's work.
  firstOrganisation: true,
  reply: string,
  http: { media: prometheusContentType },
}) {}

@Handles(GetMetrics)
export class GetMetricsHandler {
  constructor(private readonly metrics: Metrics) {}

  execute(): Promise<string> {
    return this.metrics.registry.metrics();
  }
}
