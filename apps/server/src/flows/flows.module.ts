import { Module } from '@nestjs/common';
import { CheckExpressionHandler } from './check-expression.query.js';
import { FlowFolder } from './flow-folder.js';
import { FLOW_COMMANDS } from './flows.commands.js';
import { FlowsController } from './flows.controller.js';
import { FLOW_QUERIES } from './flows.queries.js';
import { LimitChanges } from './limit-changes.js';

@Module({
  controllers: [FlowsController],
  providers: [...FLOW_COMMANDS, ...FLOW_QUERIES, CheckExpressionHandler, FlowFolder, LimitChanges],
  exports: [LimitChanges],
})
export class FlowsModule {}
