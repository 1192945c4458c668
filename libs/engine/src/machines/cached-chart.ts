import { initialTransition, transition, type AnyStateMachine, type EventFromLogic, type SnapshotFrom } from 'xstate';

export interface ChartStep<Machine> {
  readonly snapshot: SnapshotFrom<Machine>;
  /** The names of the actions that the caller is to carry out, in order. */
  readonly actions: readonly string[];
}

/**
 * Takes the transitions of a flat chart that has no context, whose guards read only the flags on its events. XState works
 * out each transition once. That is many times cheaper than an actor for each of thousands of short lives.
 */
export class CachedChart<Machine extends AnyStateMachine> {
  readonly initial: SnapshotFrom<Machine>;
  readonly #steps = new Map<unknown, Map<string, ChartStep<Machine>>>();

  constructor(private readonly machine: Machine) {
    [this.initial] = initialTransition(machine as AnyStateMachine) as [SnapshotFrom<Machine>, unknown];
  }

  step(from: SnapshotFrom<Machine>, event: EventFromLogic<Machine>): ChartStep<Machine> {
    const { value, status } = from as { value: unknown; status: string };
    if (status === 'done') return { snapshot: from, actions: [] };
    let key = event.type as string;
    for (const flag in event) if (event[flag] === true) key += ` ${flag}`;
    let steps = this.#steps.get(value);
    if (!steps) this.#steps.set(value, (steps = new Map<string, ChartStep<Machine>>()));
    let step = steps.get(key);
    if (step) return step;
    const [snapshot, actions] = transition(this.machine, from, event);
    steps.set(key, (step = { snapshot, actions: actions.map(({ type }: { type: string }) => type) }));
    return step;
  }
}
