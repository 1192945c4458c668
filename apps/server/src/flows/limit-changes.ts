import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { RunStatus } from '#libs/engine';
import { Infrastructure } from '../core/infrastructure.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { Tenants } from '../core/tenants.js';
import type { Committed } from './catalogue.js';

/** The statuses are in the order that a run passes through them, so that no run slips between two listings. */
const BEFORE_ADMISSION = ['entering', 'queued'] as RunStatus[];
const PAGE_RUNS = 1000;
/** Versions that are committed within this time of each other share one pass, since a pass costs as much as a commit. */
const PAUSE_MS = 100;

/** Brings a new version's concurrency limit to the gates at which the flow's runs are queued. */
@Injectable()
export class LimitChanges implements OnModuleDestroy {
  /** The work under way for each organisation. */
  readonly #working = new Map<string, Promise<void>>();

  constructor(
    private readonly tenants: Tenants,
    private readonly infrastructure: Infrastructure,
    private readonly lifecycle: Lifecycle,
    private readonly log: Log,
  ) {}

  /** Works in the background. It is called every second too, which finishes for a server that died after a commit. */
  apply(organisation: string): void {
    const { stopping } = this.lifecycle;
    if (this.#working.has(organisation) || stopping.aborted) return;
    const work = this.#applyAll(organisation).catch((err: unknown) => {
      if (!stopping.aborted) this.log.error({ err, organisation }, 'A concurrency limit cannot be applied for now.');
    });
    this.#working.set(
      organisation,
      work.finally(() => this.#working.delete(organisation)),
    );
  }

  async onModuleDestroy(): Promise<void> {
    await Promise.all(this.#working.values());
  }

  async #applyAll(organisation: string): Promise<void> {
    const { flows, runtime } = this.tenants.of(organisation);
    const { limits } = runtime.admission;
    const isNew = ({ name, version }: Committed): boolean => version > 1 && !limits.isApplied(name, version);
    const changed = (await flows.all()).map(({ latest }) => latest).filter(isNew);
    if (changed.length > 0) await limits.sync();
    for (const flow of changed.filter(isNew)) {
      const { name, version } = flow;
      const { bundle } = flows.compiled(flow);
      // It starts no runs until its subflows or handlers fit it again.
      if (!bundle) continue;
      const limit = await limits.commit(name, version, bundle.plans[bundle.entry]!.concurrency?.limit ?? null);
      for await (const key of this.#keysWithQueues(organisation, name))
        await runtime.admission.follow(name, key, limit);
      await limits.append({ type: 'limit_applied', flow: name, version });
    }
    if (changed.length > 0) await sleep(PAUSE_MS);
  }

  async *#keysWithQueues(organisation: string, flow: string): AsyncGenerator<string> {
    const { reader } = this.tenants.of(organisation).runtime;
    const seen = new Set<string>();
    for (const status of BEFORE_ADMISSION) {
      let cursor: string | undefined;
      do {
        const filter = { flow, status, children: true, cursor, limit: PAGE_RUNS };
        const page = await this.infrastructure.history.runs(organisation, filter);
        for (const { id } of page.items) {
          this.lifecycle.demandRunning();
          const key = (await reader.startOf(id))?.gates?.key?.value;
          if (key === undefined || seen.has(key)) continue;
          seen.add(key);
          yield key;
        }
        cursor = page.next_cursor ?? undefined;
      } while (cursor !== undefined);
    }
  }
}
