import { createMachine, enqueueActions, stopChild, type AnyActorLogic, type AnyEventObject } from 'xstate';
import type { ActivationContext } from './activation-context.js';
import { activationMachine } from './activation-machine.js';
import { restoredFromFold } from './actors.js';

export type HolderEvent =
  | { type: 'spawn_holder'; id: string }
  | { type: 'spawn_activation'; id: string; input: ActivationContext }
  | { type: 'child_done'; id: string };

const activationLogic = restoredFromFold(activationMachine);

const holderMachine: AnyActorLogic = createMachine({
  id: 'holder',
  types: { events: {} as HolderEvent },
  on: {
    spawn_holder: { actions: enqueueActions(({ event: { id }, enqueue }) => enqueue.spawnChild(holderLogic, { id })) },
    spawn_activation: {
      actions: enqueueActions(({ event: { id, input }, enqueue }) =>
        enqueue.spawnChild(activationLogic, { id, input }),
      ),
    },
    child_done: { actions: stopChild(({ event }) => event.id) },
  },
});

/**
 * An actor that is only a parent. XState's event for a child that is done has the child's id in its type, and a machine
 * remembers every type that it has seen for the life of the process, so the holder is given one type for them all.
 */
export const holderLogic: AnyActorLogic = {
  ...holderMachine,
  transition: (snapshot, event: AnyEventObject, scope): unknown => {
    const isDone = event.type.startsWith('xstate.done.actor.');
    return holderMachine.transition(
      snapshot,
      isDone ? { type: 'child_done', id: event.actorId as string } : event,
      scope,
    );
  },
};
