import { Controller, Delete, Get, Post, Req, Res } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { problem } from '../bus/problem.js';
import { sendProblem } from '../http/problems.js';
import { jsonOf } from '../http/request.js';
import { VERSION } from '../package.js';
import { Tools } from './tools.js';

/** MCP over streamable HTTP. It keeps no session, so any server of a cluster can answer any request. */
@ApiExcludeController()
@Controller('/mcp')
export class McpController {
  constructor(private readonly tools: Tools) {}

  @Post()
  async post(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    const body = jsonOf(request);
    // Loaded on the first call, since the SDK would slow every start.
    const [{ Server }, { StreamableHTTPServerTransport }, schemas] = await Promise.all([
      import('@modelcontextprotocol/sdk/server/index.js'),
      import('@modelcontextprotocol/sdk/server/streamableHttp.js'),
      import('@modelcontextprotocol/sdk/types.js'),
    ]);
    const { caller } = request;
    const server = new Server({ name: 'eddy', version: VERSION }, { capabilities: { tools: {} } });
    server.setRequestHandler(schemas.ListToolsRequestSchema, ({ params }) => this.tools.list(caller, params?.cursor));
    server.setRequestHandler(schemas.CallToolRequestSchema, ({ params }, { signal }) =>
      this.tools.call(caller, params.name, params.arguments ?? {}, signal),
    );
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
    await server.connect(transport);
    const { raw } = reply.hijack();
    raw.once('close', () => void server.close());
    await transport.handleRequest(request.raw, raw, body);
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
