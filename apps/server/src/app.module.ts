import { Module, type DynamicModule } from '@nestjs/common';
import { APP_FILTER, APP_GUARD } from '@nestjs/core';
import { CqrsModule } from '@nestjs/cqrs';
import { OPERATIONS } from './api.js';
import { handlerOf } from './bus/operation.js';
import { CoreModule, type Foundations } from './core/core.module.js';
import { FlowsModule } from './flows/flows.module.js';
import { GrpcModule } from './grpc/grpc.module.js';
import { controllerOf } from './http/controller.js';
import { KeyGuard, QueryGuard } from './http/guards.js';
import { ProblemFilter } from './http/problems.js';
import { JobActions } from './jobs/actions.js';
import { Jobs } from './jobs/jobs.js';
import { McpModule } from './mcp/mcp.module.js';
import { OperationsModule } from './operations/operations.module.js';
import { Pruning } from './runs/pruning.js';
import { TriggersModule } from './triggers/triggers.module.js';

@Module({
  imports: [CqrsModule.forRoot(), FlowsModule, OperationsModule, TriggersModule, GrpcModule, McpModule],
  controllers: OPERATIONS.map(controllerOf),
  providers: [
    ...OPERATIONS.map(handlerOf),
    JobActions,
    Jobs,
    Pruning,
    { provide: APP_GUARD, useClass: KeyGuard },
    { provide: APP_GUARD, useClass: QueryGuard },
    { provide: APP_FILTER, useClass: ProblemFilter },
  ],
})
export class AppModule {
  static on(foundations: Foundations): DynamicModule {
    return { module: AppModule, imports: [CoreModule.on(foundations)] };
  }
}
