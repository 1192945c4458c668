import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { measure, MIB } from '#libs/json';
import type { StepProgress } from '#libs/runtime';

/** A reader that comes just after the start of a run has still missed nothing. */
const RECENT_MS = 60_000;
const RECENT_BYTES_PER_RUN = MIB / 4;
const RECENT_BYTES = 32 * MIB;
/** A reader that falls this far behind misses the oldest reports, and holds up no step. */
const UNREAD_BYTES_MAX = 4 * MIB;
const BYTES_PER_REPORT = 100;

/** Holds the latest reports that fit in a size, and always the last. */
class Reports {
  bytes = 0;
  #items: { progress: StepProgress; bytes: number }[] = [];
  #first = 0;

  constructor(private readonly bytesMax: number) {}

  get first(): StepProgress | undefined {
    return this.#items[this.#first]?.progress;
  }

  get all(): StepProgress[] {
    return this.#items.slice(this.#first).map(({ progress }) => progress);
  }

  push(progress: StepProgress): void {
    const bytes = BYTES_PER_REPORT + measure(progress.data);
    while (this.first && this.bytes + bytes > this.bytesMax) this.shift();
    this.#items.push({ progress, bytes });
    this.bytes += bytes;
  }

  shift(): void {
    this.bytes -= this.#items[this.#first++]!.bytes;
    if (this.#first * 2 < this.#items.length) return;
    this.#items = this.#items.slice(this.#first);
    this.#first = 0;
  }
}

/** The reports that one live feed has still to send. */
export class ProgressReader {
  readonly #unread = new Reports(UNREAD_BYTES_MAX);
  #wake = (): void => {};

  add(progress: StepProgress): void {
    this.#unread.push(progress);
    this.#wake();
  }

  /** Takes the reports that were made before the run had more than so many events. */
  *upTo(revision: number): Generator<StepProgress> {
    for (let next; (next = this.#unread.first) && next.revision <= revision;) {
      this.#unread.shift();
      yield next;
    }
  }

  /** Takes such reports as they come, until the promise has settled. */
  async *during(waiting: Promise<unknown>, revision: number): AsyncGenerator<StepProgress> {
    let isOver = false;
    const end = (): void => {
      isOver = true;
      this.#wake();
    };
    waiting.then(end, end);
    for (;;) {
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      yield* this.upTo(revision);
      if (isOver) return;
      await woken;
    }
  }
}

/** Passes what steps report with `ctx.progress` to the live feeds. Nothing of it is stored. */
@Injectable()
export class ProgressBoard {
  readonly #readers = new Map<string, Set<ProgressReader>>();
  readonly #recent = new LRUCache<string, { reports: Reports }>({
    ttl: RECENT_MS,
    ttlAutopurge: true,
    maxSize: RECENT_BYTES,
    sizeCalculation: ({ reports }) => reports.bytes,
  });

  post(organisation: string, progress: StepProgress): void {
    const name = `${organisation}/${progress.run_id}`;
    const reports = this.#recent.get(name)?.reports ?? new Reports(RECENT_BYTES_PER_RUN);
    reports.push(progress);
    // The cache measures only a value that is new to it.
    this.#recent.set(name, { reports });
    for (const reader of this.#readers.get(name) ?? []) reader.add(progress);
  }

  /** Gathers a run's reports until the signal aborts. It begins with the recent ones from a revision on. */
  read(organisation: string, runId: string, since: number, signal: AbortSignal): ProgressReader {
    const name = `${organisation}/${runId}`;
    const reader = new ProgressReader();
    if (signal.aborted) return reader;
    for (const progress of this.#recent.get(name)?.reports.all ?? [])
      if (progress.revision >= since) reader.add(progress);
    const readers = this.#readers.get(name) ?? new Set();
    this.#readers.set(name, readers.add(reader));
    signal.addEventListener('abort', () => {
      readers.delete(reader);
      if (readers.size === 0) this.#readers.delete(name);
    });
    return reader;
  }
}
