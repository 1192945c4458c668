import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { organisationStore, Refusal, streamIn } from '#libs/runtime';
import { Infrastructure } from '../core/infrastructure.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { JobActions } from './actions.js';
import { JobStream, type JobOrder, type Target } from './job.js';
import { Register, type Entry } from './register.js';

const LOOK_MS = 1000;
const BATCH_RUNS = { retry: 50, cancel: 25, delete: 500 };
/** After a batch, a job rests for as long as the batch took, up to this. */
const REST_MS_MAX = 200;
const KEPT_MS = 7 * 86_400_000;
/** A job that has not started by now was being made by a server that crashed. */
const ABANDONED_MS = 3_600_000;
const FOLDS_KEPT = 100;

/** Keeps the bulk jobs, and carries them out. An organisation's jobs of one action go one after another, on one server. */
@Injectable()
export class Jobs implements OnApplicationBootstrap, BeforeApplicationShutdown {
  readonly #register: Register;
  readonly #folds = new LRUCache<string, JobStream>({ max: FOLDS_KEPT });
  readonly #busyLines = new Map<string, Promise<void>>();

  constructor(
    private readonly infrastructure: Infrastructure,
    private readonly actions: JobActions,
    private readonly lifecycle: Lifecycle,
    private readonly log: Log,
  ) {
    this.#register = new Register(infrastructure.store);
  }

  onApplicationBootstrap(): void {
    const timer = setInterval(() => this.#look(), LOOK_MS).unref();
    this.lifecycle.stopping.addEventListener('abort', () => clearInterval(timer));
  }

  async beforeApplicationShutdown(): Promise<void> {
    await Promise.race([Promise.all(this.#busyLines.values()), sleep(LOOK_MS, undefined, { ref: false })]);
  }

  async start(order: JobOrder, targets: Target[]): Promise<JobStream> {
    const { action, caller } = order;
    const entry = { id: `job-${randomUUID().slice(-12)}`, organisation: caller.organisation, action, at: Date.now() };
    await this.#register.append({ type: 'job_added', ...entry });
    const job = await this.#synced(entry);
    await job.begin(order, targets);
    this.#look();
    return job;
  }

  /** @throws Refusal `not_found` */
  async find(organisation: string, id: string): Promise<JobStream> {
    await this.#register.sync();
    const entry = this.#register.entries.get(id);
    const job = entry?.organisation === organisation ? await this.#synced(entry) : undefined;
    if (!job?.start) throw Refusal.of('not_found', `There is no job ${id}.`);
    return job;
  }

  /** Gives the newest jobs first. */
  async list(organisation: string, limit: number): Promise<JobStream[]> {
    await this.#register.sync();
    const own = [...this.#register.entries.values()].filter((entry) => entry.organisation === organisation);
    const jobs = await Promise.all(own.slice(-limit).map((entry) => this.#synced(entry)));
    return jobs.filter(({ start }) => start).reverse();
  }

  async #synced({ id, organisation }: Entry): Promise<JobStream> {
    const job = this.#folds.get(id) ?? new JobStream(organisationStore(this.infrastructure.store, organisation), id);
    this.#folds.set(id, job);
    await job.sync();
    return job;
  }

  #look(): void {
    void this.#register.sync().then(() => {
      const due = [...this.#register.entries.values()].filter(
        (entry) => (!entry.isClosed || entry.at < Date.now() - KEPT_MS) && this.#isOwn(entry),
      );
      for (const line of new Set(due.map(lineOf))) {
        if (this.#busyLines.has(line)) continue;
        this.#busyLines.set(
          line,
          this.#work(
            line,
            due.filter((entry) => lineOf(entry) === line),
          ),
        );
      }
    }, this.#report);
  }

  async #work(line: string, entries: Entry[]): Promise<void> {
    await this.#workOff(entries).catch(this.#report);
    this.#busyLines.delete(line);
    // A job that came meanwhile need not wait for the next look. One that has failed does.
    if (entries.some(({ id, isClosed }) => !isClosed && this.#register.entries.get(id)?.isClosed)) this.#look();
  }

  readonly #report = (err: unknown): void => {
    if (!this.lifecycle.stopping.aborted) this.log.error({ err }, 'A bulk job cannot go on for now.');
  };

  #isOwn(entry: Entry): boolean {
    return !this.lifecycle.stopping.aborted && this.infrastructure.assignment?.isAssigned(lineOf(entry)) !== false;
  }

  async #workOff(entries: Entry[]): Promise<void> {
    for (const entry of entries) {
      if (!this.#isOwn(entry)) return;
      const job = await this.#synced(entry);
      if (job.start && !entry.isClosed) await this.#carryOut(entry, job);
      else if (entry.at < Date.now() - ABANDONED_MS) await this.#forget(entry, job);
    }
  }

  async #carryOut(entry: Entry, job: JobStream): Promise<void> {
    const order = job.start!;
    const targets = await job.targets();
    while (job.endedAt === undefined && !job.isStopping && job.position < order.total) {
      if (!this.#isOwn(entry)) return;
      const [from, began] = [job.position, performance.now()];
      const batch = targets.slice(from, from + BATCH_RUNS[order.action]);
      const passed_over = await this.actions.actOn(job, batch);
      await job.append({ type: 'batch_done', from, count: batch.length, passed_over });
      if (job.position < order.total) await sleep(Math.min(performance.now() - began, REST_MS_MAX));
      await job.sync();
    }
    // The list goes before the store is tidied, so that no file keeps the ids of the deleted runs.
    await this.#delete(entry, job.listName);
    await this.actions.finish(order);
    await job.append({ type: 'job_ended', at: Date.now() });
    await this.#register.append({ type: 'job_closed', id: job.id, at: Date.now() });
    this.log.info({ organisation: entry.organisation, job: job.view }, 'A bulk job has ended.');
  }

  async #forget(entry: Entry, job: JobStream): Promise<void> {
    await this.#delete(entry, job.listName, job.name);
    await this.#register.append({ type: 'job_forgotten', id: job.id });
    this.#folds.delete(job.id);
  }

  #delete({ organisation }: Entry, ...streams: string[]): Promise<void> {
    return this.infrastructure.store.delete(streams.map((name) => streamIn(organisation, name)));
  }
}

/** A cancel must not wait behind a long retry, so each action has its own line. */
function lineOf({ organisation, action }: Entry): string {
  return `jobs-${action}-${organisation}`;
}
