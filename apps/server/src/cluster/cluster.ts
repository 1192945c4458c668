import { randomBytes } from 'node:crypto';
import type { INestApplicationContext } from '@nestjs/common';
import { localPresence, openStore, type EventStore } from '#libs/event-store';
import { historyOn, openSharedProjection, RelayedFeed, type History, type SharedProjection } from '#libs/history';
import { Member, noticeRestore, type MemberOptions, type Report } from '#libs/kafka';
import { Refusal, type Assignment } from '#libs/runtime';
import type { Peers } from '../core/infrastructure.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { Metrics } from '../core/metrics.js';
import { Tenants } from '../core/tenants.js';
import { Workforces } from '../workers/workforces.js';

export interface ClusterOptions extends Omit<MemberOptions, 'contact' | 'onAssigned' | 'onError'> {
  lagSecondsMax: number;
}

/** A server that is done stopping within this time just leaves the group, which saves the others a rebalance. */
const RETIRE_AFTER_MS = 500;

/** A store and read models that other servers share, and this server's part of the runs. */
export class Cluster {
  /** The presence only names this server. The consumer group says who may claim a run. */
  readonly presence = localPresence();
  readonly history: History;
  readonly #feed: RelayedFeed;
  #member: Member | undefined;
  #retirement: NodeJS.Timeout | undefined;

  private constructor(
    private readonly options: ClusterOptions,
    readonly store: EventStore,
    projection: SharedProjection,
    private readonly isRestored: boolean,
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
      return new Cluster(options, store, projection, await noticeRestore(options, store, projection));
    } catch (error) {
      await Promise.all([store.close(), projection?.database.destroy()]);
      throw error;
    }
  }

  readonly assignment: Assignment = {
    isAssigned: (rootId) => this.#member?.isAssigned(rootId) ?? false,
    isGivenAway: (rootId) => this.#member?.isGivenAway(rootId) ?? true,
    isMember: (owner) => this.#member?.isMember(owner) ?? true,
  };

  readonly peers: Peers = {
    token: randomBytes(32).toString('base64url'),
    find: (owner) => (owner === this.presence.enter() ? undefined : this.#member?.contactOf(owner)),
  };

  demandRoom(): void {
    const { lagSecondsMax } = this.options;
    if (this.#feed.lagMs > lagSecondsMax * 1000)
      throw Refusal.of('lagging', `The cluster is over ${lagSecondsMax} seconds behind its events. Try again shortly.`);
  }

  join(app: INestApplicationContext, onError: Report): void {
    const [tenants, metrics, log] = [app.get(Tenants), app.get(Metrics), app.get(Log)];
    if (this.isRestored)
      log.warn('The store lacks events that were published, as after a restore. The read models are being rebuilt.');
    const owner = this.presence.enter();
    const onAssigned = (partitions: number[]): void => {
      log.info({ partitions, owner }, 'The consumer group has shared out the partitions.');
      for (const { host } of tenants.runtimes) host.reassign();
      tenants.takeOver().catch(onError);
    };
    const contact = { owner, url: app.get(Workforces).url!, token: this.peers.token };
    const member = (this.#member = new Member({ ...this.options, contact, onAssigned, onError }));
    app.get(Lifecycle).stopping.addEventListener('abort', () => {
      this.#retirement = setTimeout(() => member.retire(), RETIRE_AFTER_MS);
    });
    metrics.report('eddy_kafka_bypasses_total', 'Projections straight from the store.', () => this.#feed.bypasses);
    metrics.report('eddy_partitions', 'Partitions whose runs this server may claim now.', () => member.leased);
    metrics.report(
      'eddy_lag_seconds',
      'The age of what is not yet relayed and projected.',
      () => this.#feed.lagMs / 1000,
    );
  }

  async close(): Promise<void> {
    clearTimeout(this.#retirement);
    await this.#member?.close();
    this.presence.close();
    await this.history.close();
    await this.store.close();
  }
}
