import { Module, type DynamicModule } from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import { CqrsModule } from '@nestjs/cqrs';
import { CoreModule, type Foundations } from './core/core.module.js';
import { FlowsModule } from './flows/flows.module.js';
import { GrpcModule } from './grpc/grpc.module.js';
import { Doorkeeper } from './http/doorkeeper.js';
import { ProblemFilter } from './http/problems.js';
import { McpModule } from './mcp/mcp.module.js';
import { OperationsModule } from './operations/operations.module.js';
import { OrganisationsModule } from './organisations/organisations.module.js';
import { RunsModule } from './runs/runs.module.js';
import { TriggersModule } from './triggers/triggers.module.js';

@Module({
  imports: [
    CqrsModule.forRoot(),
    FlowsModule,
    RunsModule,
    OrganisationsModule,
    OperationsModule,
    TriggersModule,
    GrpcModule,
    McpModule,
  ],
  providers: [Doorkeeper, { provide: APP_FILTER, useClass: ProblemFilter }],
})
export class AppModule {
  static on(foundations: Foundations): DynamicModule {
    return { module: AppModule, imports: [CoreModule.on(foundations)] };
  }
}
