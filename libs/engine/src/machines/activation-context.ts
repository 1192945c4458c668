import type { Decider } from '../decide/decider.js';
import { testCondition, type Verdict } from '../decide/loops.js';
import type { Activation, ActivationPhase } from '../state/activation.js';

/** What an activation's chart works on. An inspector serialises it, so only the fields that name the loop are public. */
export class ActivationContext {
  readonly run: string;
  readonly key: string;
  readonly #decider: Decider;
  readonly #loop: Activation;
  #verdict: Verdict = 'go on';
  #testedAt = 0;

  constructor(decider: Decider, loop: Activation) {
    this.run = decider.state.start.id;
    this.key = loop.key;
    this.#decider = decider;
    this.#loop = loop;
  }

  get decider(): Decider {
    return this.#decider;
  }

  get loop(): Activation {
    return this.#loop;
  }

  get phase(): ActivationPhase {
    return this.#loop.phase;
  }

  /** What the loop's condition says now. Two guards ask, and it is evaluated once because its work counts in the turn. */
  get verdict(): Verdict {
    const { revision } = this.#decider.state;
    if (this.#testedAt !== revision) this.#verdict = testCondition(this.#decider, this.#loop);
    this.#testedAt = revision;
    return this.#verdict;
  }
}
