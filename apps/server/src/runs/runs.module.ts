import { Module } from '@nestjs/common';
import { FollowRunHandler } from './follow-run.query.js';
import { INSPECT_QUERIES } from './inspect.queries.js';
import { InspectionController } from './inspection.controller.js';
import { LiveController } from './live.controller.js';
import { RunsController } from './runs.controller.js';
import { RUN_QUERIES } from './runs.queries.js';
import { START_COMMANDS } from './start.commands.js';
import { STEER_COMMANDS } from './steer.commands.js';

@Module({
  controllers: [RunsController, InspectionController, LiveController],
  providers: [...START_COMMANDS, ...STEER_COMMANDS, ...RUN_QUERIES, ...INSPECT_QUERIES, FollowRunHandler],
})
export class RunsModule {}
