import { createActor, type AnyActorRef } from 'xstate';
import type { Decider } from '../decide/decider.js';
import type { Activation } from '../state/activation.js';
import { ActivationContext } from './activation-context.js';
import type { ActivationEvent } from './activation-machine.js';
import { childActor, send } from './actors.js';
import { holderLogic, type HolderEvent } from './holder.js';

/** A holder has at most this many activations and this many holders beneath it. */
const FAN = 16;

/**
 * The actors of a run's activations. Each is spawned from the fold when it first has a turn. A spawn copies its parent's
 * map of children, so the actors hang from a tree of holders and not from the run itself.
 */
export class ActivationActors {
  /** The parent of holder `n` is holder `(n - 1) / FAN`, and the parent of holder 0 is the run. */
  readonly holders: AnyActorRef[];
  /** A holder's number is here once for each place that is free in that holder. */
  readonly #places: number[] = Array<number>(FAN).fill(0);
  readonly #actors = new Map<Activation, { actor: AnyActorRef; holder: number }>();

  constructor(
    private readonly decider: Decider,
    run: AnyActorRef,
  ) {
    this.holders = [createActor(holderLogic, { id: 'holder 0', parent: run })];
  }

  giveTurn(activation: Activation): void {
    const { actor, holder } = this.#actors.get(activation) ?? this.#spawn(activation);
    if (send<ActivationEvent>(actor, { type: activation.lane.cancelled ? 'lane_cancelled' : 'turn' }) !== 'done')
      return;
    this.#actors.delete(activation);
    this.#places.push(holder);
  }

  #spawn(activation: Activation): { actor: AnyActorRef; holder: number } {
    if (this.#places.length === 0) {
      const next = this.holders.length;
      this.holders.push(this.#spawnUnder(Math.floor((next - 1) / FAN), { type: 'spawn_holder', id: `holder ${next}` }));
      this.#places.push(...Array<number>(FAN).fill(next));
    }
    const holder = this.#places.pop()!;
    const input = new ActivationContext(this.decider, activation);
    const actor = this.#spawnUnder(holder, { type: 'spawn_activation', id: `activation ${activation.key}`, input });
    const spawned = { actor, holder };
    this.#actors.set(activation, spawned);
    return spawned;
  }

  #spawnUnder(holder: number, event: HolderEvent): AnyActorRef {
    const parent = this.holders[holder]!;
    send(parent, event);
    return childActor(parent, event.id);
  }
}
