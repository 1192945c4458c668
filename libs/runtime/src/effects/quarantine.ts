import type { IsolationEffect } from '#libs/engine';
import type { Presence } from '#libs/event-store';

/** For this long after a culprit is found, the suspects of the same crashes are still being recovered. */
const PARDON_MS = 60_000;
/** Two crashes may be the machine's doing, and a thousand slow steps would take hours one at a time. */
const PATIENCE_MS = 10_000;
/** A suspect that has been in flight at this many crashes waits for its turn, however long that takes. */
const INTERRUPTIONS_TO_WAIT = 3;

export interface Suspect extends Pick<IsolationEffect, 'interruptions' | 'crashes' | 'since'> {
  admit(alone: boolean): void;
}

const quarantines = new WeakMap<Presence, Quarantine>();

/**
 * Lets the attempts that were in flight at repeated crashes run one at a time, so that the next crash shows which one is
 * the cause. Once it is known, the others go together. So do the suspects of only two crashes, if no third comes soon.
 */
export class Quarantine {
  readonly #waiting = new Set<Suspect>();
  /** Says of each suspect whether it is alone. */
  readonly #inside = new Map<Suspect, boolean>();
  #pardonedAt = -Infinity;
  #patience: NodeJS.Timeout | undefined;

  /** The runtimes of one process share a presence, and die together. */
  static of(presence: Presence): Quarantine {
    if (!quarantines.has(presence)) quarantines.set(presence, new Quarantine());
    return quarantines.get(presence)!;
  }

  enter(suspect: Suspect): void {
    this.#waiting.add(suspect);
    this.#admit();
    this.#keepPatience();
  }

  leave(suspect: Suspect): void {
    this.#waiting.delete(suspect);
    if (this.#inside.delete(suspect) && this.#inside.size === 0) this.#admit();
  }

  pardon(): void {
    this.#pardonedAt = performance.now();
    this.#admit();
  }

  #keepPatience(): void {
    if (this.#patience || this.#waiting.size === 0) return;
    this.#patience = setTimeout(() => {
      this.#patience = undefined;
      const isTestingOne = [...this.#inside].some(([suspect, alone]) => alone && mustWait(suspect));
      if (!isTestingOne) for (const suspect of this.#waiting) if (!mustWait(suspect)) this.#let(suspect, false);
      if ([...this.#waiting].some((suspect) => !mustWait(suspect))) this.#keepPatience();
    }, PATIENCE_MS).unref();
  }

  #admit(): void {
    const [isTakenAlone] = this.#inside.values();
    if (isTakenAlone) return;
    if (performance.now() - this.#pardonedAt < PARDON_MS)
      for (const suspect of this.#waiting) if (suspect.crashes === 0) this.#let(suspect, false);
    if (this.#inside.size > 0 || this.#waiting.size === 0) return;
    this.#let([...this.#waiting].reduce(likelier), true);
  }

  #let(suspect: Suspect, alone: boolean): void {
    this.#waiting.delete(suspect);
    this.#inside.set(suspect, alone);
    suspect.admit(alone);
  }
}

function mustWait({ interruptions }: Suspect): boolean {
  return interruptions >= INTERRUPTIONS_TO_WAIT;
}

/** The likeliest cause is one that has died alone before, or else the last to start before the trouble began. */
function likelier(a: Suspect, b: Suspect): Suspect {
  return (b.crashes - a.crashes || b.since - a.since) > 0 ? b : a;
}
