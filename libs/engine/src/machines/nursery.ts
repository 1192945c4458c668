import { createMachine, enqueueActions, stopChild, type AnyActorLogic, type AnyActorRef } from 'xstate';
import type { Decider } from '../decide/decider.js';
import { newsOf } from '../decide/loops.js';
import type { Activation } from '../state/activation.js';
import { activationMachine } from './activation-machine.js';

/** A holder has at most this many activations and this many holders beneath it. */
const FAN = 16;

type HolderEvent =
  { type: 'spawn'; id: string; logic: AnyActorLogic; input?: unknown } | { type: 'release'; id: string };

/** Only a parent. A spawn copies its parent's map of children, so a wide loop's activations hang from a tree of these. */
export const holderMachine = createMachine({
  id: 'holder',
  types: { events: {} as HolderEvent },
  on: {
    spawn: {
      actions: enqueueActions(({ event: { id, logic, input }, enqueue }) => enqueue.spawnChild(logic, { id, input })),
    },
    release: { actions: stopChild(({ event }) => event.id) },
  },
});

/** The activations' actors, beneath the run's. Each is spawned from the fold when it first has a turn. */
export class Nursery {
  /** The parent of holder `n` is holder `(n - 1) / FAN`. */
  readonly #holders: AnyActorRef[];
  /** A holder's number, once for each place that is free in it. */
  readonly #places: number[] = Array<number>(FAN).fill(0);
  readonly #actors = new Map<Activation, { actor: AnyActorRef; holder: number }>();

  constructor(
    private readonly decider: Decider,
    firstHolder: AnyActorRef,
  ) {
    this.#holders = [firstHolder];
  }

  readonly attend = (activation: Activation): void => {
    const { actor, holder } = this.#actors.get(activation) ?? this.#spawn(activation);
    if (send(actor, newsOf(this.decider, activation)) !== 'done') return;
    send(this.#holders[holder]!, { type: 'release', id: idOf(activation) });
    this.#actors.delete(activation);
    this.#places.push(holder);
  };

  #spawn(activation: Activation): { actor: AnyActorRef; holder: number } {
    if (this.#places.length === 0) {
      const next = this.#holders.length;
      this.#holders.push(this.#spawnUnder(Math.floor((next - 1) / FAN), `holder ${next}`, holderMachine));
      this.#places.push(...Array<number>(FAN).fill(next));
    }
    const holder = this.#places.pop()!;
    const actor = this.#spawnUnder(holder, idOf(activation), activationMachine, { decider: this.decider, activation });
    if (activation.phase !== 'admitting') send(actor, { type: 'restore' });
    const spawned = { actor, holder };
    this.#actors.set(activation, spawned);
    return spawned;
  }

  #spawnUnder(holder: number, id: string, logic: AnyActorLogic, input?: unknown): AnyActorRef {
    const parent = this.#holders[holder]!;
    send(parent, { type: 'spawn', id, logic, input });
    return childActor(parent, id);
  }
}

function idOf({ key }: Activation): string {
  return `activation ${key}`;
}

export function childActor(parent: AnyActorRef, id: string): AnyActorRef {
  return (parent.getSnapshot() as { children: Record<string, AnyActorRef> }).children[id]!;
}

/** XState swallows what an action throws, so the actor's status is checked after every event. */
export function send(actor: AnyActorRef, event: { type: string; [field: string]: unknown }): string {
  actor.send(event);
  const { status, error } = actor.getSnapshot() as { status: string; error: unknown };
  if (status === 'error') throw error;
  return status;
}
