import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { notePrune, prune } from '#libs/history';
import type { Pruned, PruneOptions } from '#libs/runtime';
import { Directory } from '../core/directory.js';
import { Infrastructure } from '../core/infrastructure.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { Tenants } from '../core/tenants.js';

const DAY_MS = 86_400_000;
/** How soon a new `retention_days` is noticed. */
const LOOK_MS = 2000;
const PERIOD_MS_MAX = 3_600_000;

/** An organisation's days of retention, and those of its flows that set their own. */
type Retention = { days: number; byFlow: Map<string, number> };

/** Deletes runs for the API's callers, and by itself where `retention_days` says so. */
@Injectable()
export class Pruning implements OnApplicationBootstrap {
  #lastPass = -Infinity;
  #isPassing = false;

  constructor(
    private readonly infrastructure: Infrastructure,
    private readonly directory: Directory,
    private readonly tenants: Tenants,
    private readonly lifecycle: Lifecycle,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    const timer = setInterval(() => void this.applyRetention(), LOOK_MS).unref();
    this.lifecycle.stopping.addEventListener('abort', () => clearInterval(timer));
  }

  async prune(options: PruneOptions): Promise<Pruned> {
    const { history, store, assignment } = this.infrastructure;
    if (assignment && !options.dryRun) await notePrune(store);
    return prune(history, store, options);
  }

  /** Prunes if that is due. In a cluster, only the server that would own a run of this id does. */
  async applyRetention(): Promise<void> {
    if (this.#isPassing || this.infrastructure.assignment?.isAssigned('retention') === false) return;
    this.#isPassing = true;
    try {
      await this.#pass();
    } catch (err) {
      if (!this.lifecycle.stopping.aborted) this.log.error({ err }, 'Old runs cannot be pruned for now.');
    } finally {
      this.#isPassing = false;
    }
  }

  async #pass(): Promise<void> {
    const retentions = await this.#retentions();
    const shortest = Math.min(
      ...[...retentions.values()].map(({ days, byFlow }) => Math.min(days, ...byFlow.values())),
    );
    const period = Math.min(PERIOD_MS_MAX, (shortest * DAY_MS) / 10);
    if (shortest === Infinity || performance.now() - this.#lastPass < period) return;
    this.#lastPass = performance.now();
    const now = Date.now();
    const beforeOf = (organisation: string, flow?: string): number => {
      const { days = Infinity, byFlow } = retentions.get(organisation) ?? {};
      return Math.max(0, now - (byFlow?.get(flow ?? '') ?? days) * DAY_MS);
    };
    const pruned = await this.prune({ before: now - shortest * DAY_MS, beforeOf });
    if (pruned.runs > 0) this.log.info(pruned, 'Pruned the runs that are past their retention.');
  }

  async #retentions(): Promise<Map<string, Retention>> {
    const retentions = new Map<string, Retention>();
    for (const organisation of this.directory.organisations) {
      const byFlow = new Map<string, number>();
      for (const { latest } of await this.tenants.of(organisation).flows.all())
        if (latest.retention_days !== undefined) byFlow.set(latest.name, latest.retention_days);
      retentions.set(organisation, { days: this.directory.retentionDays.get(organisation) ?? Infinity, byFlow });
    }
    return retentions;
  }
}
