import { Module } from '@nestjs/common';
import { ConsoleController } from './console.controller.js';
import { OperationsController } from './operations.controller.js';

@Module({ controllers: [OperationsController, ConsoleController] })
export class OperationsModule {}
