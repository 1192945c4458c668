import { assertEvent, enqueueActions, setup, type AnyActorRef } from 'xstate';
import { advance } from '../decide/advance.js';
import type { Decider, Signal } from '../decide/decider.js';
import { react } from '../decide/react.js';
import type { Fact, Stop } from '../events.js';
import type { RunPhase } from '../state/run-state.js';
import { childActor, holderMachine, Nursery } from './nursery.js';

interface RunContext {
  decider: Decider;
  /** Made when the first activation has a turn, so that a run without loops pays nothing for it. */
  nursery?: Nursery;
}

/** Each fact has been applied to the state by the time that it gets here. */
type RunMachineEvent = { type: 'fact'; fact: Fact } | { type: 'cancel' } | Signal;

const HOLDER = 'holder 0';
const RESTORED: RunPhase[] = ['draining', 'unwinding', 'ended'];

function proceed(context: RunContext, self: AnyActorRef): void {
  const { decider } = context;
  advance(decider, (activation) =>
    (context.nursery ??= new Nursery(decider, childActor(self, HOLDER))).attend(activation),
  );
  if (decider.signal) self.send(decider.signal);
}

function stopOf({ decider: { state } }: RunContext, event: RunMachineEvent): Stop {
  if (state.stop) return state.stop;
  if (event.type === 'stop') return event.stop;
  return event.type === 'cancel' ? { status: 'cancelled' } : { status: 'halted', reason: 'max_ms' };
}

/** The life of a run. It owns the root frame, and the activations' machines are spawned beneath it. */
export const runMachine = setup({
  types: { context: {} as RunContext, input: {} as Decider, events: {} as RunMachineEvent },
  actors: { holder: holderMachine },
  guards: {
    wasIn: ({ context }, phase: RunPhase) => context.decider.state.phase === phase,
    isPastDeadline: ({ context: { decider } }) => decider.state.now >= decider.state.deadline,
    drainsFirst: ({ event }) => event.type === 'stop' && event.drain,
    hasDrained: ({ context }) => context.decider.state.calling.size === 0,
  },
  actions: {
    spawnHolder: enqueueActions(({ context, enqueue }) => {
      if (context.decider.state.program.hasLoops) enqueue.spawnChild('holder', { id: HOLDER });
    }),
    react: ({ context, event }) => {
      assertEvent(event, 'fact');
      react(context.decider, event.fact);
    },
    reactAndProceed: ({ context, event, self }) => {
      if (event.type === 'fact') react(context.decider, event.fact);
      proceed(context, self);
    },
    drain: ({ context, event }) => {
      context.decider.signal = undefined;
      context.decider.emit({ type: 'run_draining', stop: stopOf(context, event) });
    },
    unwind: ({ context, event, self }) => {
      context.decider.signal = undefined;
      context.decider.emit({ type: 'run_unwinding', stop: stopOf(context, event) });
      proceed(context, self);
    },
    end: ({ context: { decider }, event }) => {
      const { outcome, stop } = decider.state;
      const ending =
        event.type === 'completed' ? ({ status: 'completed', outcome, outputs: event.outputs } as const) : stop!;
      decider.emit({ type: 'run_ended', ending });
    },
  },
}).createMachine({
  id: 'run',
  context: ({ input }) => ({ decider: input }),
  entry: 'spawnHolder',
  initial: 'restoring',
  // Decisions are made on transitions and never on entry, so that restoring a state decides nothing.
  states: {
    restoring: {
      always: [
        ...RESTORED.map((phase) => ({ guard: { type: 'wasIn', params: phase } as const, target: phase })),
        { target: 'running' },
      ],
    },
    running: {
      on: {
        fact: [
          { guard: 'isPastDeadline', target: 'unwinding', actions: ['react', 'unwind'] },
          { actions: 'reactAndProceed' },
        ],
        stop: [
          { guard: 'drainsFirst', target: 'draining', actions: 'drain' },
          { target: 'unwinding', actions: 'unwind' },
        ],
        cancel: { target: 'unwinding', actions: 'unwind' },
        completed: { target: 'ended', actions: 'end' },
      },
    },
    /** Nothing starts, and the attempts in flight finish. */
    draining: {
      always: { guard: 'hasDrained', target: 'unwinding', actions: 'unwind' },
      on: {
        fact: [{ guard: 'isPastDeadline', target: 'unwinding', actions: ['react', 'unwind'] }, { actions: 'react' }],
        cancel: { target: 'unwinding', actions: 'unwind' },
      },
    },
    /** What is open is cancelled, and then what had succeeded is compensated. */
    unwinding: {
      on: {
        fact: { actions: 'reactAndProceed' },
        cancel: { actions: 'reactAndProceed' },
        unwound: { target: 'ended', actions: 'end' },
      },
    },
    ended: { type: 'final' },
  },
});
