import { LRUCache } from 'lru-cache';
import type { Presence } from '#libs/event-store';
import type { Clock } from '../clock.js';
import { rootOf } from '../run-id.js';

/** How long a server leaves a run to one that has ousted it. Taking the run straight back would let neither finish a step. */
const STAND_BACK_MS = 5000;
const OUSTINGS_KEPT = 10_000;

/** How a cluster shares out its runs. A run goes with its root. */
export interface Assignment {
  /** Whether this server may claim the run now. */
  isAssigned(rootId: string): boolean;
  /** Whether the run now belongs to another server. While the cluster is out of reach, neither of these holds. */
  isGivenAway(rootId: string): boolean;
  /** Whether an owner is still in the cluster, and so will hand over its runs by itself. */
  isMember(owner: string): boolean;
}

/** Decides which runs this process may take, and which it must give up. */
export class Claims {
  isStopping = false;
  /** Holds the time at which this server was last ousted from each root. */
  #oustings: LRUCache<string, number> | undefined;

  constructor(
    private readonly presence: Presence,
    private readonly clock: Clock,
    private readonly assignment: Assignment | undefined,
  ) {}

  /** The name of this process in the runs that it owns. */
  get owner(): string {
    return this.presence.enter();
  }

  /** In a cluster a run can be taken from a living process, before the process knows. */
  get isClustered(): boolean {
    return this.assignment !== undefined;
  }

  isAssigned(id: string): boolean {
    return this.assignment?.isAssigned(rootOf(id)) ?? true;
  }

  /** `owner` is the one that the run's stream names. */
  mayClaim(id: string, owner: string | null): boolean {
    // Nobody else takes a run that names a living process, so this one must, if only to hand the run over.
    if (owner === this.owner) return true;
    if (!this.isAssigned(id)) return false;
    if (owner === null) return true;
    if (!this.assignment) return !this.presence.isAlive(owner);
    if (this.assignment.isMember(owner)) return false;
    return Math.abs(this.clock.now() - (this.#oustings?.get(rootOf(id)) ?? -Infinity)) >= STAND_BACK_MS;
  }

  mustHandOver(id: string): boolean {
    return this.isStopping || (this.assignment?.isGivenAway(rootOf(id)) ?? false);
  }

  /** Notes that another process has appended to a run which this one took for its own. */
  noteOusting(id: string): void {
    if (!this.isClustered) return;
    this.#oustings ??= new LRUCache({ max: OUSTINGS_KEPT });
    this.#oustings.set(rootOf(id), this.clock.now());
  }
}
