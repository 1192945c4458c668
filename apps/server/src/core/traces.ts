import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import type { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import { hostProvider } from '#libs/handlers';
import { Tracing } from '#libs/runtime';
import { Settings } from '../settings.js';
import { Log } from './log.js';

/** Sends spans where the `OTEL_*` settings say, unless the process has a provider of its own. */
@Injectable()
export class Traces implements OnModuleInit, OnApplicationShutdown {
  #provider: BasicTracerProvider | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly log: Log,
  ) {}

  of(organisation: string): Tracing {
    return new Tracing(() => this.#provider ?? hostProvider(), { 'eddy.organisation': organisation });
  }

  async onModuleInit(): Promise<void> {
    const { settings, log } = this;
    const otlp = (name: string): string | undefined =>
      settings.text(`OTEL_EXPORTER_OTLP_TRACES_${name}`) ?? settings.text(`OTEL_EXPORTER_OTLP_${name}`);
    const exporter = settings.text('OTEL_TRACES_EXPORTER')?.toLowerCase() ?? (otlp('ENDPOINT') ? 'otlp' : 'none');
    if (exporter === 'none' || settings.text('OTEL_SDK_DISABLED')?.toLowerCase() === 'true' || hostProvider()) return;
    // A platform may set these for all its programs, so a value that Eddy cannot follow does not stop the server.
    if (!exporter.split(/\s*,\s*/).includes('otlp'))
      return log.warn(`No traces are sent. OTEL_TRACES_EXPORTER must be otlp or none; got "${exporter}".`);
    const protocol = otlp('PROTOCOL')?.toLowerCase() ?? 'http/protobuf';
    if (protocol !== 'http/protobuf' && protocol !== 'http/json')
      return log.warn(`No traces are sent. The OTLP protocol must be http/protobuf or http/json; got "${protocol}".`);
    // The exporter would pass over a bad address in silence, and send to its default one.
    if (!/^https?:$/.test(URL.parse(otlp('ENDPOINT') ?? 'http://localhost')?.protocol ?? ''))
      return log.warn('No traces are sent. The OTLP endpoint must be like http://collector:4318.');
    this.#provider = (await import('./otlp.js')).otlpProvider(protocol, log);
  }

  /** This comes after the runs are released, which ends their last spans. A failure to send has been logged. */
  async onApplicationShutdown(): Promise<void> {
    await this.#provider?.shutdown().catch(() => {});
  }
}
