import { Module } from '@nestjs/common';
import { ConsoleController } from './console.controller.js';
import { GetMetricsHandler } from './metrics.query.js';
import { OperationsController } from './operations.controller.js';

@Module({ controllers: [OperationsController, ConsoleController], providers: [GetMetricsHandler] })
export class OperationsModule {}
