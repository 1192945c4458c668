import type { News } from '#libs/engine';
import { WriteQueue } from '#libs/event-store';
import { sameJson } from '#libs/json';
import { retryTransient } from '../streams/streams.js';
import type { Link, OwnedRun } from './link.js';

/**
 * An effect that lives in another stream. The link visits that stream at first, when the run wants something else, and
 * when it is notified, and brings back what the stream says.
 */
export class VisitingLink<Wanted> implements Link<Wanted> {
  readonly #visits = new WriteQueue<Wanted>({
    write: (wishes) => this.#visitFor(wishes.splice(0).at(-1)!),
    written: () => this.#report(),
  });
  #news: News | undefined;
  #isStopped = false;

  constructor(
    private readonly run: OwnedRun,
    private wanted: Wanted,
    private readonly visit: (wanted: Wanted) => Promise<News | undefined>,
  ) {
    this.notify();
  }

  get isQuiet(): boolean {
    return !this.#visits.isBusy;
  }

  get isIdle(): boolean {
    return this.isQuiet;
  }

  update(wanted: Wanted): void {
    if (sameJson(wanted, this.wanted)) return;
    this.wanted = wanted;
    this.notify();
  }

  notify(): void {
    this.#visits.push(this.wanted);
  }

  stop(): undefined {
    this.#isStopped = true;
  }

  async #visitFor(wanted: Wanted): Promise<void> {
    try {
      this.#news = await retryTransient(
        async () => (this.#isStopped ? undefined : this.visit(wanted)),
        (error) => !this.#isStopped && this.run.keepTrying(error),
      );
    } catch (error) {
      if (!this.#isStopped) this.run.fail(error);
    }
  }

  #report(): void {
    // Only the last visit answers what the run wants now.
    if (this.#isStopped || this.#visits.isBusy) return;
    if (this.#news) this.run.submit(this.#news);
    else this.run.refresh();
    this.#news = undefined;
  }
}
