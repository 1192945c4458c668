import type { AttemptResult } from '#libs/engine';
import type { PlanLimit } from '#libs/flow';
import type { Seats } from './ceilings.js';
import type { Limiter } from './limiter.js';
import type { Line } from './line.js';

/** What an attempt in flight holds. It is released once, with no result if the attempt was aborted. */
export interface Permit {
  /** The attempt waited this long after its start was stored. */
  readonly queuedMs?: number;
  /** Says that a worker has taken the attempt. */
  noteTaken?(): void;
  /** With `goesOn`, the attempt stays on its worker for the run's next owner. */
  release(result?: AttemptResult, goesOn?: boolean): void;
}

/** The permit of any attempt but a plain one in this process, which holds only a seat. One for a worker has no seat. */
export class FullPermit implements Permit {
  queuedMs = 0;
  #offeredAt: number | undefined;

  constructor(
    private readonly limiter: Limiter,
    private readonly seats: Seats | undefined,
    private readonly line: Line | undefined,
    private readonly limit: PlanLimit | undefined,
  ) {}

  /** Says that the attempt begins now, though one for a worker may still have to wait for room there. */
  begin(queuedMs: number): this {
    this.queuedMs = queuedMs;
    if (this.seats) return this;
    this.#offeredAt = this.limiter.now();
    this.line?.noteOffered(this, this.limit!);
    return this;
  }

  noteTaken(): void {
    if (this.#offeredAt === undefined) return;
    this.queuedMs += Math.max(0, this.limiter.now() - this.#offeredAt);
    this.#offeredAt = undefined;
    this.line?.noteTaken(this, this.limit!);
  }

  release(result?: AttemptResult, goesOn?: boolean): void {
    this.noteTaken();
    this.seats?.release();
    if (this.line && goesOn) this.limiter.releaseLater(this.line);
    else this.line?.release(result?.retry_after_seconds);
  }
}
