import { Module } from '@nestjs/common';
import { FlowFolder } from './flow-folder.js';
import { LimitChanges } from './limit-changes.js';

@Module({ providers: [FlowFolder, LimitChanges], exports: [LimitChanges] })
export class FlowsModule {}
