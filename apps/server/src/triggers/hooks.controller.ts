import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { Controller, HttpCode, Param, Post } from '@nestjs/common';
import { ApiOperation, ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { canonical, compileExpression, ExpressionError } from '#libs/expression';
import type { JsonObject } from '#libs/json';
import type { StartNode } from '#libs/flow';
import { Refusal } from '#libs/runtime';
import { Bus } from '../bus/bus.js';
import { Directory } from '../core/directory.js';
import { Log } from '../core/log.js';
import { Tenants } from '../core/tenants.js';
import { Vault } from '../core/vault.js';
import { BodyPipe, Call, type HttpCall } from '../http/body.pipe.js';
import { Open } from '../http/guards.js';
import { bytesOf, startRequestOf } from '../http/request.js';
import { StartRun } from '../runs/start.commands.js';
import { deliveredBody } from './delivered-body.js';

type Hook = NonNullable<StartNode['webhook']> & { key: string; version: number; alwaysQueue?: boolean };

const SIGNATURE = /^(?:sha256=)?([\da-f]{64})$/i;
/** Signs for a flow that has no webhook, so that its refusal takes the same work. */
const DECOY_KEY = randomBytes(32);

@ApiTags('Triggers')
@Controller()
export class HooksController {
  constructor(
    private readonly directory: Directory,
    private readonly tenants: Tenants,
    private readonly vault: Vault,
    private readonly bus: Bus,
    private readonly log: Log,
  ) {}

  @Post('/hooks/:org/:flow')
  @Open({ anyQuery: true })
  @HttpCode(202)
  @ApiOperation({ summary: 'Start a run from a signed request', security: [] })
  async deliver(
    @Param('org') organisation: string,
    @Param('flow') name: string,
    @Call(BodyPipe) { request: delivery }: HttpCall,
  ): Promise<{ id: string }> {
    const hook = await this.#hookOf(organisation, name);
    if (!isSigned(delivery, hook) || !hook)
      throw Refusal.of('unauthorised', 'There is no such webhook, or the signature does not match the body.');

    const request = startRequestOf(delivery, deliveredBody(delivery), hook.signature_header);
    const caller = { organisation, name: 'webhook', role: 'run' } as const;
    const context = { request, once: onceOf(hook, request), alwaysQueue: hook.alwaysQueue };
    // The sender has no key, so it learns nothing of the run but its id.
    const { id } = await this.bus.send(new StartRun(caller, { name, version: hook.version }, context));
    return { id };
  }

  async #hookOf(organisation: string, name: string): Promise<Hook | undefined> {
    await Promise.all([this.directory.sync(), this.vault.sync()]);
    if (!this.directory.organisations.has(organisation)) return undefined;
    try {
      const { flows } = this.tenants.of(organisation);
      const { flow } = await flows.find(name);
      const { start, version } = flow;
      if (!start?.webhook) return undefined;
      const key = this.vault.read(organisation, start.webhook.secret);
      if (!key) throw Refusal.of('unknown_secret', `The secret ${start.webhook.secret} has no value.`);
      const { bundle } = flows.compiled(flow);
      const alwaysQueue = bundle?.plans[bundle.entry]!.concurrency?.queues_deliveries;
      return { ...start.webhook, key, version, alwaysQueue };
    } catch (error) {
      if (!(error instanceof Refusal) || error.code === 'stopping') throw error;
      if (error.code !== 'unknown_flow')
        this.log.warn({ organisation, flow: name }, `A delivery cannot be checked. ${error.message}`);
      return undefined;
    }
  }
}

function isSigned(delivery: FastifyRequest, hook: Hook | undefined): boolean {
  const expected = createHmac('sha256', hook?.key ?? DECOY_KEY)
    .update(bytesOf(delivery))
    .digest();
  const given = SIGNATURE.exec(String(delivery.headers[hook?.signature_header.toLowerCase() ?? '']))?.[1];
  return given !== undefined && timingSafeEqual(Buffer.from(given, 'hex'), expected);
}

/** An empty value tells no two deliveries apart, and must not make them all one. */
function onceOf({ dedupe_expr }: Hook, request: JsonObject): string | undefined {
  if (dedupe_expr === undefined) return undefined;
  try {
    const value = compileExpression(dedupe_expr).evaluate(new Map([['start', request]]));
    return value === null || value === '' ? undefined : `delivery ${canonical(value)}`;
  } catch (error) {
    if (error instanceof ExpressionError) throw Refusal.of('expression_error', `In dedupe_expr: ${error.message}`);
    throw error;
  }
}
