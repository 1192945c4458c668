import { Injectable } from '@nestjs/common';
import { Command, CommandBus, QueryBus, type Query } from '@nestjs/cqrs';
import { Turns } from '#libs/runtime';
import { AuditTrail } from '../core/audit-trail.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { Metrics } from '../core/metrics.js';
import { Quotas } from '../core/quotas.js';
import type { Message } from './message.js';
import type { Operation } from './operation.js';
import { problemOf } from './problem.js';

/** Sends the commands and queries of every transport and trigger, and bounds, measures and logs them. */
@Injectable()
export class Bus {
  readonly #turns = new Turns();

  constructor(
    private readonly commands: CommandBus,
    private readonly queries: QueryBus,
    private readonly lifecycle: Lifecycle,
    private readonly quotas: Quotas,
    private readonly metrics: Metrics,
    private readonly trail: AuditTrail,
    private readonly log: Log,
  ) {}

  async send<Result>(message: Message & (Command<Result> | Query<Result>)): Promise<Result> {
    const { organisation, name } = message.caller;
    const call = message.constructor.name;
    const began = performance.now();
    this.lifecycle.demandRunning();
    this.quotas.calls.take(organisation);
    let code = 'ok';
    try {
      // Calls that arrive together then share their reads of the store.
      await this.#turns.next();
      return await (message instanceof Command
        ? this.#execute<Result>(message)
        : this.queries.execute(message as Query<Result>));
    } catch (error) {
      ({ code } = problemOf(error));
      throw error;
    } finally {
      const ms = performance.now() - began;
      this.quotas.calls.give(organisation);
      this.metrics.calls.observe({ call, code }, ms / 1000);
      this.log.debug({ call, organisation, key: name, code, ms });
    }
  }

  #execute<Result>(message: Message & Command<Result>): Promise<Result> {
    const { audit } = (message.constructor as Operation).declaration;
    if (!audit) return this.commands.execute(message);
    return this.trail.record(
      message.caller,
      { action: audit.action, subject: fieldOf(message.input, audit.subject) },
      () => this.commands.execute(message),
      (result) => fieldOf(result, audit.result),
    );
  }
}

function fieldOf(value: unknown, name: string | undefined): string | null {
  return name === undefined ? null : ((value as Record<string, string | number | undefined>)[name]?.toString() ?? null);
}
