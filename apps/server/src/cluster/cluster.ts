import type { INestApplicationContext } from '@nestjs/common';
import { localPresence, openStore, type EventStore } from '#libs/event-store';
import { historyOn, openSharedProjection, RelayedFeed, type History, type SharedProjection } from '#libs/history';
import { Member, type MemberOptions, type Report } from '#libs/kafka';
import { Refusal, rootOf } from '#libs/runtime';
import { Log } from '../core/log.js';
import { Metrics } from '../core/metrics.js';
import { Tenants } from '../core/tenants.js';

export interface ClusterOptions extends Omit<MemberOptions, 'onAssigned' | 'onError'> {
  lagSecondsMax: number;
}

const SWEEP_MS = 1000;

/** A store and read models that other servers share, and this server's part of the runs. */
export class Cluster {
  /** It only names this server. Who may claim a run is for the consumer group to say. */
  readonly presence = localPresence();
  readonly history: History;
  readonly #feed: RelayedFeed;
  #member: Member | undefined;
  #sweep: NodeJS.Timeout | undefined;

  private constructor(
    private readonly options: ClusterOptions,
    readonly store: EventStore,
    projection: SharedProjection,
  ) {
    this.#feed = new RelayedFeed(store, projection);
    this.history = historyOn(projection, store, this.#feed);
  }

  static async open(options: ClusterOptions): Promise<Cluster> {
    const store = await openStore(options.storeUrl);
    let projection: SharedProjection | undefined;
    try {
      projection = await openSharedProjection(options.historyUrl);
      await projection.fixPartitions(options.partitions);
      await projection.fallBackTo(store);
      return new Cluster(options, store, projection);
    } catch (error) {
      await Promise.all([store.close(), projection?.database.destroy()]);
      throw error;
    }
  }

  readonly isAssigned = (_organisation: string, rootId: string): boolean => this.#member?.isAssigned(rootId) ?? false;

  demandRoom(): void {
    const { lagSecondsMax } = this.options;
    if (this.#feed.lagMs > lagSecondsMax * 1000)
      throw Refusal.of('lagging', `The cluster is over ${lagSecondsMax} seconds behind its events. Try again shortly.`);
  }

  join(app: INestApplicationContext, onError: Report): void {
    const [tenants, metrics, log] = [app.get(Tenants), app.get(Metrics), app.get(Log)];
    const letGo = (): void => {
      for (const { host } of tenants.runtimes)
        host.runs.releaseAll((run) => run.isOwned && member.isGivenAway(rootOf(run.id))).catch(onError);
    };
    const onAssigned = (partitions: number[]): void => {
      log.info({ partitions, owner: this.presence.enter() }, 'The consumer group has shared out the partitions.');
      letGo();
      tenants.takeOver().catch(onError);
    };
    const member = (this.#member = new Member({ ...this.options, onAssigned, onError }));
    // For a claim that was on its way when its partition went.
    this.#sweep = setInterval(letGo, SWEEP_MS);
    metrics.report('eddy_kafka_bypasses_total', 'Projections straight from the store.', () => this.#feed.bypasses);
    metrics.report('eddy_partitions', 'Partitions whose runs this server may claim now.', () => member.leased);
    metrics.report(
      'eddy_lag_seconds',
      'The age of what is not yet relayed and projected.',
      () => this.#feed.lagMs / 1000,
    );
  }

  async close(): Promise<void> {
    clearInterval(this.#sweep);
    await this.#member?.close();
    this.presence.close();
    await this.history.close();
    await this.store.close();
  }
}
