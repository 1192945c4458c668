import type { Job, PassedOver } from '#libs/client';
import { timeOf } from '#libs/engine';
import type { BulkAction } from '#libs/history';
import { appendTo, eventsOf, inChunks, SharedStream, type Streams } from '#libs/runtime';
import type { Caller } from '../bus/caller.js';

/** A run that began after `since` is another run, which has taken the id since the job was made. */
export type Target = [id: string, since: number];

export interface JobOrder {
  action: BulkAction;
  caller: Caller;
  /** The filters, in words. */
  filter: string;
  version?: number | 'latest';
  force?: boolean;
}

type JobStarted = { type: 'job_started'; at: number; total: number } & JobOrder;

type JobEvent =
  | JobStarted
  /** Only a batch that follows on from those before it counts, so two servers never count a run twice. */
  | { type: 'batch_done'; from: number; count: number; passed_over: PassedOver[] }
  | { type: 'stop_requested' }
  | { type: 'job_ended'; at: number };

type TargetsListed = { type: 'targets_listed'; targets: Target[] };

/** One bulk action, and how far it has got. Its runs are listed in a second stream, which goes when the job ends. */
export class JobStream extends SharedStream<JobEvent> {
  start: JobStarted | undefined;
  /** How many of the runs have been dealt with. */
  position = 0;
  readonly passedOver: PassedOver[] = [];
  isStopping = false;
  endedAt: number | undefined;
  readonly listName: string;

  constructor(
    store: Streams,
    readonly id: string,
  ) {
    super(store, `job-${id}`);
    this.listName = `joblist-${id}`;
  }

  /** The list is stored first, so a job that has started has all of its runs. */
  async begin(order: JobOrder, targets: Target[]): Promise<void> {
    let revision = 0;
    for (const some of inChunks(targets))
      await appendTo<TargetsListed>(this.store, this.listName, revision++, [{ type: 'targets_listed', targets: some }]);
    await this.append({ type: 'job_started', at: Date.now(), total: targets.length, ...order });
  }

  async targets(): Promise<Target[]> {
    const events: TargetsListed[] = [];
    for await (const batch of this.store.read<TargetsListed>(this.listName)) events.push(...eventsOf(batch));
    return events.flatMap(({ targets }) => targets);
  }

  get view(): Job {
    const { id, position, passedOver, endedAt } = this;
    const { action, caller, filter, at, total } = this.start!;
    return {
      id,
      action,
      filter,
      by: caller.name,
      status: endedAt === undefined ? 'running' : position < total ? 'stopped' : 'completed',
      total,
      done: position - passedOver.length,
      passed_over: passedOver.length,
      started_at: timeOf(at),
      ended_at: endedAt === undefined ? null : timeOf(endedAt),
    };
  }

  protected apply(event: JobEvent): void {
    if (this.endedAt !== undefined) return;
    if (event.type === 'job_started') this.start = event;
    else if (event.type === 'stop_requested') this.isStopping = true;
    else if (event.type === 'job_ended') this.endedAt = event.at;
    else if (event.from === this.position) {
      this.position += event.count;
      this.passedOver.push(...event.passed_over);
    }
  }
}
