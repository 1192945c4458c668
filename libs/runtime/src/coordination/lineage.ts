import { randomUUID } from 'node:crypto';
import type { EventOf, RunStarted } from '#libs/engine';
import type { Streams } from '../streams/organisation-store.js';
import { rootOf } from '../run-id.js';
import { SharedStream } from './shared-stream.js';
import { firstEventOf, RUN_PREFIX } from '../streams/streams.js';

export const LINEAGE_PREFIX = 'retries-';

/** `after` counts the claims that the writer had seen. An event that comes after any other claim achieves nothing. */
type LineageEvent =
  /** `run` is to be the retry of `of`. Here `after` counts only the claims on `of`. */
  { type: 'retry_claimed'; of: string; run: string; after: number } | { type: 'lineage_sealed'; after: number };

/**
 * A first run, its children, and every retry that descends from those. They reuse each other's results, so one stream
 * settles which run retries which, and whether `prune` came first.
 */
export class Lineage extends SharedStream<LineageEvent> {
  /** Whether `prune` has taken the lineage. Nothing in it can be retried then. */
  isSealed = false;
  readonly #claims = new Map<string, string[]>();
  #count = 0;

  constructor(store: Streams, lineage: string) {
    super(store, LINEAGE_PREFIX + lineage);
  }

  /** Gives the runs that claimed to retry a run, oldest first, as of the last sync. A gate has turned away all but the last. */
  claimsOn(id: string): string[] {
    return [...(this.#claims.get(id) ?? [])];
  }

  /** Says no if a run outside these families has claimed its place. Each family is named by its root's id. */
  async seal(families: ReadonlySet<string>): Promise<boolean> {
    await this.sync();
    if (!this.isSealed && [...this.#claims.values()].flat().every((run) => families.has(rootOf(run))))
      await this.append({ type: 'lineage_sealed', after: this.#count });
    return this.isSealed;
  }

  protected apply(event: LineageEvent): void {
    if (this.isSealed) return;
    if (event.type === 'lineage_sealed') {
      this.isSealed = event.after === this.#count;
    } else if (event.after === this.claimsOn(event.of).length) {
      this.#claims.set(event.of, [...this.claimsOn(event.of), event.run]);
      this.#count += 1;
    }
  }
}

/** It has a random part, because an id is free again once its run is pruned. */
export function newLineage(id: string): string {
  return `${id}~${randomUUID().slice(-12)}`;
}

/** For a run that does not name its lineage, the name follows from the first run. Gives nothing if that is gone. */
export async function lineageOf(store: Streams, start: RunStarted | undefined): Promise<string | undefined> {
  const seen = new Set<string>();
  while (start && !seen.has(start.id)) {
    const earlier = start.parent?.id ?? start.retry_of;
    if (start.lineage !== undefined || earlier === undefined) return start.lineage ?? `${start.id}~${start.seed}`;
    seen.add(start.id);
    start = await firstEventOf<EventOf<'run_started'>>(store, RUN_PREFIX + rootOf(earlier));
  }
  return undefined;
}

/** The lineage of the stored run with this id. */
export async function lineageAt(store: Streams, id: string): Promise<string | undefined> {
  return lineageOf(store, await firstEventOf<EventOf<'run_started'>>(store, RUN_PREFIX + id));
}

/** Whether its first run is still stored. Its stream is deleted only after that run. */
export async function isExtant(store: Streams, lineage: string): Promise<boolean> {
  return (await lineageAt(store, rootOf(lineage))) === lineage;
}
