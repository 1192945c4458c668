import { CommandHandler } from '@nestjs/cqrs';
import type { RunView } from '#libs/engine';
import type { PlanBundle } from '#libs/flow';
import { Refusal } from '#libs/runtime';
import { TenantHandler } from '../bus/handler.js';
import { command } from '../bus/message.js';
import { InvalidFlow } from '../bus/problem.js';
import { Infrastructure } from '../core/infrastructure.js';
import { Tenants } from '../core/tenants.js';
import { Vault } from '../core/vault.js';
import type { Compiled, Entry } from '../flows/catalogue.js';
import { RetryRunDto, StartRunDto } from './runs.dto.js';
import { shownWithin } from './waiting.js';

export class StartRun extends command('run', StartRunDto)<RunView> {}
export class RetryRun extends command('run', RetryRunDto)<RunView> {}

@CommandHandler(StartRun)
class StartRunHandler {
  constructor(
    private readonly tenants: Tenants,
    private readonly vault: Vault,
    private readonly infrastructure: Infrastructure,
  ) {}

  async execute({ caller, input, context }: StartRun): Promise<RunView> {
    const { name, inputs, breakpoints, id, idempotency_key, wait } = input;
    if (id !== undefined && idempotency_key !== undefined)
      throw Refusal.of('usage', 'Give an id or an idempotency key, not both.');
    const { runtime, flows } = this.tenants.of(caller.organisation);
    const { entry, flow } = await flows.find(name, input.version);
    const compiled = flows.compiled(flow);
    // The secret may have been stored through another server just now.
    if (compiled.readsSecrets) await this.vault.sync();

    // Not asked for by a repeat, which gets its run even if the flow could no longer start one.
    const bundle = (): PlanBundle => {
      this.infrastructure.demandRoom?.();
      return startable(entry, compiled);
    };
    const { request, scheduled_at, alwaysQueue } = context;
    const options = { id, inputs, version: flow.version, breakpoints, request, scheduled_at, alwaysQueue };
    const key = context.once ? `/${name}/${context.once}` : idempotency_key && `${name}/${idempotency_key}`;
    const run = await (key === undefined ? runtime.start(bundle, options) : runtime.startOnce(key, bundle, options));
    if (run.state.start.flow !== name) throw Refusal.of('conflict', `The id ${run.id} belongs to another flow's run.`);
    return shownWithin(runtime, run, wait, context);
  }
}

@CommandHandler(RetryRun)
class RetryRunHandler extends TenantHandler {
  async execute({ caller, input, context }: RetryRun): Promise<RunView> {
    const { run: old, version, wait, id, from, breakpoints } = input;
    const { runtime, flows } = this.tenantOf(caller);
    this.infrastructure.demandRoom?.();
    let pinned = {};
    if (version !== undefined) {
      const { start } = await runtime.reader.begin(old);
      const { entry, flow } = await flows.find(start.flow, version === 'latest' ? undefined : version);
      pinned = { bundle: startable(entry, flows.compiled(flow)), version: flow.version };
    }
    return shownWithin(runtime, await runtime.retry(old, { id, from, breakpoints, ...pinned }), wait, context);
  }
}

function startable({ archived, latest }: Entry, { bundle, diagnostics }: Compiled): PlanBundle {
  if (archived) throw Refusal.of('archived', `The flow ${latest.name} is archived. Restore it first.`);
  if (!bundle) throw new InvalidFlow(diagnostics);
  return bundle;
}

export const START_COMMANDS = [StartRunHandler, RetryRunHandler];
