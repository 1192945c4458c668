import { Module } from '@nestjs/common';
import { FlowsModule } from '../flows/flows.module.js';
import { HooksController } from './hooks.controller.js';
import { Scheduler } from './scheduler.js';

@Module({ imports: [FlowsModule], controllers: [HooksController], providers: [Scheduler] })
export class TriggersModule {}
