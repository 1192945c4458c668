import { restoreSnapshot, takeSnapshot, type RunState, type Snapshot } from '#libs/engine';
import type { Streams } from '../streams/organisation-store.js';
import { SharedStream } from '../coordination/shared-stream.js';
import { appendTo, firstEventOf } from '../streams/streams.js';

type Taken = { type: 'snapshot_taken' } & Snapshot;

/** The fewest events between two snapshots, and so about the most that reaching any moment of a run has to fold. */
export const SNAPSHOT_EVENTS = 8192;
/** A snapshot may be this large for each event since the last, which is a small part of what those events take. */
const BYTES_PER_EVENT = 10;

/** The cached folds of one run. Each has a stream of its own, and this one lists them. */
export class Snapshots extends SharedStream<{ type: 'snapshot_listed'; revision: number }> {
  /** The revisions that have a snapshot, in rising order. */
  readonly revisions: number[] = [];

  constructor(
    store: Streams,
    private readonly runId: string,
  ) {
    super(store, `snapshots-${runId}`);
  }

  streamOf(revision: number): string {
    return `snapshot-${revision}-${this.runId}`;
  }

  /** The fold at one of `revisions`, unless another release took it. `first` is the run's state at its start. */
  async restore(first: RunState, revision: number): Promise<RunState | undefined> {
    const taken = await firstEventOf<Taken>(this.store, this.streamOf(revision));
    return taken && restoreSnapshot(first.program, first.start, taken);
  }

  async save(revision: number, snapshot: Snapshot): Promise<void> {
    await appendTo<Taken>(this.store, this.streamOf(revision), 0, [{ type: 'snapshot_taken', ...snapshot }]);
    await this.append({ type: 'snapshot_listed', revision });
  }

  protected apply({ revision }: { revision: number }): void {
    if (revision > (this.revisions.at(-1) ?? 0)) this.revisions.push(revision);
  }
}

/** Takes a run's snapshots as its stream grows. */
export class Snapshotter {
  #snapshots: Snapshots | undefined;
  #last: number;
  #next: number;

  constructor(
    private readonly store: Streams,
    private readonly state: RunState,
    private readonly eventsMin: number,
  ) {
    // A run that is claimed again and again before it has made many events still gets its turn.
    this.#last = state.revision - (state.revision % eventsMin);
    this.#next = this.#last + eventsMin;
  }

  /** To be called when all that the state holds is stored. */
  consider(): void {
    const { revision, start } = this.state;
    if (revision < this.#next) return;
    const since = revision - this.#last;
    const snapshot = takeSnapshot(this.state, Math.max(since, SNAPSHOT_EVENTS) * BYTES_PER_EVENT);
    // Trying costs no more than was allowed, and the allowance doubles, so all the tries together stay linear.
    this.#next = revision + (snapshot ? Math.max(this.eventsMin, since * 0.75) : since);
    if (!snapshot) return;
    this.#last = revision;
    this.#snapshots ??= new Snapshots(this.store, start.id);
    // It is only a cache: without it the run folds from further back.
    this.#snapshots.save(revision, snapshot).catch(() => {});
  }
}
