import type { AnyActorLogic, AnyActorRef, AnyActorScope, AnyStateMachine, EventObject } from 'xstate';

/** The context of a chart, which is also its actor's input. */
interface Folded {
  /** The name of the state that the fold is in. */
  readonly phase: string;
  /** Makes the children that the chart has from its start, by id. */
  childrenOf?(parent: AnyActorRef): Record<string, AnyActorRef>;
}

/**
 * A chart as logic that starts in the state that the fold is in, without taking a transition. XState's `snapshot` option
 * would do so for a root actor, but `spawnChild` has no such option.
 */
export function restoredFromFold(machine: AnyStateMachine): AnyActorLogic {
  return {
    ...(machine as AnyActorLogic),
    getInitialSnapshot: ({ self }: AnyActorScope, context: Folded): unknown => {
      const snapshot: unknown = machine.resolveState({ value: context.phase, context });
      return Object.assign(snapshot as object, { children: context.childrenOf?.(self as AnyActorRef) ?? {} });
    },
  };
}

export function childActor(parent: AnyActorRef, id: string): AnyActorRef {
  return (parent.getSnapshot() as { children: Record<string, AnyActorRef> }).children[id]!;
}

/** Sends an event and gives the actor's status. XState swallows what an action throws, so this throws it again. */
export function send<Event extends EventObject>(actor: AnyActorRef, event: Event): string {
  actor.send(event);
  const { status, error } = actor.getSnapshot() as { status: string; error: unknown };
  if (status === 'error') throw error;
  return status;
}
