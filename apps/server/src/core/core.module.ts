import { Global, Module, type DynamicModule } from '@nestjs/common';
import type { Handlers } from '#libs/handlers';
import type { Clock } from '#libs/runtime';
import { Bus } from '../bus/bus.js';
import { Settings } from '../settings.js';
import { WorkerGateway } from '../workers/worker-gateway.js';
import { Workforces } from '../workers/workforces.js';
import { Attempts } from './attempts.js';
import { AuditTrail } from './audit-trail.js';
import { Directory } from './directory.js';
import { Follower } from './follower.js';
import { Infrastructure } from './infrastructure.js';
import { CLOCK, Lifecycle } from './lifecycle.js';
import { Log } from './log.js';
import { Metrics } from './metrics.js';
import { ProgressBoard } from './progress-board.js';
import { Quotas } from './quotas.js';
import { HANDLERS, Tenants } from './tenants.js';
import { Traces } from './traces.js';
import { Vault } from './vault.js';

/** These parts are made before Nest starts. */
export interface Foundations {
  settings: Settings;
  log: Log;
  handlers: Handlers;
  infrastructure: Infrastructure;
  lifecycle: Lifecycle;
  clock: Clock;
}

/** Provides the parts that every module may inject. */
@Global()
@Module({})
export class CoreModule {
  static on({ settings, log, handlers, infrastructure, lifecycle, clock }: Foundations): DynamicModule {
    const providers = [
      { provide: Settings, useValue: settings },
      { provide: Log, useValue: log },
      { provide: HANDLERS, useValue: handlers },
      { provide: Infrastructure, useValue: infrastructure },
      { provide: Lifecycle, useValue: lifecycle },
      { provide: CLOCK, useValue: clock },
      Attempts,
      AuditTrail,
      Bus,
      Directory,
      Follower,
      Metrics,
      ProgressBoard,
      Quotas,
      Tenants,
      Traces,
      Vault,
      WorkerGateway,
      Workforces,
    ];
    return { module: CoreModule, providers, exports: providers };
  }
}
