import type { IncomingMessage, ServerResponse } from 'node:http';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ErrorCode, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import type { Json } from '#libs/json';
import type { Caller } from '../bus/caller.js';
import { VERSION } from '../package.js';
import type { Tools } from './tools.js';

/** Each server would otherwise make a validator of its own, which takes longer than a short run. */
const OPTIONS = { capabilities: { tools: {} }, jsonSchemaValidator: new AjvJsonSchemaValidator() };

/** Answers one request, with a server that lasts as long as it does. */
export async function exchange(
  tools: Tools,
  caller: Caller,
  body: Json,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const server = new Server({ name: 'eddy', version: VERSION }, OPTIONS);
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => tools.list(caller, params?.cursor));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    const result = await tools.call(caller, params.name, params.arguments ?? {}, signal);
    if (result) return result;
    // The SDK's own error class would put its prefix in the message, and its client adds that again.
    const message = `There is no tool named ${params.name.slice(0, 200)}.`;
    throw Object.assign(new Error(message), { code: ErrorCode.InvalidParams });
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  await server.connect(transport);
  response.once('close', () => void server.close());
  await transport.handleRequest(request, response, body);
}
