import { Module } from '@nestjs/common';
import { PeerProgressController } from '../runs/peer-progress.js';
import { ConsoleController } from './console.controller.js';
import { OperationsController } from './operations.controller.js';

@Module({ controllers: [OperationsController, PeerProgressController, ConsoleController] })
export class OperationsModule {}
