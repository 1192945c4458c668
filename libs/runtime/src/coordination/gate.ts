import { ADMISSION } from '#libs/engine';
import { forEachLimited } from '../streams/batched.js';
import type { Forgotten } from './checkpointed-stream.js';
import { idOf, isPastGates, type Ticket } from './run-progress.js';
import { recordSkip, type Skipped } from './skips.js';
import { WaitingRoom } from './waiting-room.js';

/** A flow's limit, with its place among the changes of limits. Revision 0 is one that only a run's own plan gives. */
export type Limit = { limit: number | null; revision: number };

type GateEvent =
  /**
   * Without `queues`, a run that finds the gate full is turned away. `limit` is format 1's: it applies whatever its age, and
   * lets its own run in ahead of the queue.
   */
  | ({ type: 'gate_entered'; follows?: Limit; limit?: number; queues: boolean } & Ticket)
  | { type: 'limit_followed'; follows: Limit }
  | ({ type: 'gate_left' } & Ticket)
  | { type: 'limit_set'; limit: number | null }
  /** Only format 1 stored skips here. */
  | Skipped
  | Forgotten;

interface GateState {
  limit: number | null;
  limit_revision: number;
  inside: string[];
  queue: string[];
  left: string[];
  skips: Skipped[];
}

/** Lets so many runs in at once, and the rest in order as those leave: one value of a concurrency key, or an organisation. */
export class Gate extends WaitingRoom<GateEvent, GateState> {
  limit: number | null = null;
  inside = new Set<string>();
  queue = new Set<string>();
  /** The runs that have left, so that a late append by an ousted owner cannot put one back. */
  #left = new Set<string>();
  #skips: Skipped[] = [];
  #limitRevision = -1;

  /** Whether a run that brings this limit would find no place, once the queue has had the room that the limit makes. */
  async isFull(follows: Limit): Promise<boolean> {
    await this.sync();
    if (this.#isFull()) await this.#follow(follows);
    return this.#isFull();
  }

  /** Entering again changes nothing but the limit. */
  async enter({ run, seed }: Ticket, queues: boolean, follows?: Limit): Promise<'inside' | 'queued' | 'refused'> {
    await this.sync();
    if (!this.inside.has(run) && !this.queue.has(run)) {
      const event = { type: 'gate_entered', run, seed, follows, queues } as const;
      await this.appendOnce(event, () => isPastGates(this.store, event));
      await this.tell();
    } else if (follows) {
      await this.#follow(follows);
    }
    return this.inside.has(run) ? 'inside' : this.queue.has(run) ? 'queued' : 'refused';
  }

  /** Takes the limit unless it has a later one, and lets in those for whom there is room. */
  async follow(follows: Limit): Promise<void> {
    await this.sync();
    await this.#follow(follows);
  }

  protected mayEndWait(event: GateEvent): boolean {
    if (this.queue.size === 0 || event.type === 'finished_forgotten') return false;
    return event.type !== 'gate_entered' || (event.follows !== undefined && this.#isMovedBy(event.follows));
  }

  protected change(event: GateEvent): void {
    if (event.type === 'finished_forgotten') {
      [this.#left, this.#skips] = [new Set(), []];
      return;
    }
    if (event.type === 'run_skipped') this.#skips.push(event);
    if (event.type === 'limit_set') this.limit = event.limit;
    if ('follows' in event && event.follows) {
      if (this.#isNewer(event.follows)) ({ limit: this.limit, revision: this.#limitRevision } = event.follows);
      this.#admitQueue();
    }
    if (event.type === 'gate_left') {
      this.inside.delete(event.run);
      this.queue.delete(event.run);
      this.#left.add(idOf(event));
    }
    if (event.type === 'gate_entered' && !this.#left.has(idOf(event)) && !this.inside.has(event.run)) {
      if (event.limit !== undefined) [this.limit, this.#limitRevision] = [event.limit, 0];
      if (!this.#isFull()) {
        this.inside.add(event.run);
        return;
      }
      if (event.queues) this.queue.add(event.run);
    }
    this.#admitQueue();
  }

  protected override async forgetFinished(): Promise<void> {
    await forEachLimited(this.#skips, (skip) => recordSkip(this.store, skip));
    if (this.#left.size + this.#skips.length > 0) await this.write([{ type: 'finished_forgotten' }]);
  }

  protected saveRoom(): GateState {
    const runs = { inside: [...this.inside], queue: [...this.queue], left: [...this.#left] };
    return { limit: this.limit, limit_revision: this.#limitRevision, ...runs, skips: this.#skips };
  }

  protected restoreRoom({ limit, limit_revision, inside, queue, left, skips }: GateState): void {
    [this.limit, this.#limitRevision, this.#skips] = [limit, limit_revision, skips];
    [this.inside, this.queue, this.#left] = [new Set(inside), new Set(queue), new Set(left)];
  }

  async #follow(follows: Limit): Promise<void> {
    if (this.#isMovedBy(follows)) await this.record({ type: 'limit_followed', follows });
  }

  #isNewer({ revision }: Limit): boolean {
    return revision > this.#limitRevision;
  }

  /** A stream of format 1 can have both a queue and room. */
  #isMovedBy(follows: Limit): boolean {
    return this.#isNewer(follows) || (this.queue.size > 0 && this.#hasRoom());
  }

  #isFull(): boolean {
    return this.queue.size + this.inside.size >= (this.limit ?? Infinity);
  }

  #hasRoom(): boolean {
    return this.inside.size < (this.limit ?? Infinity);
  }

  #admitQueue(): void {
    for (const run of this.queue) {
      if (!this.#hasRoom()) break;
      this.queue.delete(run);
      this.inside.add(run);
      this.endWait(run, ADMISSION);
    }
  }
}
