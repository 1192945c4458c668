import { Injectable } from '@nestjs/common';
import { CommandBus } from '@nestjs/cqrs';
import type { PassedOver } from '#libs/client';
import { digest, Refusal, type Runtime } from '#libs/runtime';
import { problemOf } from '../bus/problem.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Tenants } from '../core/tenants.js';
import { Pruning } from '../runs/pruning.js';
import { RetryRun } from '../runs/start.commands.js';
import type { JobOrder, JobStream, Target } from './job.js';

/** How long the next batch waits for the retries or compensations that this one has set going. */
const SETTLE_MS = 2000;

/** What a job does to its runs. Doing a batch again, as after a crash, has the same effect and gives the same answer. */
@Injectable()
export class JobActions {
  constructor(
    private readonly commands: CommandBus,
    private readonly tenants: Tenants,
    private readonly pruning: Pruning,
    private readonly lifecycle: Lifecycle,
  ) {}

  /** Gives the runs that were passed over. It throws if the batch should be tried again. */
  async actOn({ id: jobId, start }: JobStream, targets: Target[]): Promise<PassedOver[]> {
    const order = start!;
    const { runtime } = this.tenants.of(order.caller.organisation);
    const starts = await Promise.all(targets.map(([id]) => runtime.reader.startOf(id)));
    const taken = new Set(targets.filter(([, since], index) => (starts[index]?.at ?? 0) > since).map(([id]) => id));
    const ids = targets.map(([id]) => id);
    if (order.action === 'delete')
      return this.#delete(
        order,
        ids.filter((id) => !taken.has(id)),
      );

    const outcomes = await Promise.allSettled(
      ids.map(async (id) => {
        if (taken.has(id)) throw Refusal.of('unknown_run', `Run ${id} has been deleted, and a new run has its id.`);
        const busy = await (order.action === 'retry' ? this.#retry(order, jobId, id) : cancel(runtime, id));
        await runtime.watchRun(busy, { until: 'rest', read: () => {}, timeoutMs: SETTLE_MS });
      }),
    );
    // A closing runtime refuses calls that the next server will take.
    this.lifecycle.demandRunning();
    return outcomes.flatMap((outcome, index) =>
      outcome.status === 'rejected' ? [passedOver(ids[index]!, outcome.reason)] : [],
    );
  }

  /** A job's deletes leave the tidying of the store to its end. */
  async finish({ action, caller: { organisation } }: JobOrder): Promise<void> {
    if (action === 'delete') await this.pruning.prune({ before: 0, runs: { organisation, ids: [] } });
  }

  /** The retry's id follows from the job and the run, which is what makes the retry happen once. */
  async #retry({ caller, version }: JobOrder, jobId: string, run: string): Promise<string> {
    const id = `retry-${digest(`${jobId} ${run}`)}`;
    await this.commands.execute(new RetryRun(caller, { run, id, version }, { unlessRetried: true }));
    return id;
  }

  async #delete({ caller: { organisation }, force }: JobOrder, ids: string[]): Promise<PassedOver[]> {
    const left: PassedOver[] = [];
    const onRefused = (id: string, refusal: Refusal): void => void left.push(passedOver(id, refusal));
    await this.pruning.prune({ before: 0, runs: { organisation, ids, force, onRefused }, tidy: false });
    return left.filter(({ code }) => code !== 'unknown_run');
  }
}

async function cancel(runtime: Runtime, id: string): Promise<string> {
  const run = await runtime.cancel(id);
  const status = await runtime.watchRun(run, { read: ({ ending, stop }) => ending && (stop?.status ?? 'completed') });
  if (status !== undefined && status !== 'cancelled') throw Refusal.of('ended', `Run ${id} had already ended.`);
  return id;
}

/** Throws an error that says nothing about the run, such as that the store is busy. */
function passedOver(id: string, error: unknown): PassedOver {
  const { status, code, detail } = problemOf(error);
  if (status === 429 || status >= 500) throw error;
  return { id, code, message: detail.slice(0, 500) };
}
