import { Injectable } from '@nestjs/common';
import { CommandHandler } from '@nestjs/cqrs';
import type { RunStarted, RunView } from '#libs/engine';
import type { PlanBundle } from '#libs/flow';
import { Refusal, type RetryFlow } from '#libs/runtime';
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

/** What the server asks of every new run, whether it is a start or a retry. */
@Injectable()
class LaunchHandler {
  constructor(
    protected readonly tenants: Tenants,
    private readonly vault: Vault,
    private readonly infrastructure: Infrastructure,
  ) {}

  /** A secret may have been stored through another server just now. */
  protected syncSecrets(): Promise<void> {
    return this.vault.sync();
  }

  /** Not asked of a repeat, which gets its run even if the flow could no longer start one. */
  protected demandStartable(entry: Entry | undefined): void {
    this.infrastructure.demandRoom?.();
    if (entry?.archived) throw Refusal.of('archived', `The flow ${entry.latest.name} is archived. Restore it first.`);
  }
}

@CommandHandler(StartRun)
class StartRunHandler extends LaunchHandler {
  async execute({ caller, input, context }: StartRun): Promise<RunView> {
    const { name, inputs, breakpoints, id, idempotency_key, wait } = input;
    if (id !== undefined && idempotency_key !== undefined)
      throw Refusal.of('usage', 'Give an id or an idempotency key, not both.');
    const { runtime, flows } = this.tenants.of(caller.organisation);
    const { entry, flow } = await flows.find(name, input.version);
    const compiled = flows.compiled(flow);
    if (compiled.readsSecrets) await this.syncSecrets();

    const bundle = (): PlanBundle => {
      this.demandStartable(entry);
      return bundleOf(compiled);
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
class RetryRunHandler extends LaunchHandler {
  async execute({ caller, input, context }: RetryRun): Promise<RunView> {
    const { run, version, wait, id, from, keep, breakpoints } = input;
    const { runtime, flows } = this.tenants.of(caller.organisation);
    const flowFor = async ({ flow: name }: RunStarted): Promise<RetryFlow | undefined> => {
      await this.syncSecrets();
      // A run that the command or the library started in this folder may be of a flow that the server does not have.
      this.demandStartable((await flows.all()).find(({ latest }) => latest.name === name));
      if (version === undefined) return undefined;
      const { flow } = await flows.find(name, version === 'latest' ? undefined : version);
      return { bundle: bundleOf(flows.compiled(flow)), version: flow.version };
    };
    return shownWithin(
      runtime,
      await runtime.retry(run, { id, from, keep, breakpoints, flow: flowFor }),
      wait,
      context,
    );
  }
}

function bundleOf({ bundle, diagnostics }: Compiled): PlanBundle {
  if (!bundle) throw new InvalidFlow(diagnostics);
  return bundle;
}

export const START_COMMANDS = [StartRunHandler, RetryRunHandler];
