import { createActor, type Actor, type ActorOptions } from 'xstate';
import { Decider } from './decide/decider.js';
import { concerns } from './decide/react.js';
import { admissionOf, effectOf, hasEffects, type Effect } from './effects.js';
import type { EventOf, Fact, RunEvent } from './events.js';
import { evolve } from './fold/evolve.js';
import { send } from './machines/nursery.js';
import { MACHINE_EVENTS, runMachine } from './machines/run-machine.js';
import type { Recall } from './redo/precedent.js';
import type { Program } from './program.js';
import type { Execution } from './state/execution.js';
import { RunState } from './state/run-state.js';

/** XState's `inspect` option: an observer or a function that is told of every actor, event and snapshot. */
export type Inspect = NonNullable<ActorOptions<typeof runMachine>['inspect']>;

/** One run: facts go in, and out come the events to store and, once they are stored, the effects to bring about. */
export class RunActor {
  readonly #decider: Decider;
  readonly #actor: Actor<typeof runMachine>;
  #changed: Set<Execution>;
  #grants = 0;

  /** Spawns the machines from a fold, which is the actor's to change from here on. It decides nothing yet. */
  constructor(
    readonly state: RunState,
    recall?: Recall,
    inspect?: Inspect,
  ) {
    this.#changed = new Set([...state.open.values()].filter(hasEffects));
    state.observer = {
      changed: (execution) => {
        if (hasEffects(execution)) this.#changed.add(execution);
      },
    };
    this.#decider = new Decider(state, recall);
    this.#actor = createActor(runMachine, { id: `run ${state.start.id}`, input: this.#decider, inspect });
    // Without a listener XState also throws the error from a timer, which would end the process.
    this.#actor.subscribe({ error: () => {} });
    this.#actor.start();
    if (state.phase !== 'running') send(this.#actor, { type: 'restore' });
  }

  static start(program: Program, fact: EventOf<'run_started'>, recall?: Recall, inspect?: Inspect): RunActor {
    const actor = new RunActor(new RunState(program, fact), recall, inspect);
    actor.#decideOn(fact);
    return actor;
  }

  /**
   * Records a fact and decides what follows from it, unless it no longer concerns the run.
   * If this throws, the state is half changed: drop the actor with its events, and fold again.
   */
  feed(fact: Fact): void {
    if (!concerns(this.state, fact)) return;
    if (fact.type === 'credits_granted') this.#grants += 1;
    evolve(this.state, fact);
    this.#decideOn(fact);
  }

  /** How many events are waiting to be taken. */
  get pending(): number {
    return this.#decider.events.length;
  }

  /** Whether the events that wait have cost as much as one turn may, so that other runs should come first. */
  get isSpent(): boolean {
    return this.#decider.operations >= (this.state.start.limits.turn_operations ?? Infinity);
  }

  takeEvents(): RunEvent[] {
    const { events } = this.#decider;
    this.#decider.events = [];
    this.#decider.operations = 0;
    return events;
  }

  /** The effect of each execution that has changed since the last call, or at first of each that is open. */
  takeEffects(): Effect[] {
    const effects: Effect[] = [];
    for (const execution of this.#changed) effects.push(effectOf(this.state, execution));
    this.#changed = new Set();
    const { gates, metered } = this.state.start;
    if (gates || metered) effects.push(admissionOf(this.state, this.#grants));
    return effects;
  }

  /** The actor's own view of the run's life, as XState's inspection tools see it. */
  get actor(): Pick<Actor<typeof runMachine>, 'getSnapshot'> {
    return this.#actor;
  }

  #decideOn(fact: Fact): void {
    this.#decider.events.push(fact);
    // Whoever releases a run will bring about no effect, so nothing more may be started.
    if (fact.type === 'run_released') return;
    this.#decider.beginTurn();
    // A command that changes nothing in this state still tells the time, like any other fact.
    const type = MACHINE_EVENTS[fact.type];
    const isKnown = type && this.#actor.getSnapshot().can({ type, fact });
    this.#decider.meter.run(() => send(this.#actor, isKnown ? { type, fact } : { type: 'fact', fact }));
  }
}
