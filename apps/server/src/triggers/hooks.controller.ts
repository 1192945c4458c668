import { randomBytes } from 'node:crypto';
import { Controller, HttpCode, Inject, Param, Post, Res } from '@nestjs/common';
import { ApiOperation, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { canonical, compileExpression, ExpressionError } from '#libs/expression';
import type { PlanReply, PlanWebhook } from '#libs/flow';
import { setKey, type Json, type JsonObject } from '#libs/json';
import { Refusal, type Clock } from '#libs/runtime';
import { Bus } from '../bus/bus.js';
import { problem } from '../bus/problem.js';
import { Directory } from '../core/directory.js';
import { CLOCK } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { Tenants } from '../core/tenants.js';
import { Vault } from '../core/vault.js';
import { BodyPipe, Call, type HttpCall } from '../http/body.pipe.js';
import { Open } from '../http/guards.js';
import { sendProblem } from '../http/problems.js';
import { bytesOf, goneSignalOf, startRequestOf } from '../http/request.js';
import { StartRun } from '../runs/start.commands.js';
import { deliveredBody, isForm } from './delivered-body.js';
import { answerOf, sendAnswer, type EndedRun } from './flow-reply.js';
import { senderOf, TOLERANCE_SECONDS, verify, type Delivery } from './senders.js';

type Hook = PlanWebhook & { key: string; version: number; alwaysQueue?: boolean };
type Address = { organisation: string; flow: string };

/** Signs for a flow that has no webhook, so that its refusal takes the same work. */
const DECOY_KEY = randomBytes(32).toString('hex');

@ApiTags('Triggers')
@Controller()
export class HooksController {
  constructor(
    @Inject(CLOCK) private readonly clock: Clock,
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
    @Param('flow') flow: string,
    @Call(BodyPipe) { request: http }: HttpCall,
    @Res() response: FastifyReply,
  ): Promise<void> {
    const delivery = deliveryOf(http);
    const hook = await this.#verifiedHook({ organisation, flow }, delivery);
    const sender = senderOf(hook);
    const body = await deliveredBody(http, sender);
    const probed = sender.answerToProbe?.(delivery, body);
    if (probed !== undefined) return sendAnswer({ status: 200, body: probed }, response);

    const { dedupe_expr, version, alwaysQueue, reply } = hook;
    const request = startRequestOf(http, body, hook.signature_header);
    const id = dedupe_expr === undefined ? sender.idOf?.(delivery, body) : read(dedupe_expr, request, 'dedupe_expr');
    const wait = reply && (reply.timeout_seconds ?? sender.replySeconds);
    const input = { name: flow, version, inputs: inputsOf(hook, request), wait };
    const traceparent = http.headers.traceparent?.toString();
    const context = { request, once: onceOf(id), alwaysQueue, traceparent, signal: reply && goneSignalOf(response) };
    const run = await this.bus.send(new StartRun({ organisation, name: 'webhook', role: 'run' }, input, context));

    if (reply && run.ended_at) return this.#answer({ organisation, flow }, reply, run, response);
    if (sender.wantsEmptyReceipt && isForm(http)) return sendAnswer({ status: 200, body: null }, response);
    // The sender has no key, so it learns nothing of the run but its id.
    void response.code(202).send({ id: run.id });
  }

  async #answer(address: Address, reply: PlanReply, run: EndedRun, response: FastifyReply): Promise<void> {
    try {
      sendAnswer(await answerOf(reply, run, this.tenants.of(address.organisation).runtime), response);
    } catch (error) {
      const about = { ...address, run: run.id, status: run.status };
      this.log.warn(about, `A webhook's reply cannot be made. ${(error as Error).message}`);
      sendProblem(response, problem(500, 'no_reply', `Run ${run.id} ended with no reply.`));
    }
  }

  async #verifiedHook(address: Address, delivery: Delivery): Promise<Hook> {
    const hook = await this.#hookOf(address);
    const verdict = verify(delivery, hook ?? {}, hook?.key ?? DECOY_KEY, this.clock.now());
    if (hook && verdict === 'genuine') return hook;
    if (verdict === 'stale')
      this.log.warn(address, `A delivery was signed more than ${TOLERANCE_SECONDS} s from this server's time.`);
    throw Refusal.of('unauthorised', 'There is no such webhook, or the signature is wrong or out of date.');
  }

  async #hookOf({ organisation, flow: name }: Address): Promise<Hook | undefined> {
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

function deliveryOf(request: FastifyRequest): Delivery {
  return { headers: request.headers, bytes: bytesOf(request) };
}

/** An empty value tells no two deliveries apart, and must not make them all one. */
function onceOf(id: Json = null): string | undefined {
  return id === null || id === '' ? undefined : `delivery ${canonical(id)}`;
}

/** An input that comes out as null is left to its default. */
function inputsOf({ inputs = {} }: Hook, request: JsonObject): JsonObject {
  const values: JsonObject = {};
  for (const [name, source] of Object.entries(inputs)) {
    const value = read(source, request, `the webhook's input ${name}`);
    if (value !== null) setKey(values, name, value);
  }
  return values;
}

function read(source: string, request: JsonObject, field: string): Json {
  try {
    return compileExpression(source).evaluate(new Map([['start', request]]));
  } catch (error) {
    if (error instanceof ExpressionError) throw Refusal.of('expression_error', `In ${field}: ${error.message}`);
    throw error;
  }
}
