import { Controller, Delete, Get, Post, Res, UseGuards } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { problem } from '../bus/problem.js';
import { BodyPipe, Call, type HttpCall } from '../http/body.pipe.js';
import { sendProblem } from '../http/problems.js';
import { jsonOf } from '../http/request.js';
import { OriginGuard } from './origin.guard.js';
import { Tools } from './tools.js';

/** MCP over streamable HTTP. It keeps no session, so any server of a cluster can answer any request. */
@ApiExcludeController()
@Controller('/mcp')
@UseGuards(OriginGuard)
export class McpController {
  constructor(private readonly tools: Tools) {}

  @Post()
  async post(@Call(BodyPipe) { request }: HttpCall, @Res() reply: FastifyReply): Promise<void> {
    const body = jsonOf(request);
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- The SDK would slow every start, and import() every call.
    const { exchange } = require('./exchange.js') as typeof import('./exchange.js');
    await exchange(this.tools, request.caller, body, request.raw, reply.hijack().raw);
  }

  @Get()
  get(@Res() reply: FastifyReply): void {
    sendProblem(
      reply.header('allow', 'POST'),
      problem(405, 'usage', 'There are no sessions here. Send each call as a POST.'),
    );
  }

  @Delete()
  delete(@Res() reply: FastifyReply): void {
    this.get(reply);
  }
}
