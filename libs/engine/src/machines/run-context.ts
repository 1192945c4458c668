import type { AnyActorRef } from 'xstate';
import { advance } from '../decide/advance.js';
import type { Decider } from '../decide/decider.js';
import type { RunPhase, RunState } from '../state/run-state.js';
import { ActivationActors } from './activation-actors.js';

/** What a run's chart works on. An inspector serialises it, so only the fields that name the run are public. */
export class RunContext {
  readonly run: string;
  readonly flow: string;
  readonly #decider: Decider;
  #activations: ActivationActors | undefined;

  constructor(decider: Decider) {
    this.run = decider.state.start.id;
    this.flow = decider.state.start.flow;
    this.#decider = decider;
  }

  get decider(): Decider {
    return this.#decider;
  }

  get state(): RunState {
    return this.#decider.state;
  }

  get phase(): RunPhase {
    return this.state.phase;
  }

  /** A flow without loops has no holder, and so pays nothing for one. */
  childrenOf(run: AnyActorRef): Record<string, AnyActorRef> {
    if (!this.state.program.hasLoops) return {};
    this.#activations = new ActivationActors(this.#decider, run);
    const holder = this.#activations.holders[0]!;
    return { [holder.id]: holder };
  }

  /** Gives the lanes on the agenda their turns. A lane that a loop holds up gives its turn to that loop's chart. */
  advance(): void {
    advance(this.#decider, (activation) => this.#activations!.giveTurn(activation));
  }
}
