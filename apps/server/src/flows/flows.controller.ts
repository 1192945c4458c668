import { Controller, Header, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type * as Api from '#libs/client';
import type { Page, Skip } from '#libs/history';
import { BusController } from '../http/controller.js';
import { Route, Sent } from '../http/route.js';
import { list, mapping, object, page, ref, text } from '../http/shapes.js';
import { CheckExpression } from './check-expression.query.js';
import { ArchiveFlow, CommitFlow, RestoreFlow } from './flows.commands.js';
import * as queries from './flows.queries.js';

@Controller()
export class FlowsController extends BusController {
  @Route('GET /v1/flows', queries.ListFlows, 'List flows by name', { reply: page('FlowSummary') })
  list(@Sent() query: queries.ListFlows): Promise<Page<Api.FlowSummary>> {
    return this.bus.send(query);
  }

  @Route('PUT /v1/flows/:name', CommitFlow, 'Validate a flow and commit a version', {
    text: 'source',
    headers: { if_match: 'If-Match', if_none_match: 'If-None-Match' },
    reply: ref('Commit'),
  })
  commit(@Sent() command: CommitFlow): Promise<Api.Commit> {
    return this.bus.send(command);
  }

  @Route('GET /v1/flows/:name', queries.GetFlow, 'Get a version of a flow', { reply: ref('Flow') })
  async get(@Sent() query: queries.GetFlow, @Res({ passthrough: true }) reply: FastifyReply): Promise<Api.Flow> {
    const flow = await this.bus.send(query);
    reply.header('etag', `"${flow.version}"`);
    return flow;
  }

  @Route('POST /v1/flows/validate', queries.ValidateFlow, 'Validate a flow', {
    text: 'source',
    reply: ref('Validation'),
  })
  validate(@Sent() query: queries.ValidateFlow): Promise<Api.Validation> {
    return this.bus.send(query);
  }

  @Route('POST /v1/flows/validate-expression', CheckExpression, 'Lint an expression, or evaluate it against a run', {
    reply: ref('ExpressionVerdict'),
  })
  checkExpression(@Sent() query: CheckExpression): Promise<Api.ExpressionVerdict> {
    return this.bus.send(query);
  }

  @Route('GET /v1/flows/:name/versions', queries.ListVersions, 'List versions, newest first', {
    reply: page('FlowVersion'),
  })
  versions(@Sent() query: queries.ListVersions): Promise<Page<Api.FlowVersion>> {
    return this.bus.send(query);
  }

  @Route('GET /v1/flows/:name/diff', queries.DiffFlow, 'Compare two versions', { reply: object({ diff: text }) })
  diff(@Sent() query: queries.DiffFlow): Promise<{ diff: string }> {
    return this.bus.send(query);
  }

  @Route('GET /v1/flows/:name/export', queries.ExportFlow, 'Get the text as it was written', {
    reply: { media: 'application/yaml' },
  })
  @Header('content-type', 'application/yaml; charset=utf-8')
  export(@Sent() query: queries.ExportFlow): Promise<string> {
    return this.bus.send(query);
  }

  @Route('POST /v1/flows/:name/archive', ArchiveFlow, 'Stop a flow from being started', { reply: ref('FlowSummary') })
  archive(@Sent() command: ArchiveFlow): Promise<Api.FlowSummary> {
    return this.bus.send(command);
  }

  @Route('POST /v1/flows/:name/restore', RestoreFlow, 'Bring an archived flow back', { reply: ref('FlowSummary') })
  restore(@Sent() command: RestoreFlow): Promise<Api.FlowSummary> {
    return this.bus.send(command);
  }

  @Route('GET /v1/flows/:name/skips', queries.ListSkips, 'List the starts that were skipped', { reply: page('Skip') })
  skips(@Sent() query: queries.ListSkips): Promise<Page<Skip>> {
    return this.bus.send(query);
  }

  @Route('GET /v1/flows/:name/scope', queries.GetScope, 'List what an expression at a node may read', {
    reply: object({ variables: list(ref('Variable')) }),
  })
  scope(@Sent() query: queries.GetScope): Promise<{ variables: Api.Variable[] }> {
    return this.bus.send(query);
  }

  @Route('GET /v1/handlers', queries.ListHandlers, "List the server's handlers", { reply: mapping })
  handlers(@Sent() query: queries.ListHandlers): Promise<Api.HandlerList> {
    return this.bus.send(query);
  }
}
