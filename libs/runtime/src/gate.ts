import { ADMISSION } from '#libs/engine';
import { RecentIds, type Ticket } from './recent-ids.js';
import { WaitingRoom } from './waiting-room.js';

export type Skipped = {
  type: 'run_skipped';
  run: string;
  flow: string;
  key: string;
  at: number;
  scheduled_at?: number;
  /** The refusal's code and text, for a tick that something other than a full gate refused. */
  reason?: string;
  message?: string;
};

type GateEvent =
  /** Without `queues`, a run that finds the gate full is turned away. */
  | ({ type: 'gate_entered'; limit?: number; queues: boolean } & Ticket)
  | ({ type: 'gate_left' } & Ticket)
  | { type: 'limit_set'; limit: number | null }
  | Skipped;

/** Lets so many runs in at once, and the rest in order as those leave: one value of a concurrency key, or an organisation. */
export class Gate extends WaitingRoom<GateEvent> {
  limit: number | null = null;
  readonly inside = new Set<string>();
  readonly queue = new Set<string>();
  readonly #left = new RecentIds();

  /** As of the last sync. */
  isFull(limit = this.limit): boolean {
    return this.queue.size + this.inside.size >= (limit ?? Infinity);
  }

  /** Entering again changes nothing. */
  async enter({ run, seed }: Ticket, queues: boolean, limit?: number): Promise<'inside' | 'queued' | 'refused'> {
    await this.sync();
    if (!this.inside.has(run) && !this.queue.has(run))
      await this.record({ type: 'gate_entered', run, seed, limit, queues });
    return this.inside.has(run) ? 'inside' : this.queue.has(run) ? 'queued' : 'refused';
  }

  protected mayStir(event: GateEvent): boolean {
    if (this.queue.size === 0 || event.type === 'run_skipped') return false;
    return event.type !== 'gate_entered' || (event.limit ?? this.limit) !== this.limit;
  }

  protected change(event: GateEvent): void {
    if (event.type === 'limit_set') this.limit = event.limit;
    if (event.type === 'gate_left') {
      this.inside.delete(event.run);
      this.queue.delete(event.run);
      this.#left.add(event);
    }
    if (event.type === 'gate_entered' && !this.#left.has(event) && !this.inside.has(event.run)) {
      this.limit = event.limit ?? this.limit;
      if (!this.isFull()) {
        this.inside.add(event.run);
        return;
      }
      if (event.queues) this.queue.add(event.run);
    }
    for (const run of this.queue) {
      if (this.inside.size >= (this.limit ?? Infinity)) break;
      this.queue.delete(run);
      this.inside.add(run);
      this.stir(run, ADMISSION);
    }
  }
}
