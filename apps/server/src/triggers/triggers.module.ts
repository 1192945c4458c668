import { Module } from '@nestjs/common';
import { HooksController } from './hooks.controller.js';
import { Scheduler } from './scheduler.js';

@Module({ controllers: [HooksController], providers: [Scheduler] })
export class TriggersModule {}
