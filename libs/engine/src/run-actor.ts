import { createActor, type ActorOptions, type AnyActorRef } from 'xstate';
import { Decider } from './decide/decider.js';
import { concerns } from './decide/react.js';
import { admissionOf, effectOf, hasEffects, type Effect } from './effects.js';
import type { EventOf, Fact, RunEvent } from './events.js';
import { evolve } from './fold/evolve.js';
import { restoredFromFold, send } from './machines/actors.js';
import { RunContext } from './machines/run-context.js';
import { runMachine, type RunMachineEvent } from './machines/run-machine.js';
import type { Recall } from './redo/precedent.js';
import type { Program } from './program.js';
import type { Execution } from './state/tree.js';
import { RunState } from './state/run-state.js';

/** XState's `inspect` option: an observer or a function that is told of every actor, event and snapshot. */
export type Inspect = NonNullable<ActorOptions<typeof runMachine>['inspect']>;

const runLogic = restoredFromFold(runMachine);

/** One run: facts go in, and out come the events to store and, once they are stored, the effects to bring about. */
export class RunActor {
  readonly #decider: Decider;
  readonly #actor: AnyActorRef;
  #changed: Set<Execution>;
  #grants = 0;

  /** Restores the charts from a fold, which is the actor's to change from here on. It decides nothing yet. */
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
    const input = new RunContext(this.#decider);
    this.#actor = createActor(runLogic, { id: `run ${state.start.id}`, input, inspect });
    // Without a listener XState also throws the error from a timer, which would end the process.
    this.#actor.subscribe({ error: () => {} });
    this.#actor.start();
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
    return this.#decider.operations >= this.state.start.limits.turn_operations;
  }

  takeEvents(): RunEvent[] {
    const { events } = this.#decider;
    this.#decider.events = [];
    this.#decider.operations = 0;
    return events;
  }

  /** Gives the effect of each execution that has changed since the last call, or at first of each that is open. */
  takeEffects(): Effect[] {
    const effects: Effect[] = [];
    for (const execution of this.#changed) effects.push(effectOf(this.state, execution));
    this.#changed = new Set();
    const { gates, metered } = this.state.start;
    if (gates || metered || this.state.owesFailureRun) effects.push(admissionOf(this.state, this.#grants));
    return effects;
  }

  #decideOn(fact: Fact): void {
    this.#decider.events.push(fact);
    // Whoever releases a run will bring about no effect, so nothing more may be started.
    if (fact.type === 'run_released') return;
    this.#decider.beginTurn();
    this.#decider.meter.run(() => send<RunMachineEvent>(this.#actor, { type: `fact.${fact.type}`, fact }));
  }
}
