import { type News } from '#libs/engine';
import { sameJson } from '#libs/json';
import { retryTransient } from '../streams/streams.js';
import type { Client, Link } from '../hosting/surroundings.js';

/**
 * An effect that lives in a shared stream. It visits that stream at first, when what is wanted changes, and when notified,
 * one visit at a time, and brings back what the stream says.
 */
export class VisitingLink<Wanted> implements Link<Wanted> {
  #visiting = false;
  #again = false;
  #stopped = false;

  constructor(
    private readonly client: Client,
    private wanted: Wanted,
    private readonly visit: (wanted: Wanted) => Promise<News | undefined>,
  ) {
    this.notify();
  }

  get quiet(): boolean {
    return !this.#visiting;
  }

  get idle(): boolean {
    return this.quiet;
  }

  update(wanted: Wanted): void {
    if (sameJson(wanted, this.wanted)) return;
    this.wanted = wanted;
    this.notify();
  }

  notify(): void {
    this.#again = true;
    if (!this.#visiting) this.#go().catch((error) => this.#stopped || this.client.fail(error));
  }

  stop(): undefined {
    this.#stopped = true;
  }

  async #go(): Promise<void> {
    this.#visiting = true;
    let news: News | undefined;
    // Only the last visit's answer is to what the run wants now.
    while (this.#again && !this.#stopped) {
      this.#again = false;
      news = await retryTransient(
        async () => (this.#stopped ? undefined : this.visit(this.wanted)),
        (error) => !this.#stopped && this.client.keepTrying(error),
      );
    }
    this.#visiting = false;
    if (this.#stopped) return;
    if (news) this.client.submit(news);
    else this.client.nudge();
  }
}
