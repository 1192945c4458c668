import { Module } from '@nestjs/common';
import { McpController } from './mcp.controller.js';
import { Tools } from './tools.js';

@Module({ controllers: [McpController], providers: [Tools] })
export class McpModule {}
