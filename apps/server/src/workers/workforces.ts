import { Injectable, type BeforeApplicationShutdown } from '@nestjs/common';
import { parseStream, Refusal } from '#libs/runtime';
import { Infrastructure } from '../core/infrastructure.js';
import { Log } from '../core/log.js';
import { Metrics } from '../core/metrics.js';
import { Settings } from '../settings.js';
import { ROSTER_STREAM } from './stored-roster.js';
import { Workforce, type Office, type WorkforceOptions } from './workforce.js';

/** A bound on how stale a roster can be, should the store's watch drop. */
const POLL_MS = 2000;

/** Makes each organisation's workforce, and keeps the time for all of them. */
@Injectable()
export class Workforces implements BeforeApplicationShutdown {
  /** Other servers reach this one here. */
  url: string | undefined;
  readonly #all = new Map<string, Workforce>();
  readonly #timers: NodeJS.Timeout[];
  readonly #unwatch: () => void;

  constructor(
    private readonly infrastructure: Infrastructure,
    private readonly settings: Settings,
    private readonly log: Log,
    metrics: Metrics,
  ) {
    const refresh = (workforce: Workforce | undefined): void => void workforce?.refresh().catch(workforce.warn);
    const inUse = (): Workforce[] =>
      [...this.#all.values()].filter(({ workers }) => workers.roster.declarations.size > 0);
    this.#timers = [
      setInterval(() => this.#all.forEach((workforce) => workforce.tick()), settings.workerHeartbeatMs).unref(),
      setInterval(() => inUse().forEach(refresh), POLL_MS).unref(),
    ];
    this.#unwatch = infrastructure.store.watch((stream) => {
      const { kind, organisation } = parseStream(stream);
      if (kind === ROSTER_STREAM) refresh(this.#all.get(organisation));
    });
    metrics.report('eddy_workers', 'Workers that this server hands steps to.', () =>
      inUse().reduce((sum, { office, workers }) => sum + (office ? workers.roster.sessions.size : 0), 0),
    );
    metrics.report('eddy_attempts_waiting_for_workers', 'Attempts that wait here for room on a worker.', () =>
      inUse().reduce((sum, { office }) => sum + (office?.broker.waiting ?? 0), 0),
    );
  }

  open(options: Pick<WorkforceOptions, 'organisation' | 'store' | 'runtime' | 'onDeclared'>): Workforce {
    const { infrastructure, log } = this;
    const heartbeatSeconds = this.settings.workerHeartbeatMs / 1000;
    const workforce = new Workforce({ ...options, infrastructure, log, heartbeatSeconds, url: () => this.url });
    this.#all.set(options.organisation, workforce);
    workforce.refresh().catch(workforce.warn);
    return workforce;
  }

  /** @throws Refusal `unauthorised`, unless this server is the organisation's broker and the caller is another server. */
  async officeFor(organisation: string, authorization: string | undefined): Promise<Office> {
    const office = await this.#all.get(organisation)?.officeFor(authorization);
    if (!office) throw Refusal.of('unauthorised', 'This address is for the servers of a cluster.');
    return office;
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.#timers.forEach(clearInterval);
    this.#unwatch();
    await Promise.all(Array.from(this.#all.values(), (workforce) => workforce.close()));
  }
}
