import { LRUCache } from 'lru-cache';
import { Program } from '#libs/engine';
import { StoreError } from '#libs/event-store';
import { identityText } from '#libs/json';
import type { PlanBundle } from '#libs/flow';
import { beginStream, digest, firstEventOf } from '../streams/streams.js';
import type { Streams } from '../streams/organisation-store.js';

type BundleStored = { type: 'bundle_stored'; bundle: PlanBundle };

interface Stored {
  bundle: PlanBundle;
  programs: Map<string, Program>;
}

const BUNDLES_KEPT = 500;

/** Compiled flows, each stored once by its hash, so that a run needs no flow file to carry on. */
export class Programs {
  readonly #hashes = new WeakMap<PlanBundle, string>();
  readonly #stored = new LRUCache<string, Stored>({ max: BUNDLES_KEPT });

  constructor(private readonly store: Streams) {}

  /** Stores a bundle unless it is stored already, and gives its hash. */
  async pin(bundle: PlanBundle): Promise<string> {
    const hash = this.#hashes.get(bundle) ?? digest(identityText(bundle));
    this.#hashes.set(bundle, hash);
    if (this.#stored.has(hash)) return hash;
    await beginStream<BundleStored>(this.store, streamOf(hash), [{ type: 'bundle_stored', bundle }]);
    this.#stored.set(hash, { bundle, programs: new Map() });
    return hash;
  }

  async load(hash: string, plan: string): Promise<Program> {
    const { bundle, programs } = this.#stored.get(hash) ?? (await this.#read(hash));
    if (!programs.has(plan)) programs.set(plan, new Program(bundle, plan));
    return programs.get(plan)!;
  }

  async #read(hash: string): Promise<Stored> {
    const event = await firstEventOf<BundleStored>(this.store, streamOf(hash));
    if (!event) throw new StoreError(`The flow ${hash}, which a run was started on, is missing from the store.`, false);
    const stored = { bundle: event.bundle, programs: new Map<string, Program>() };
    this.#hashes.set(stored.bundle, hash);
    this.#stored.set(hash, stored);
    return stored;
  }
}

function streamOf(hash: string): string {
  return `plan-${hash}`;
}
