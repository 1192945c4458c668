import { Injectable } from '@nestjs/common';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];

@Injectable()
export class Metrics {
  readonly registry = new Registry();

  readonly calls = new Histogram({
    name: 'eddy_call_seconds',
    help: 'Commands and queries, by name and by how they ended.',
    labelNames: ['call', 'code'],
    buckets: BUCKETS,
    registers: [this.registry],
  });

  readonly problems = new Counter({
    name: 'eddy_http_problems_total',
    help: 'HTTP calls that were answered with a problem.',
    labelNames: ['status'],
    registers: [this.registry],
  });

  readonly faults = new Counter({
    name: 'eddy_faults_total',
    help: 'Errors outside any call: runs that could not go on, and stray throws.',
    labelNames: ['kind'],
    registers: [this.registry],
  });

  constructor() {
    collectDefaultMetrics({ register: this.registry });
  }

  /** Read only when scraped, so it costs nothing in between. A name that ends in `_total` is a counter. */
  report(name: string, help: string, read: () => number): void {
    const collect = (): void => {
      metric.reset();
      metric.inc(read());
    };
    const options = { name, help, registers: [this.registry], collect };
    const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
  }
}
