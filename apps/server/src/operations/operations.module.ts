import { Module } from '@nestjs/common';
import { PeerProgressController } from '../runs/peer-progress.js';
import { BrokerController } from '../workers/broker.controller.js';
import { ConsoleController } from './console.controller.js';
import { OperationsController } from './operations.controller.js';

@Module({ controllers: [OperationsController, PeerProgressController, BrokerController, ConsoleController] })
export class OperationsModule {}
